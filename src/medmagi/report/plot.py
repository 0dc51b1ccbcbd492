"""Lays out effects as a forest plot, and draws it as text. They are never pooled."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from medmagi.results import Effect, Study

_MARGIN = 0.06
_COLUMNS = 41


@dataclass(frozen=True)
class Bar:
    """Its places run from 0 at the left of the axis to 1 at the right."""

    reference: int
    outcome: str
    figures: str
    at: float
    low: float
    high: float


@dataclass(frozen=True)
class Plot:
    bars: list[Bar]
    no_effect: float
    """Where a ratio of 1, or a difference of 0, lies."""
    ticks: list[tuple[float, str]]


def is_drawn(effect: Effect) -> bool:
    return effect.kind == "difference" or (effect.kind == "ratio" and min(_values(effect)) > 0)


def plots(studies: Sequence[Study]) -> list[Plot]:
    """Ratios share a logarithmic axis. Each measure of a difference has an axis of its own."""
    groups: dict[str | None, dict[int, Effect]] = {}
    for study in studies:
        if (effect := study.effect) and is_drawn(effect):
            axis = None if effect.kind == "ratio" else effect.measure.casefold()
            groups.setdefault(axis, {})[study.reference] = effect
    return [_plot(effects, is_ratio=axis is None) for axis, effects in groups.items()]


def as_text(plot: Plot) -> Iterator[str]:
    for bar in plot.bars:
        cells = [" "] * _COLUMNS
        low, at, high = map(_column, (bar.low, bar.at, bar.high))
        cells[low : high + 1] = "─" * (high - low + 1)
        line = _column(plot.no_effect)
        cells[line] = "┼" if low <= line <= high else "│"
        cells[at] = "■"
        yield f"[{bar.reference}] {bar.outcome}"
        yield f"    {''.join(cells)}  {bar.figures}"
    axis = ""
    for place, label in plot.ticks:
        axis = f"{axis} ".ljust(_column(place) + 4 - len(label) // 2) + label
    yield axis


def _plot(effects: dict[int, Effect], *, is_ratio: bool) -> Plot:
    scale: Callable[[float], float] = math.log if is_ratio else float
    origin = 1.0 if is_ratio else 0.0
    values = [origin, *(value for effect in effects.values() for value in _values(effect))]
    least, span = scale(min(values)), scale(max(values)) - scale(min(values))

    def place(value: float) -> float:
        return _MARGIN + (1 - 2 * _MARGIN) * (scale(value) - least) / span if span else 0.5

    bars = [
        Bar(
            n,
            " ".join(e.outcome.split()),
            figures(e),
            *map(place, (e.estimate, min(_values(e)), max(_values(e)))),
        )
        for n, e in effects.items()
    ]
    ends = (end for end in (min(values), max(values)) if abs(place(end) - place(origin)) > 0.15)
    ticks = [(place(value), f"{value:g}") for value in sorted({origin, *ends})]
    return Plot(bars, place(origin), ticks)


def _values(effect: Effect) -> list[float]:
    return [value for value in (effect.low, effect.estimate, effect.high) if value is not None]


def figures(effect: Effect) -> str:
    interval = "" if effect.low is None else f" [{effect.low:.10g}, {effect.high:.10g}]"
    return f"{effect.measure} {effect.estimate:.10g}{interval}"


def _column(place: float) -> int:
    return round(place * (_COLUMNS - 1))
