"""`bench run` and `bench table`: sitting an exam."""
