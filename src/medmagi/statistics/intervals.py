"""95% confidence intervals."""

from math import sqrt
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


def wilson(hits: float, total: float) -> tuple[float, float]:
    """The 95% Wilson interval of hits/total, from 0 to 1. No trials rule nothing out."""
    if not total:
        return 0.0, 1.0
    centre = (hits + Z**2 / 2) / (total + Z**2)
    reach = Z * sqrt(hits * (total - hits) / total + Z**2 / 4) / (total + Z**2)
    return centre - reach if hits else 0.0, centre + reach if hits < total else 1.0
