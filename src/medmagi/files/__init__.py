"""The only place that opens or writes a user's file."""
