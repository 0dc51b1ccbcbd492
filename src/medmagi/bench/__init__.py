"""Benchmarks: runs and scores exams, and measures which panel is worth paying for."""
