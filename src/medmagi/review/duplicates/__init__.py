"""Finds the records that are one publication: normalise, compare, apply the rules, group.

bib-dedupe is not used. It needs pandas and RapidFuzz, about 100 MB that the install cannot spare,
and it takes several times as long; benchmarks/dedupe_accuracy.py compares the two.
"""

from medmagi.review.duplicates.grouping import Duplicates, Link, find_duplicates
from medmagi.review.duplicates.normalize import Normalized

__all__ = ["Duplicates", "Link", "Normalized", "find_duplicates"]
