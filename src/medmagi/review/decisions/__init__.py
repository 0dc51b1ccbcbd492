"""Reads and keeps a person's screening decisions."""
