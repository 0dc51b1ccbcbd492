"""Absolute effects: how many more people have an outcome, as a share, and the number to treat."""

from math import ceil, hypot
from typing import Literal

from medmagi.statistics.intervals import wilson

Ratio = Literal["RR", "OR", "HR"]


def difference_from_ratio(baseline: float, ratio: float, measure: Ratio) -> float:
    """By the formulas of GRADE's tables, which also stop at 1,000 more in 1,000."""
    if measure == "RR":
        return min(1.0, baseline * (ratio - 1))
    if measure == "OR":
        return baseline * ratio / (1 - baseline + baseline * ratio) - baseline
    return float(1 - (1 - baseline) ** ratio - baseline)


def interval_of_difference(
    treated: float, of_treated: int, control: float, of_control: int
) -> tuple[float, float]:
    """Newcombe's 95% interval for two risks, which holds with no events in an arm too."""
    low_t, high_t = wilson(treated * of_treated, of_treated)
    low_c, high_c = wilson(control * of_control, of_control)
    difference = treated - control
    return (
        difference - hypot(treated - low_t, high_c - control),
        difference + hypot(high_t - treated, control - low_c),
    )


def number_to_treat(difference: float) -> int | None:
    """Rounded up, as is the custom."""
    return ceil(round(1 / abs(difference), 6)) if abs(difference) > 1e-9 else None
