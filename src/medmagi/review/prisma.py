"""The PRISMA 2020 flow diagram as SVG, as far as the review has got.

It follows the template for new reviews of Page et al., BMJ 2021;372:n71. Styles are
attributes, which Word and Inkscape both read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from medmagi.core.language import current_language, say
from medmagi.results import Frozen
from medmagi.text.typesetting import FONTS, drawable, wrapped

_SIZE, _LINE, _PAD, _GAP, _INDENT = 14, 20, 12, 36, 16
_MARGIN, _BAND, _BOX = 12, 32, 330
_LEFT = _MARGIN + _BAND + 16
_RIGHT = _LEFT + _BOX + 44
_WIDTH = _RIGHT + _BOX + _MARGIN
_MOST_DATABASES = 40

_Row = tuple[Literal[0, 1], str]
"""A line's indent, and its text."""


class Update(Frozen):
    """Records that were added after screening began. They are counted in the totals too."""

    date: str
    identified: int
    duplicates: int
    """Copies of earlier records, or of one another."""
    included: int


class ReportFlow(Frozen):
    """The full-text stage. The reports sought are those not retrieved, not read and assessed."""

    not_retrieved: int
    not_read: int
    reasons: dict[str, int]
    """The reports excluded for each. Those under "" were given none."""
    excluded_by_person: int
    awaiting: int
    included: int
    studies: int

    @property
    def excluded(self) -> int:
        return sum(self.reasons.values())

    @property
    def assessed(self) -> int:
        return self.excluded + self.awaiting + self.included


class Flow(Frozen):
    """The databases add up to all of the other numbers together."""

    databases: dict[str, int]
    """By a database's name, or by the file's where the export names none."""
    duplicates: int
    not_screened: int
    excluded_by_person: int
    excluded_by_panel: int
    awaiting: int
    included: int
    updates: tuple[Update, ...] = ()
    reports: ReportFlow | None = None
    """What became of the included records. Null until full texts are screened."""

    @property
    def identified(self) -> int:
        return sum(self.databases.values())

    @property
    def excluded(self) -> int:
        return self.excluded_by_person + self.excluded_by_panel

    @property
    def screened(self) -> int:
        return self.identified - self.duplicates - self.not_screened

    def _repr_svg_(self) -> str:
        """How a notebook shows it."""
        return drawing_of(self)


@dataclass
class _Box:
    x: int
    y: int
    lines: list[_Row]

    @property
    def height(self) -> int:
        return len(self.lines) * _LINE + 2 * _PAD


def drawing_of(flow: Flow) -> str:
    stages = _stages(flow)
    top = y = _MARGIN + 34 + 16
    shapes = [_label(_LEFT, _MARGIN, _WIDTH - _LEFT - _MARGIN, 34, "#ffc000", _heading())]
    middle, bottoms = _LEFT + _BOX // 2, list[int]()
    for main, side in stages:
        left, right = _Box(_LEFT, y, _wrapped(main)), _Box(_RIGHT, y, _wrapped(side))
        has_a_band = not bottoms or (flow.reports and not side)
        height = max(left.height, right.height, 120 if has_a_band else 0)
        shapes.append(_box(left, height))
        if side:
            level = y + height // 2
            shapes += [_box(right, height), _arrow(_LEFT + _BOX, level, _RIGHT, level)]
        if bottoms:
            shapes.append(_arrow(middle, y - _GAP, middle, y))
        bottoms.append(y + height)
        y += height + _GAP
    bands = {
        say("Identification"): (top, bottoms[0]),
        say("Screening"): (bottoms[0] + _GAP, bottoms[-2 if flow.reports else -1]),
    }
    if flow.reports:
        bands[say("Included")] = bottoms[-2] + _GAP, bottoms[-1]
    shapes += [_label(_MARGIN, a, _BAND, b - a, "#9dc3e6", name) for name, (a, b) in bands.items()]
    svg = Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" '
        'role="img" xml:lang="{2}" font-family="{3}" font-size="{4}">\n<title>{5}</title>\n'
        '<desc>{6}</desc>\n<rect width="{0}" height="{1}" fill="#fff"/>\n{7}\n</svg>\n'
    )
    size = _WIDTH, y - _GAP + _MARGIN
    title, body = say("PRISMA 2020 flow diagram"), Markup("\n").join(shapes)
    return str(svg.format(*size, current_language(), FONTS, _SIZE, title, in_words(flow), body))


def in_words(flow: Flow) -> str:
    """For those who cannot see the picture."""
    return "; ".join(text for stage in _stages(flow) for box in stage for _, text in box)


def _heading() -> str:
    return say("Identification of studies via databases and registers")


def _stages(flow: Flow) -> list[tuple[list[_Row], list[_Row]]]:
    """Each box of the main column, and the one that records leave it by."""
    named = list(flow.databases.items())
    others = sum(number for _, number in named[_MOST_DATABASES:])
    named = named[:_MOST_DATABASES] + [(say("Other sources"), others)] * bool(others)
    identified = [_n(say("Records identified"), flow.identified)]
    identified += [_n(drawable(name), number, 1) for name, number in named]
    if flow.updates:
        first = flow.identified - sum(update.identified for update in flow.updates)
        identified.append(_n(say("In the first search"), first))
        identified += [_n(_update(each), each.identified) for each in flow.updates]
    removed: list[_Row] = [(0, say("Records removed before screening:"))]
    removed.append(_n(say("Duplicate records removed"), flow.duplicates, 1))
    removed += [_n(say("Not screened yet"), flow.not_screened, 1)] * bool(flow.not_screened)
    excluded = [
        _n(say("Records excluded"), flow.excluded),
        _n(say("By a person"), flow.excluded_by_person, 1),
        _n(say("By automation tools alone"), flow.excluded_by_panel, 1),
    ]
    stages = [(identified, removed), ([_n(say("Records screened"), flow.screened)], excluded)]
    if flow.awaiting:
        kept = _n(say("Records not excluded"), flow.awaiting + flow.included)
        stages.append(([kept], [_n(say("Awaiting a person's decision"), flow.awaiting)]))
    sought = [_n(say("Reports sought for retrieval"), flow.included)]
    sought += [_n(say("New on {date}", date=new.date), new.included, 1) for new in flow.updates]
    return [*stages, *(_report_stages(sought, flow.reports) if flow.reports else [(sought, [])])]


def _report_stages(sought: list[_Row], flow: ReportFlow) -> list[tuple[list[_Row], list[_Row]]]:
    missing = [_n(say("Reports not retrieved"), flow.not_retrieved)]
    missing += [_n(say("Not read yet"), flow.not_read)] * bool(flow.not_read)
    reasons = ((drawable(name) or say("No reason given"), n) for name, n in flow.reasons.items())
    excluded = [_n(say("Reports excluded"), flow.excluded), *(_n(*each, 1) for each in reasons)]
    if alone := flow.excluded - flow.excluded_by_person:
        excluded.append(_n(say("Of these, by automation tools alone"), alone))
    assessed = _n(say("Reports assessed for eligibility"), flow.assessed)
    stages = [(sought, missing), ([assessed], excluded)]
    if flow.awaiting:
        kept = _n(say("Reports not excluded"), flow.awaiting + flow.included)
        stages.append(([kept], [_n(say("Awaiting a person's decision"), flow.awaiting)]))
    studies = _n(say("Studies included in review"), flow.studies)
    return [*stages, ([studies, _n(say("Reports of included studies"), flow.included)], [])]


def _update(update: Update) -> str:
    return say("In the update of {date}", date=update.date)


def _n(name: str, number: int, indent: Literal[0, 1] = 0) -> _Row:
    return indent, f"{name} (n = {number:,})"


def _wrapped(rows: Sequence[_Row]) -> list[_Row]:
    ems = [(_BOX - 2 * _PAD - indent * _INDENT) / _SIZE for indent in (0, 1)]
    return [(indent, line) for indent, text in rows for line in wrapped(text, ems[indent])]


def _box(box: _Box, height: int) -> Markup:
    frame = Markup('<rect x="{}" y="{}" width="{}" height="{}" fill="#fff" stroke="#000"/>')
    first = box.y + (height - box.height) // 2 + _PAD + _SIZE + 1
    texts = (
        Markup('<text x="{}" y="{}">{}</text>').format(
            box.x + _PAD + indent * _INDENT, first + number * _LINE, text
        )
        for number, (indent, text) in enumerate(box.lines)
    )
    return Markup("\n").join([frame.format(box.x, box.y, _BOX, height), *texts])


def _label(x: int, y: int, width: int, height: int, colour: str, text: str) -> Markup:
    return Markup(
        '<rect x="{}" y="{}" width="{}" height="{}" rx="8" fill="{}"/>\n<text y="5" '
        'transform="translate({} {}) rotate({})" text-anchor="middle" font-weight="bold">{}</text>'
    ).format(
        x, y, width, height, colour, x + width // 2, y + height // 2, -90 * (height > width), text
    )


def _arrow(x1: int, y1: int, x2: int, y2: int) -> Markup:
    head = "l-5 -9h10z" if x1 == x2 else "l-9 -5v10z"
    return Markup('<path d="M{0} {1}L{2} {3}" stroke="#000"/><path d="M{2} {3}{4}"/>').format(
        x1, y1, x2, y2, head
    )
