"""Sits exams, and measures which panel is worth paying for."""
