"""Screening: one motion, put to the panel for every record of a search export."""
