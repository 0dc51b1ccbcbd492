"""Computes the coordinates of the report's plots, which page.html draws as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from medmagi.bench.results import GroupScore, ScoreRow, SectionScore
from medmagi.core.language import say

LEFT, RIGHT, TOP, BOTTOM = 50, 470, 16, 270
_LINE_HEIGHT = 15


@dataclass(frozen=True)
class Dot:
    row: ScoreRow
    x: float
    y: float
    low: float
    high: float
    label_y: float


@dataclass(frozen=True)
class Scatter:
    dots: list[Dot]
    across: list[tuple[float, str]]
    down: list[tuple[float, str]]
    height: float


@dataclass(frozen=True)
class SectionBar:
    year: str
    name: str
    section: SectionScore
    y: float
    width: float
    pass_x: float | None


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def accuracy_against_calls(rows: Sequence[ScoreRow]) -> Scatter | None:
    """The oracle is left out: nobody can buy it. So is a round that only repeats the decision."""
    shown = [row for row in rows if row.total and row.kind != "oracle"]
    final = {(row.correct, row.calls) for row in shown if row.kind == "decision"}
    shown = [
        r for r in shown if r.kind in ("seat", "decision") or (r.correct, r.calls) not in final
    ]
    if len(shown) < 2:
        return None
    lowest = min(row.interval[0] for row in shown) * 100
    highest = max(row.interval[1] for row in shown) * 100
    step = next(step for step in (1, 2, 5, 10, 20) if highest - lowest <= 6 * step)
    floor, ceiling = math.floor(lowest / step) * step, min(100, math.ceil(highest / step) * step)
    most = math.floor(max(row.calls / row.total for row in shown)) + 1
    x, y = _scale(0, most, LEFT, RIGHT), _scale(floor / 100, ceiling / 100, BOTTOM, TOP)
    dots: list[Dot] = []
    for row in sorted(shown, key=lambda row: -row.accuracy):
        # Labels stand in a column at the right, pushed down until none overlaps.
        label_y = max(y(row.accuracy), dots[-1].label_y + _LINE_HEIGHT if dots else 0)
        low, high = map(y, row.interval)
        dots.append(Dot(row, x(row.calls / row.total), y(row.accuracy), low, high, label_y))
    return Scatter(
        dots,
        across=[(x(n), str(n)) for n in range(0, most + 1, most // 12 + 1)],
        down=[(y(n / 100), f"{n}%") for n in range(floor, ceiling + 1, step)],
        height=max(BOTTOM + 45, dots[-1].label_y + 10),
    )


def points_by_year(groups: Sequence[GroupScore]) -> list[SectionBar]:
    """A bar for each section, as a share of its points, 480 wide when full."""
    bars, y = [], 0
    for group in groups:
        named = {say("required"): group.required, say("general"): group.general}
        whole = SectionScore(points=group.points, max_points=group.max_points)
        sections = {name: each for name, each in named.items() if each} or {"": whole}
        for place, (name, section) in enumerate(sections.items()):
            x = _scale(0, section.max_points or 1, 0, 480)
            pass_x = x(section.pass_mark) if section.pass_mark else None
            bars.append(
                SectionBar("" if place else group.name, name, section, y, x(section.points), pass_x)
            )
            y += 22
        y += 10
    return bars
