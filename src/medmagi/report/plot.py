"""Lays out effects as a forest plot, and draws it as text. They are never pooled."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from medmagi.results import Effect

_MARGIN = 0.06
_COLUMNS = 33


@dataclass(frozen=True)
class Bar:
    """Its places run from 0 at the left of the axis to 1 at the right."""

    reference: int
    note: str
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


class Entry(NamedTuple):
    reference: int
    effect: Effect
    figures: str
    note: str = ""
    """What sets it apart from the others, such as its time span."""


def plots(entries: Sequence[Entry]) -> list[Plot]:
    """Of one outcome. Ratios share a logarithmic axis, and each kind of difference has its own.

    An effect that is alone on its axis is not drawn: a plot is for comparing.
    """
    groups: dict[str | None, list[Entry]] = {}
    for entry in entries:
        effect = entry.effect
        if effect.kind == "difference":
            groups.setdefault(effect.measure.casefold(), []).append(entry)
        elif effect.kind == "ratio" and min(_values(effect)) > 0:
            groups.setdefault(None, []).append(entry)
    return [_plot(each, is_ratio=axis is None) for axis, each in groups.items() if len(each) > 1]


def as_text(plot: Plot) -> Iterator[str]:
    for bar in plot.bars:
        cells = [" "] * _COLUMNS
        low, at, high = map(_column, (bar.low, bar.at, bar.high))
        cells[low : high + 1] = "─" * (high - low + 1)
        line = _column(plot.no_effect)
        cells[line] = "┼" if low <= line <= high else "│"
        cells[at] = "■"
        yield f"{f'[{bar.reference}]':4}{''.join(cells)} {bar.figures}"
        if bar.note:
            yield f"    {' ' * line}│{' ' * (_COLUMNS - line)}{bar.note}"
    axis = ""
    for place, label in plot.ticks:
        axis = f"{axis} ".ljust(_column(place) + 4 - len(label) // 2) + label
    yield axis


def _plot(entries: Sequence[Entry], *, is_ratio: bool) -> Plot:
    scale: Callable[[float], float] = math.log if is_ratio else float
    origin = 1.0 if is_ratio else 0.0
    values = [origin, *(value for entry in entries for value in _values(entry.effect))]
    least, span = scale(min(values)), scale(max(values)) - scale(min(values))

    def place(value: float) -> float:
        return _MARGIN + (1 - 2 * _MARGIN) * ((scale(value) - least) / span) if span else 0.5

    bars = [
        Bar(
            n,
            " ".join(note.split()),
            " ".join(figures.split()),
            *map(place, (e.estimate, min(_values(e)), max(_values(e)))),
        )
        for n, e, figures, note in entries
    ]
    ends = (end for end in (min(values), max(values)) if abs(place(end) - place(origin)) > 0.15)
    ticks = [(place(value), f"{value:g}") for value in sorted({origin, *ends})]
    return Plot(bars, place(origin), ticks)


def _values(effect: Effect) -> list[float]:
    return [value for value in (effect.low, effect.estimate, effect.high) if value is not None]


def _column(place: float) -> int:
    return round(place * (_COLUMNS - 1))
