"""Meta-analysis of effect sizes and of two-by-two tables, as metafor's `rma` and `rma.mh` do it."""

from collections.abc import Sequence
from itertools import count
from math import log, sqrt
from statistics import fmean, variance
from typing import Literal, NamedTuple

from medmagi.statistics.effects import EffectSize, EventCounts, Measure, effect_size

Method = Literal["IV", "MH", "DL", "REML"]

# metafor's own, so that the last printed digit agrees too.
_SMALLEST_STEP = 1e-5
_SAME_LIKELIHOOD = 2**-13


class Fit(NamedTuple):
    """A ratio is held as its logarithm."""

    estimate: float
    se: float
    weights: list[float]
    """In percent, for each study in the order given."""
    tau2: float | None
    """None for a common effect."""
    i2: float
    """In percent."""
    q: float
    df: int


def inverse_variance(effects: Sequence[EffectSize], method: Method) -> Fit:
    """A common effect (IV), or random effects (DL, REML)."""
    df, fixed = len(effects) - 1, _weights(effects, 0)
    q = _q(effects, _mean(effects, fixed)) if df else 0.0
    tau2, i2 = None if method == "IV" else 0.0, _i2(q, df)
    if df and method != "IV":
        scale = _trace(fixed)
        tau2 = max(0.0, (q - df) / scale) if method == "DL" else _reml(effects)
        # Against the typical variance within a study. Under DL this equals (Q - df) / Q.
        i2 = 100 * tau2 / (tau2 + df / scale)
    weights = _weights(effects, tau2 or 0)
    return Fit(_mean(effects, weights), sum(weights) ** -0.5, _percent(weights), tau2, i2, q, df)


def mantel_haenszel(tables: Sequence[EventCounts], measure: Measure) -> Fit | None:
    """Nothing is added to a cell, so there is no estimate if one is 0 in every table."""
    estimator = {"RR": _mh_risk_ratio, "OR": _mh_odds_ratio, "RD": _mh_difference}[measure]
    estimate, spread, weights = estimator(tables) or (0, 0, [])
    varied = (table for table in tables if not (table.has_no_events or table.has_only_events))
    effects = [effect for table in varied if (effect := effect_size(table, measure))]
    if spread <= 0 or not effects:
        return None
    df = len(effects) - 1
    q = _q(effects, estimate) if df else 0.0
    return Fit(estimate, sqrt(spread), _percent(weights), None, _i2(q, df), q, df)


def _weights(effects: Sequence[EffectSize], tau2: float) -> list[float]:
    return [1 / (effect.variance + tau2) for effect in effects]


def _mean(effects: Sequence[EffectSize], weights: Sequence[float]) -> float:
    return fmean([effect.value for effect in effects], weights)


def _percent(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [100 * weight / total for weight in weights]


def _q(effects: Sequence[EffectSize], centre: float, tau2: float = 0) -> float:
    return sum((effect.value - centre) ** 2 / (effect.variance + tau2) for effect in effects)


def _i2(q: float, df: int) -> float:
    return 100 * (q - df) / q if q > df else 0.0


def _trace(weights: Sequence[float]) -> float:
    total = sum(weights)
    return sum(weight * (total - weight) for weight in weights) / total


def _reml(effects: Sequence[EffectSize]) -> float:
    """Fisher scoring from Hedges' estimate (Viechtbauer, J Educ Behav Stat 2005;30:261)."""
    within = fmean(effect.variance for effect in effects)
    tau2 = max(0.0, variance(effect.value for effect in effects) - within)
    # A fixed tolerance would stop at once where the unit makes every variance tiny.
    tolerance = min(_SMALLEST_STEP, within / 100)
    for turn in count():
        # Full steps can circle the maximum for ever.
        step = _scoring_step(effects, tau2) / 2 ** (turn // 100)
        while tau2 + step < 0:
            step /= 2
        tau2 += step
        if abs(step) <= tolerance:
            break
    # The likelihood may have a second, higher peak at 0.
    is_lower = _likelihood(effects, 0) - _likelihood(effects, tau2) > _SAME_LIKELIHOOD
    return 0.0 if is_lower and tau2 > tolerance else tau2


def _scoring_step(effects: Sequence[EffectSize], tau2: float) -> float:
    weights = _weights(effects, tau2)
    mean, total, squares = _mean(effects, weights), sum(weights), sum(w * w for w in weights)
    residuals = sum((w * (e.value - mean)) ** 2 for w, e in zip(weights, effects, strict=True))
    information = sum((w / total) ** 2 * ((total - w) ** 2 + (squares - w * w)) for w in weights)
    return (residuals - _trace(weights)) / information


def _likelihood(effects: Sequence[EffectSize], tau2: float) -> float:
    """The restricted log-likelihood, less a constant."""
    weights = _weights(effects, tau2)
    misfit = _q(effects, _mean(effects, weights), tau2)
    return (sum(map(log, weights)) - log(sum(weights)) - misfit) / 2


_Estimated = tuple[float, float, list[float]] | None
"""The estimate, its variance, and each table's weight."""


def _mh_risk_ratio(tables: Sequence[EventCounts]) -> _Estimated:
    """With the variance of Greenland and Robins (1985)."""
    weights = [c * n1 / (n1 + n2) for _, n1, c, n2 in tables]
    r, s = sum(a * n2 / (n1 + n2) for a, n1, _, n2 in tables), sum(weights)
    spread = sum(
        (n1 * n2 * (a + c) - a * c * (n1 + n2)) / (n1 + n2) ** 2 for a, n1, c, n2 in tables
    )
    return (log(r / s), spread / (r * s), weights) if r and s else None


def _mh_odds_ratio(tables: Sequence[EventCounts]) -> _Estimated:
    """With the variance of Robins, Breslow and Greenland (1986)."""
    cells = [(*table.cells, table.size1 + table.size2) for table in tables]
    weights = [b * c / n for _, b, c, _, n in cells]
    r, s = sum(a * d / n for a, _, _, d, n in cells), sum(weights)
    if not (r and s):
        return None
    spread = sum(
        (a * d / r + b * c / s) * ((a + d) / r + (b + c) / s) / n**2 for a, b, c, d, n in cells
    )
    return log(r / s), spread / 2, weights


def _mh_difference(tables: Sequence[EventCounts]) -> _Estimated:
    """With the variance of Sato, Greenland and Robins (1989)."""
    weights = [n1 * n2 / (n1 + n2) for _, n1, _, n2 in tables]
    difference = fmean([a / n1 - c / n2 for a, n1, c, n2 in tables], weights)
    p = sum(
        (c * n1**2 - a * n2**2 + n1 * n2 * (n2 - n1) / 2) / (n1 + n2) ** 2
        for a, n1, c, n2 in tables
    )
    q = sum((a * (n2 - c) + c * (n1 - a)) / (2 * (n1 + n2)) for a, n1, c, n2 in tables)
    return difference, (difference * p + q) / sum(weights) ** 2, weights
