"""One module a service. Its name is the value of --source."""
