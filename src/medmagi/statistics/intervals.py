"""95% confidence intervals."""

from collections.abc import Sequence
from math import cos, pi, sin, sqrt, tan
from statistics import NormalDist, variance

Z = NormalDist().inv_cdf(0.975)


def wilson(hits: float, total: float) -> tuple[float, float]:
    """The 95% Wilson interval of hits/total, from 0 to 1. No trials rule nothing out."""
    if not total:
        return 0.0, 1.0
    centre = (hits + Z**2 / 2) / (total + Z**2)
    reach = Z * sqrt(hits * (total - hits) / total + Z**2 / 4) / (total + Z**2)
    return centre - reach if hits else 0.0, centre + reach if hits < total else 1.0


def weighted_wilson(hits: float, weights: Sequence[float]) -> tuple[float, float]:
    """The same for trials of unequal weight, at Kish's effective sample size."""
    if not (total := sum(weights)):
        return wilson(0, 0)
    size = total**2 / sum(weight**2 for weight in weights)
    return wilson(size * (hits / total), size)


def margin_of_sum(values: Sequence[float]) -> float:
    """Half the width of the 95% normal interval of their sum."""
    return Z * sqrt(len(values) * variance(values)) if len(values) > 1 else 0.0


def t_quantile(p: float, df: int) -> float:
    """Of Student's t, for p above a half. The time taken grows with `df`."""
    low, high = 0.0, pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_coverage(angle, df) < 2 * p - 1 else (low, angle)
    return sqrt(df) * tan(low)


def _t_coverage(angle: float, df: int) -> float:
    """The chance that |t| is under √df × tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    is_odd = df % 2
    total, term = 0.0, cos(angle) if is_odd else 1.0
    for power in range(is_odd, df - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * total) if is_odd else sin(angle) * total
