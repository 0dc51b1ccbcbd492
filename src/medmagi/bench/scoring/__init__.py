"""Marks answers, and compares runs. Makes no model call."""
