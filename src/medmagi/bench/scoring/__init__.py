"""Scores and compares whole runs. Makes no model call."""
