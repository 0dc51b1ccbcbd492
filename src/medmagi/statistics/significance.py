"""Significance tests: exact McNemar, and Holm's correction for many comparisons."""

from collections.abc import Sequence
from itertools import accumulate
from math import comb
from operator import mul


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p: questions on which both did alike say nothing either way."""
    if abs(only_a - only_b) <= 1:
        return 1.0
    total, fewer = only_a + only_b, min(only_a, only_b)
    # Each term of the tail as a share of the largest: a comb() for each would take minutes.
    shares = accumulate((k / (total - k + 1) for k in range(fewer, 0, -1)), mul, initial=1.0)
    return comb(total, fewer) / (1 << (total - 1)) * sum(shares)


def holm(ps: Sequence[float]) -> list[float]:
    """The adjusted p-values, in the order given."""
    adjusted, floor = list(ps), 0.0
    for rank, place in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[place] = floor = min(1.0, max(floor, ps[place] * (len(ps) - rank)))
    return adjusted
