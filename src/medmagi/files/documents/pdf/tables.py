"""Gives a table as rows and columns where its page proves them, and otherwise as laid-out text."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, starmap, takewhile
from math import inf
from statistics import mean, median
from unicodedata import east_asian_width

from medmagi.files.documents.pdf.columns import (
    Extent,
    Unproved,
    columns_of,
    fitted,
    headings_of,
    parted,
    require,
    ruled_columns,
    touched,
)
from medmagi.files.documents.pdf.drawing import Rulings
from medmagi.files.documents.pdf.lines import FIGURE, Lines, Piece, around
from medmagi.files.documents.pdf.paragraphs import finished, text_of
from medmagi.files.documents.pdf.rows import Row, Trail, labels_of, rows_of
from medmagi.text.gaps import LAID_OUT

_TALLEST_HEADER = 8
_WORD = re.compile(r"[^\W\d_]{3}|[ぁ-鿿]{2}")
_NOTE = re.compile(r"^(?:([1-9]) |([*†‡§]) ?)(?=[^\W\d])", re.M)
_MARK = re.compile(r"(?<!m)\^([1-9])$|(?<![*†‡§])([*†‡§])$")
_LONGEST_NOTE = 120


@dataclass
class Region:
    ends_its_page: bool
    layout: str = ""
    """Its text as it is spaced on the page, if it has no rows."""
    rows: list[list[str]] = field(default_factory=list)
    """The first is the headings."""
    columns: list[Extent] = field(default_factory=list)
    trail: Trail = field(default_factory=list)
    """The labels of its last row."""

    def __str__(self) -> str:
        rows = [self.rows[0], ["---"] * len(self.rows[0]), *self.rows[1:]] if self.rows else []
        lines = (f"| {' | '.join(cell.replace('|', '¦') for cell in row)} |" for row in rows)
        return self.layout or "\n".join(lines)

    def add_notes(self, below: list[str]) -> None:
        """Puts short notes into the cells that point to them. "10²" may be 10, and note 2."""
        notes = {}
        for block in takewhile(_NOTE.match, below):
            _, *parts = _NOTE.split(block)
            for digit, sign, words in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                notes[digit or sign] = " ".join(words.split()).rstrip(".。")

        def filled(mark: re.Match[str]) -> str:
            if (note := notes.get(mark[1] or mark[2])) is None:
                return mark[0]
            if len(note) > _LONGEST_NOTE:
                return mark[2] or f" (note {mark[1]})"
            return f"{mark[2] or ''} ({note})"

        self.rows = [[_MARK.sub(filled, cell) for cell in row] for row in self.rows]


def table_of(lines: Lines, rules: Rulings, earlier: Region | None, ends_its_page: bool) -> Region:
    """`earlier` is a table on the page before, of which this may be the rest."""
    walls = ruled_columns(lines, rules)
    for count in [*_header_lengths(lines, rules), 0]:
        header, body = lines[:count], lines[count:]
        with suppress(Unproved):
            # The rest of an unproved table may stand under one of its group headings.
            words = {word.text for line in header for piece in line for word in piece.words}
            require(not (earlier and earlier.layout and words <= {*earlier.layout.split()}))
            columns = walls or columns_of(body)
            if header:
                columns = walls or fitted(columns, header)
                headings = headings_of(header, columns, rules, bool(walls))
            else:
                headings, columns = _carried(earlier, columns)
            rows = rows_of(body, columns, rules, bool(walls))
            goes_on = earlier if earlier and earlier.rows[:1] == [headings] else None
            if not goes_on:
                _require_a_header(headings, header, rows, rules, may_go_on=bool(earlier))
            _require_no_other_header(rows, rules, is_carried=not header)
            left = min(columns[0][0], *(line[0].left for line in lines))
            trails = labels_of(rows, len(columns), left, goes_on.trail if goes_on else [])
            texts = [[text_of(row.get(n)) for n in range(len(columns))] for row in rows]
            # A bracket that is left open shows a cell that was cut in two.
            require(all(t.count("(") <= t.count(")") for row in [headings, *texts] for t in row))
            for row, (*over, (_, own)) in zip(texts, trails, strict=True):
                row[0] = ": ".join([*(text.rstrip(":：") for _, text in over), own])
            # A label with no values at the foot of a page must head what follows by an indent.
            require(any(texts[-1][1:]) or ends_its_page)
            require(not goes_on or any(goes_on.rows[-1][1:]) or trails[0][:-1] == goes_on.trail)
            return Region(ends_its_page, "", [headings, *texts], columns, trails[-1])
    return Region(ends_its_page, _laid_out(lines, rules))


def _header_lengths(lines: Lines, rules: Rulings) -> list[int]:
    """A header ends at a rule across, if there is one, and no later than the first row's label."""
    top, left = dict(enumerate(lines[: _TALLEST_HEADER + 1])), min(line[0].left for line in lines)
    size = lines[0][0].size
    second = min((line[1].left for line in lines if line[1:]), default=inf)
    first = min(line[0].right for line in lines if line[0].left < left + size)
    labelled = [n for n, line in top.items() if line[0].left < min(second - size, first + 2 * size)]
    floors = enumerate(starmap(rules.between, pairwise(map(around, top.values()))), 1)
    ruled = [n for n, own in floors if any(f.left < first and second < f.right for f in own)]
    bare = {n: sum(p.is_a_figure and not _WORD.search(p.text) for p in top[n][1:]) for n in top}
    figured = [n for n in top if n and top[n][0].left < second - size and bare[n] > len(top[n]) / 3]
    # A line that is stored among the pieces of the one above is the rest of the same cells.
    ranks = [[piece.first for piece in line] for line in top.values()]
    wrapped = {n for n, (a, b) in enumerate(pairwise(ranks), 1) if min(a) < min(b) < max(a)}
    wrapped -= {*ruled}
    # The first label may be the heading of the labels.
    rows = [n for n in labelled[1:] if not top[n][0].runs_on and n not in wrapped]
    valued = [n for n in rows if top[n][1:] or n >= min(ruled, default=0)]
    last = min(valued + figured, default=len(top) - 1)
    ends = {*ruled, *figured, *(n for n in rows if n < min(ruled))} if ruled else top
    return sorted(n for n in ends if 0 < n <= last and n not in wrapped)


def _require_a_header(
    headings: list[str], header: Lines, rows: list[Row], rules: Rulings, may_go_on: bool
) -> None:
    """Each column of values has a heading of its own, which is not itself data."""
    named, of_figures = [*filter(None, headings[1:])], _columns_of_figures(rows)
    require(named and not FIGURE.match(headings[0]))
    # One may recur, as "P value" does, if it follows a column that has a name of its own.
    pairs = pairwise(["", *named])
    require(all(named.count(b) == 1 or named.count(a) == 1 for a, b in pairs))
    # A second column of labels needs none, if its rows are seen to share the first's.
    is_shared = len({id(row.get(0)) for row in rows}) < len(rows)
    require(headings[1] or (is_shared and 1 not in of_figures))
    cells = [cell for row in rows for n, cell in row.items() if n]
    values = {*map(text_of, cells), *(cell[0].text for cell in cells)}
    forms = {_form(value) for value in values if FIGURE.match(value)}
    require(values.isdisjoint(named) and forms.isdisjoint(map(_form, named)))
    # The axes of two charts give the same figures side by side.
    require(any(text_of(row[min(row)]) != text_of(row[max(row)]) for row in rows))
    require(all(sum(_form(p.text) in forms for p in line) < len(line) / 2 for line in header))
    require(all(a[0].level - b[0].level < 3.5 * a[0].size for a, b in pairwise(header)))
    # Something must set it apart. At the top of a page, a row that was carried over could pass.
    is_styled, is_ruled = _how_set_apart(header, rows, rules)
    is_worded = any(not FIGURE.match(headings[n]) for n in of_figures)
    is_in_a_grid = bool(rules.cell_around(header[0][0].box)) and not any(map(FIGURE.match, named))
    signs = is_ruled + is_worded + (is_in_a_grid and len(named) > 1 and not may_go_on)
    require((is_styled or signs > may_go_on) and (len(rows) > 1 or is_in_a_grid))


def _require_no_other_header(rows: list[Row], rules: Rulings, is_carried: bool) -> None:
    """One among the rows, of this table or of another under it, would rename the columns."""
    if rows[1:] and len(rows[0]) > 1:
        first = [piece for cell in rows[0].values() for piece in cell]
        is_styled, is_ruled = _how_set_apart([first], rows[1:], rules)
        require(not is_styled and not (is_carried and is_ruled))
    of_figures = _columns_of_figures(rows)
    for row in rows:
        words = {text_of(row[n]) for n in of_figures if n in row}
        names = [word for word in words if _WORD.search(word)]
        is_named = names if row is rows[0] else len(names) == len(words) > 1
        require(not is_named or any(map(FIGURE.match, words)))


def _how_set_apart(header: Lines, rows: list[Row], rules: Rulings) -> tuple[bool, bool]:
    """Whether by a font of its own, and whether by a rule that few rows have."""
    fonts = Counter(cell[0].font for row in rows for n, cell in row.items() if n).most_common(1)
    is_unusual = [piece.font not in dict(fonts) for line in header for piece in line]
    cells = [header[-1], *(row[max(row)] for row in rows)]
    is_ruled, *others = (bool(rules.between(around(a), around(b))) for a, b in pairwise(cells))
    return mean(is_unusual) > 0.5, is_ruled and sum(others) < len(others) / 3


def _columns_of_figures(rows: list[Row]) -> set[int]:
    """At least half of their cells are figures, or signs such as a dash."""
    cells = [(n, text_of(cell)) for row in rows for n, cell in row.items() if n]
    figures = Counter(n for n, text in cells if FIGURE.match(text) or not _WORD.search(text))
    return {n for n, count in Counter(n for n, _ in cells).items() if 2 * figures[n] >= count}


def _form(text: str) -> str:
    return re.sub(r"[-−–<>]?\d[\d.,]*", "0", text).replace(" ", "")


def _carried(earlier: Region | None, own: list[Extent]) -> tuple[list[str], list[Extent]]:
    """The earlier page's headings and columns, if each of these stands under just one of them."""
    if not earlier or not earlier.rows:
        raise Unproved
    columns = list(earlier.columns)
    under = [touched(*column, columns) for column in own]
    require(all(len(each) == 1 for each in under) and len({n for [n] in under}) == len(own))
    for [n], (left, right) in zip(under, own, strict=True):
        columns[n] = min(left, columns[n][0]), max(right, columns[n][1])
    return earlier.rows[0], columns


def _laid_out(lines: Lines, rules: Rulings) -> str:
    """What lies wholly to the left of something on the page does so here too, on any line."""
    lines = [[part for piece in line for part in parted(piece, [])] for line in lines]
    pieces = sorted((piece for line in lines for piece in line), key=lambda piece: piece.left)
    unit = max(1.0, median(piece.size for piece in pieces) / 2)
    texts = {piece: finished(piece.text) for piece in pieces}
    widths = {p: sum(1 + (east_asian_width(c) in "WF") for c in t) for p, t in texts.items()}
    starts: dict[Piece, float] = {}

    @cache
    def at(x: float) -> float:
        """The place in a line, which is stretched wherever a text needs more room."""
        before = (piece for piece in starts if piece.right < x)
        ends = (starts[p] + max(widths[p] + 2, (x - p.left) / unit) for p in before)
        return max(ends, default=(x - pieces[0].left) / unit)

    for piece in pieces:
        starts[piece] = at(piece.left)
    drawn = []
    for above, line in pairwise([lines[0], *lines]):
        rule = text = ""
        for left, _, right, _ in sorted(rules.between(around(above), around(line))):
            rule = rule.ljust(round(at(left)) + bool(rule)).ljust(round(at(right)) - 1, "-")
        end = -2
        for piece in line:
            start = max(round(starts[piece]), end + 2)
            text, end = text + " " * (start - max(end, 0)) + texts[piece], start + widths[piece]
        drawn += [rule.rstrip()] * ("---" in rule) + [text]
    return "\n".join(f"{LAID_OUT} {line}" for line in drawn)
