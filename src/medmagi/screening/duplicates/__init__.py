"""Finds the records that are one publication: marks, their likeness, the rules, the groups."""

from medmagi.screening.duplicates.grouping import Duplicates, Link, find_duplicates
from medmagi.screening.duplicates.marks import Marks

__all__ = ["Duplicates", "Link", "Marks", "find_duplicates"]


def find_groups(marks: list[Marks]) -> list[int]:
    return list(map(find_duplicates(marks).original, range(len(marks))))
