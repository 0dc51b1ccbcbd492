"""Significance tests: normal, chi-squared and exact McNemar, and Holm's correction."""

from collections.abc import Sequence
from itertools import accumulate
from math import comb, erfc, exp, lgamma, log, sqrt
from operator import mul


def normal_p(z: float) -> float:
    """Two-sided."""
    return erfc(abs(z) / sqrt(2))


def chi_squared_p(value: float, df: int) -> float:
    """The upper tail, which is a finite sum for whole degrees of freedom."""
    if value <= 0:
        return 1.0
    powers = (df / 2 - step for step in range(1, df // 2 + 1))
    terms = sum(exp(power * log(value / 2) - value / 2 - lgamma(power + 1)) for power in powers)
    return min(1.0, terms + df % 2 * normal_p(sqrt(value)))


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
