"""`bench advise`: which models to seat, and with what weights."""
