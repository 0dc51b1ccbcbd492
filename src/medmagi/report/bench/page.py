"""Renders a bench result as one HTML file with no script, and lays out its SVG plots."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

from medmagi.bench.results import Advice, GroupScore, Report, Score, ScoreRow, SectionScore
from medmagi.bench.scorer import Transcript
from medmagi.core.language import say, speaking
from medmagi.core.redaction import redact
from medmagi.report.bench import debate, text
from medmagi.report.lines import printable

PAGE_MARK = '<meta name="generator" content="medmagi bench">'
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 470, 16, 270
_LINE_HEIGHT = 15


def page(report: Report, transcripts: Iterable[Transcript] = ()) -> Iterator[str]:
    """The page in pieces, so that a long run's transcripts are never all in memory."""
    with speaking(report.language):
        pieces, spoken = _pieces(report, transcripts), copy_context()
    while (piece := spoken.run(next, pieces, None)) is not None:
        yield redact(printable(piece))


def _pieces(report: Report, transcripts: Iterable[Transcript]) -> Iterator[str]:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    score = report if isinstance(report, Score) else None
    stream = environment.get_template("page.html").stream(
        report=report,
        score=score,
        config=report.config if isinstance(report, Advice) else None,
        scorer=score.scorer if score else None,
        transcripts=transcripts,
        marks=text.mark_names(),
        say=say,
        text=text,
        debate=debate,
        scatter=_accuracy_against_calls(report.rows),
        bars=_points_by_year(score.groups if score else []),
        frame={"left": _LEFT, "right": _RIGHT, "bottom": _BOTTOM},
    )
    stream.enable_buffering(500)
    yield from stream


@dataclass(frozen=True)
class _Dot:
    row: ScoreRow
    x: float
    y: float
    low: float
    high: float
    label_y: float


@dataclass(frozen=True)
class _Scatter:
    dots: list[_Dot]
    across: list[tuple[float, str]]
    down: list[tuple[float, str]]
    height: float


@dataclass(frozen=True)
class _SectionBar:
    year: str
    name: str
    section: SectionScore
    y: float
    width: float
    pass_x: float | None


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def _accuracy_against_calls(rows: Sequence[ScoreRow]) -> _Scatter | None:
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
    x, y = _scale(0, most, _LEFT, _RIGHT), _scale(floor / 100, ceiling / 100, _BOTTOM, _TOP)
    dots: list[_Dot] = []
    for row in sorted(shown, key=lambda row: -row.accuracy):
        # Labels stand in a column at the right, pushed down until none overlaps.
        label_y = max(y(row.accuracy), dots[-1].label_y + _LINE_HEIGHT if dots else 0)
        low, high = map(y, row.interval)
        dots.append(_Dot(row, x(row.calls / row.total), y(row.accuracy), low, high, label_y))
    return _Scatter(
        dots,
        across=[(x(n), str(n)) for n in range(0, most + 1, most // 12 + 1)],
        down=[(y(n / 100), f"{n}%") for n in range(floor, ceiling + 1, step)],
        height=max(_BOTTOM + 45, dots[-1].label_y + 10),
    )


def _points_by_year(groups: Sequence[GroupScore]) -> list[_SectionBar]:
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
                _SectionBar(
                    "" if place else group.name, name, section, y, x(section.points), pass_x
                )
            )
            y += 22
        y += 10
    return bars
