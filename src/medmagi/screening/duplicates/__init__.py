"""Finds the records that are one publication: marks, their likeness, the rules, the groups."""

from medmagi.screening.duplicates.grouping import Duplicates, Link, find_duplicates
from medmagi.screening.duplicates.marks import Marks

__all__ = ["Duplicates", "Link", "Marks", "find_duplicates"]
