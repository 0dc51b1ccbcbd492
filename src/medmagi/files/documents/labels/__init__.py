"""Parses US drug labels."""
