"""Screening: the panel votes on every record of a search export. `job.py` runs one."""
