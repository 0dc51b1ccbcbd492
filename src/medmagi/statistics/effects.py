"""One study's effect size and its variance, as metafor's `escalc` defines them."""

from math import exp, lgamma, log, sqrt
from typing import Literal, NamedTuple

Measure = Literal["RR", "OR", "RD", "MD", "SMD"]
RATIOS = ("RR", "OR")
OF_MEANS = ("MD", "SMD")


class EventCounts(NamedTuple):
    """A two-by-two table: the intervention's arm is 1, and the comparator's is 2."""

    events1: float
    size1: float
    events2: float
    size2: float

    @property
    def cells(self) -> tuple[float, float, float, float]:
        return self.events1, self.size1 - self.events1, self.events2, self.size2 - self.events2

    @property
    def has_no_events(self) -> bool:
        return not (self.events1 or self.events2)

    @property
    def has_only_events(self) -> bool:
        return self.events1 == self.size1 and self.events2 == self.size2


class GroupMeans(NamedTuple):
    mean1: float
    sd1: float
    size1: float
    mean2: float
    sd2: float
    size2: float


class EffectSize(NamedTuple):
    """A ratio is held as its logarithm."""

    value: float
    variance: float


def effect_size(study: EventCounts | GroupMeans, measure: Measure) -> EffectSize | None:
    """None for a study that says nothing about this measure."""
    if isinstance(study, GroupMeans):
        return _of_means(study, measure) if study.sd1 or study.sd2 else None
    if (measure in RATIOS and study.has_no_events) or (measure == "OR" and study.has_only_events):
        return None
    a, b, c, d = (cell + 0.5 * (0 in study.cells) for cell in study.cells)
    n1, n2 = a + b, c + d
    if measure == "OR":
        return EffectSize(log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d)
    if measure == "RR":
        return EffectSize(log(a * n2 / (c * n1)), b / (a * n1) + d / (c * n2))
    return EffectSize(a / n1 - c / n2, a * b / n1**3 + c * d / n2**3)


def _of_means(study: GroupMeans, measure: Measure) -> EffectSize:
    mean1, sd1, n1, mean2, sd2, n2 = study
    if measure == "MD":
        return EffectSize(mean1 - mean2, sd1**2 / n1 + sd2**2 / n2)
    df = n1 + n2 - 2
    sd = sqrt(((n1 - 1) * sd1**2 + (n2 - 1) * sd2**2) / df)
    # Hedges' exact correction for small samples.
    g = exp(lgamma(df / 2) - lgamma((df - 1) / 2)) / sqrt(df / 2) * (mean1 - mean2) / sd
    return EffectSize(g, 1 / n1 + 1 / n2 + g**2 / (2 * (n1 + n2)))
