"""A meta-analysis as a forest plot in SVG, with a panel for each outcome.

Styles are attributes, which Word and Inkscape both read.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, log, log10, sqrt

from markupsafe import Markup

from medmagi.core.language import say, speaking
from medmagi.files.tables.rows import letters_of
from medmagi.report import pool as words
from medmagi.review.pooling.results import PooledEffect, PooledOutcome, PooledStudy, Pooling
from medmagi.statistics.effects import RATIOS
from medmagi.text.typesetting import FONTS, drawable, ems_of, wrapped

_SIZE, _LINE, _ROW, _GAP, _MARGIN, _GRAPH = 12, 15, 20, 22, 16, 300
_NAME_EMS = 21
_LONGEST_TEXT = 600
_LARGEST_SQUARE, _SMALLEST_SQUARE = 15, 3
_RATIO_TICKS = (
    (0.5, 0.7, 1, 1.5, 2),
    (0.2, 0.5, 1, 2, 5),
    (0.1, 0.2, 0.5, 1, 2, 5, 10),
    (0.05, 0.2, 1, 5, 20),
    (0.01, 0.1, 1, 10, 100),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
)


@dataclass(frozen=True)
class _Axis:
    """No effect lies at its middle."""

    left: float
    ticks: Sequence[float]
    scale: Callable[[float], float]

    def x(self, value: float) -> float:
        share = self.scale(value) / self.scale(self.ticks[-1])
        return round(self.left + _GRAPH / 2 * (1 + max(-1, min(1, share))), 2)


def forest_plot(result: Pooling) -> str:
    with speaking(result.language):
        page = _ForestPage(result)
        page.paragraph(words.title(result), bold=True)
        for outcome in result.outcomes:
            page.panel(outcome)
        # A table may hold outcomes of the other kind too, whose rows this plot does not lack.
        drawn = {"", *(letters_of(outcome.name) for outcome in result.outcomes)}
        if lacking := sum(letters_of(row.outcome) in drawn for row in result.left_out):
            page.y += _LINE
            page.paragraph(words.rows_left_out(lacking))
        findings = (f"{o.name} {words.finding(o, result.measure)}" for o in result.outcomes)
        svg = Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" '
            'viewBox="0 0 {0} {1}" role="img" xml:lang="{2}" font-family="{3}" font-size="{4}">\n'
            '<title>{5}</title>\n<desc>{6}</desc>\n<rect width="{0}" height="{1}" fill="#fff"/>\n'
            "{7}\n</svg>\n"
        )
        size, body = (page.right + _MARGIN, page.y + _MARGIN), Markup("\n").join(page.shapes)
        described = "; ".join(drawable(finding, _LONGEST_TEXT) for finding in findings)
        title = say("Forest plot")
        return str(svg.format(*size, result.language, FONTS, _SIZE, title, described, body))


class _ForestPage:
    """Draws from the top down. All panels share their columns."""

    def __init__(self, result: Pooling) -> None:
        self.shapes: list[Markup] = []
        self.y = _MARGIN
        self._measure = measure = result.measure
        arm = words.arm_heading(measure)
        self._header = [words.header(measure), ("", arm, arm, "", "")]
        rows = list(self._header)
        for outcome in result.outcomes:
            rows += (words.cells(study, outcome, measure) for study in words.in_order(outcome))
            rows += [words.total_cells(outcome, outcome.pooled, measure)] if outcome.pooled else []
        columns = zip(*rows, strict=True)
        name, *others = (ceil(_SIZE * max(map(ems_of, column))) for column in columns)
        first = _MARGIN + min(name, _NAME_EMS * _SIZE) + _GAP + others[0]
        second = first + _GAP + others[1]
        self._graph = second + _GAP
        effect = self._graph + _GRAPH + _GAP + others[2]
        self.right = effect + _GAP + others[3]
        self._ends = first, second, effect, self.right

    def paragraph(self, text: str, *, bold: bool = False) -> None:
        # Bold letters are wider.
        ems = (self.right - _MARGIN) / _SIZE * (0.93 if bold else 1)
        for line in wrapped(drawable(text, _LONGEST_TEXT), ems):
            self.y += _LINE
            self._text(_MARGIN, self.y - 3, line, bold=bold)

    def panel(self, outcome: PooledOutcome) -> None:
        self.y += _LINE
        if outcome.name:
            self.paragraph(outcome.name, bold=True)
            self.y += 4
        self._row(self._header[0], bold=True)
        self.y -= _ROW - _LINE
        self._row(self._header[1])
        self._line(_MARGIN, top := self.y, self.right, top)
        self.y += 4
        axis = _axis(outcome, self._graph, is_ratio=self._measure in RATIOS)
        heaviest = max((study.weight for study in outcome.studies), default=0)
        for study in words.in_order(outcome):
            y = self._row(words.cells(study, outcome, self._measure))
            self.shapes += _marks(study, axis, y, study.weight / heaviest if heaviest else 0)
        if pooled := outcome.pooled:
            self.y += 6
            y = self._row(words.total_cells(outcome, pooled, self._measure), bold=True)
            self._diamond(pooled, axis, y, top)
        self._draw_axis(axis, top)
        if pooled:
            self.paragraph(words.heterogeneity(pooled))
        self.paragraph(words.finding(outcome, self._measure).replace("-", "−"))

    def _row(self, cells: Sequence[str], *, bold: bool = False) -> float:
        """Returns the height of its middle."""
        lines = list(wrapped(drawable(cells[0]), _NAME_EMS))
        height = _ROW + (len(lines) - 1) * _LINE
        for number, line in enumerate(lines):
            self._text(_MARGIN, self.y + _ROW / 2 + 4 + number * _LINE, line, bold=bold)
        middle = self.y + height / 2
        for x, cell in zip(self._ends, cells[1:], strict=True):
            self._text(x, middle + 4, cell.replace("-", "−"), "end", bold=bold)
        self.y += height
        return middle

    def _diamond(self, pooled: PooledEffect, axis: _Axis, y: float, top: float) -> None:
        low, at, high = map(axis.x, (pooled.low, pooled.estimate, pooled.high))
        shape = Markup(
            '<path d="M{1} {5}V{3}" stroke="#777" stroke-dasharray="2 3"/>\n'
            '<path d="M{0} {4}L{1} {3}L{2} {4}L{1} {6}z" stroke="#000" stroke-width=".5"/>'
        )
        self.shapes.append(shape.format(low, at, high, y - 7, y, top, y + 7))

    def _draw_axis(self, axis: _Axis, top: float) -> None:
        y, middle = self.y + 6, axis.left + _GRAPH / 2
        self._line(middle, top, middle, y)
        self._line(axis.left, y, axis.left + _GRAPH, y)
        for tick in axis.ticks:
            self._line(axis.x(tick), y, axis.x(tick), y + 4)
            self._text(axis.x(tick), y + 17, f"{tick:g}".replace("-", "−"), "middle")
        # Not "favours", since the table does not say whether the outcome is wanted.
        self._text(middle - 8, y + 34, say("Lower with intervention"), "end")
        self._text(middle + 8, y + 34, say("Higher with intervention"))
        self.y = y + 42

    def _line(self, x1: float, y1: float, x2: float, y2: float) -> None:
        self.shapes.append(Markup('<path d="M{} {}L{} {}" stroke="#000"/>').format(x1, y1, x2, y2))

    def _text(
        self, x: float, y: float, text: str, anchor: str = "start", *, bold: bool = False
    ) -> None:
        shape = Markup('<text x="{}" y="{}" text-anchor="{}" font-weight="{}">{}</text>')
        if text:
            self.shapes.append(shape.format(x, y, anchor, "bold" if bold else "normal", text))


def _marks(study: PooledStudy, axis: _Axis, y: float, share: float) -> Iterator[Markup]:
    """A square whose area is the weight, and an arrow where the interval leaves the axis."""
    if study.estimate is None or study.low is None or study.high is None:
        return
    side = max(_SMALLEST_SQUARE, _LARGEST_SQUARE * sqrt(share))
    square = Markup('<rect x="{0:.2f}" y="{1:.2f}" width="{2:.2f}" height="{2:.2f}" fill="#777"/>')
    yield square.format(axis.x(study.estimate) - side / 2, y - side / 2, side)
    low, high = axis.x(study.low), axis.x(study.high)
    yield Markup('<path d="M{} {}H{}" stroke="#000"/>').format(low, y, high)
    if study.low < axis.ticks[0]:
        yield Markup('<path d="M{} {}l7 -3.5v7z"/>').format(low, y)
    if study.high > axis.ticks[-1]:
        yield Markup('<path d="M{} {}l-7 -3.5v7z"/>').format(high, y)


def _axis(outcome: PooledOutcome, left: float, *, is_ratio: bool) -> _Axis:
    """It holds every estimate and the diamond. One wide interval may not squeeze the rest."""
    scale: Callable[[float], float] = log if is_ratio else float

    def farthest(values: Sequence[float | None]) -> float:
        return max((abs(scale(value)) for value in values if value is not None), default=0)

    diamond = [outcome.pooled.low, outcome.pooled.high] if outcome.pooled else []
    needed = farthest([*diamond, *(study.estimate for study in outcome.studies)])
    wanted = farthest([end for study in outcome.studies for end in (study.low, study.high)])
    reach = max(needed, min(wanted, 2 * needed, log(99) if is_ratio else wanted)) or 1
    if is_ratio:
        power = 10.0 ** ceil(reach / log(100))
        choices = [*_RATIO_TICKS, (power**-2, 1 / power, 1, power, power**2)]
    else:
        steps = (n * 10.0 ** floor(log10(reach)) for n in (0.5, 1, 1.5, 2, 2.5, 3, 4, 5))
        choices = [tuple(step * n for n in range(-2, 3)) for step in steps]
    ticks = next((ticks for ticks in choices if scale(ticks[-1]) >= reach), choices[-1])
    return _Axis(left, ticks, scale)
