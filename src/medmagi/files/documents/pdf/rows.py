"""A table's rows and their labels, where the page's geometry proves them."""

import re
from itertools import pairwise
from math import inf
from statistics import mean

from medmagi.files.documents.pdf.columns import Cell, Extent, placed, require
from medmagi.files.documents.pdf.drawing import Rulings
from medmagi.files.documents.pdf.lines import Lines, Piece, around
from medmagi.files.documents.pdf.paragraphs import text_of
from medmagi.text.relevance import gives_an_amount

Row = dict[int, Cell]
"""By column. The first is the label."""
Trail = list[tuple[float, str]]
"""A row's label after those of its groups: how far each is indented, and its text."""

# A count or a P value, with any mark of a note. It has no unit.
_STATISTIC = re.compile(r"\D{0,4}\d[\d\W]*(?:(?<=\^)\w)?|NS")
_LEADER = re.compile(r"(?: ?[.…·]){3,}$")


def rows_of(body: Lines, columns: list[Extent], rules: Rulings, is_walled: bool) -> list[Row]:
    """A row is the cells that share a band of the page. Only rules can give a value to several."""
    is_ruled = is_walled and any(rules.between(around(a), around(b)) for a, b in pairwise(body))
    cells = _cells(body, columns, rules, is_walled, is_ruled)
    bands = [rules.band(c, columns[n]) if is_ruled else around(c) for n, c in cells]
    rows: list[tuple[float, float, Row]] = []
    # The shortest cells say where the rows are. The labels come last, as one may head several.
    banded = zip(cells, bands, strict=True)
    in_order = sorted(banded, key=lambda b: (not b[0][0], round(b[1].height), b[0][0]))
    for (column, cell), (_, low, _, high) in in_order:
        own = [row for a, b, row in rows if min(high, b) - max(low, a) > 0.2 * cell[0].size]
        require(len(own) < 2 or is_ruled or (not column and all(map(_has_a_name, own))))
        require(not any(column in row for row in own))
        for row in own:
            row[column] = cell
        rows += [] if own else [(low, high, {column: cell})]
    ordered = [row for *_, row in sorted(rows, key=lambda each: -each[0] - each[1])]
    fullest = max(ordered, key=len)
    for row in ordered:
        # A figure that is out of line, in a row with empty cells, may lie across two columns.
        pairs = ((row[n][0], fullest[n][0]) for n in row if n and n in fullest)
        is_full = is_walled or len(row) == len(fullest)
        require(is_full or all(_is_in_line(*pair) for pair in pairs))
        # Two cells that begin afresh on one line may as well be a row of their own.
        fresh = [_fresh_lines(cell, is_ruled) for cell in {id(c): c for c in row.values()}.values()]
        require(sum(map(len, fresh)) == len(set().union(*fresh)))
    # Rows that have names of their own may share one label, which wraps beside them.
    for a, b in pairwise(row[0] for row in ordered if 0 in row and _has_a_name(row)):
        is_parted = rules.between(a[-1].box, b[0].box)
        require(a is b or is_parted or not _may_wrap(a[-1], b[0], columns[1][0]))
    return _with_labels(ordered, columns[0], rules)


def _fresh_lines(cell: Cell, is_ruled: bool) -> set[float]:
    """The baselines of those that begin with a capital or, between rules, are stored apart."""
    apart = (b for a, b in pairwise(cell) if is_ruled and b.first > a.last + 1 and b.text[0] != "(")
    return {p.baseline for p in [*apart, *(p for p in cell[1:] if p.text[:1].isupper())]}


def _is_in_line(a: Piece, b: Piece) -> bool:
    is_centred = a.left < b.middle < a.right or b.left < a.middle < b.right
    return is_centred or a.is_flush_with(b) or not (a.is_a_figure and b.is_a_figure)


def _cells(
    body: Lines, columns: list[Extent], rules: Rulings, is_walled: bool, is_ruled: bool
) -> list[tuple[int, Cell]]:
    """Each with its column, and with all its wrapped lines."""
    cells: list[tuple[int, Cell]] = []
    spans = [placed(line, columns, rules if is_walled else None) for line in body]
    body = list(map(list, spans))
    # What is stored between a label and the values on its line belongs to that label.
    values = {line[0].first: line[1].first for line in body if line[1:]}
    # Lower case shows that a line runs on, unless that is how most rows begin.
    is_lower = mean([line[0].text[0].islower() for line in body if line[1:]] or [0]) > 0.5
    for line in spans:
        opens_a_row = False
        for piece, own in line.items():
            # Only a label may run on, over empty cells. A value has one column, or a merged cell.
            is_a_label = own[:1] == [0] and (is_walled or len(line) < len(columns) / 2 + 1)
            require(len(own) == 1 or is_a_label or (is_walled and own))
            for column in [0] if is_a_label else own:
                above = next((cell for n, cell in reversed(cells) if n == column), [])
                is_open = above and not rules.between(above[-1].box, piece.box)
                between = (p.first < piece.first < values.get(p.first, 0) for p in above)
                is_bound = is_ruled or (not column and any(between))
                have_values = all(p.first in values for p in [*above[-1:], piece])
                is_new = opens_a_row or (is_lower and have_values)
                if is_open and _wraps(above[-1], piece, columns, is_bound, is_new):
                    above.append(piece)
                else:
                    cells.append((column, [piece]))
                    opens_a_row |= not column
    return cells


def _wraps(above: Piece, piece: Piece, columns: list[Extent], is_bound: bool, is_new: bool) -> bool:
    """Whether a piece is the rest of the cell above it, though its line `is_new` as a row."""
    drop = (above.level - piece.level) / piece.size
    if above.is_a_figure and piece.is_a_figure:
        return False
    if is_bound or not 0.5 <= drop <= 2:
        return is_bound or drop < 0.5
    is_stored_next = piece.first == above.last + 1
    runs_on = piece.runs_on and (is_stored_next or not is_new)
    is_an_aside = runs_on and piece.text.startswith("(")
    if piece.left > columns[0][1]:
        return is_stored_next or is_an_aside or (runs_on and len(above.words) > 1)
    if is_stored_next and piece.is_flush_with(above):
        return runs_on or _may_wrap(above, piece, columns[1][0] if columns[1:] else inf)
    is_inside = piece.left > above.left - 1
    return is_inside and (is_an_aside or (runs_on and above.is_full(piece, columns[0][1])))


def _may_wrap(line: Piece, below: Piece, next_column: float) -> bool:
    is_close = line.level - below.level < 1.4 * line.size and line.font == below.font
    return is_close and below.is_flush_with(line) and line.is_full(below, next_column - line.size)


def _has_a_name(row: Row) -> bool:
    """In its second column, such as "Oral" or "28 weeks". It can then share a label."""
    name = text_of(row.get(1))
    return max(row) > 1 and sum(map(str.isalpha, name)) > 1 and not gives_an_amount(name)


def _with_labels(rows: list[Row], extent: Extent, rules: Rulings) -> list[Row]:
    """A row with none has the only label of its ruled band, or else the last that was stored."""
    labels = list({id(row[0]): row[0] for row in rows if 0 in row}.values())
    for row in (each for each in rows if 0 not in each):
        require(_has_a_name(row))
        band = rules.band(row[1], extent)
        own = [label for label in labels if band.bottom < label[0].level < band.top]
        earlier = [label for label in labels if label[0].first < row[1][0].first]
        if owners := own if len(own) == 1 else earlier[-1:]:
            row[0] = owners[0]
    shared = {id(row[0]) for row in rows if 0 in row and len(row) > 1}
    return [row for row in rows if {*row} != {0} or id(row[0]) not in shared]


def labels_of(rows: list[Row], width: int, left: float, trail: Trail) -> list[Trail]:
    """Each row's label, after those of its groups. `trail` is from the page before."""
    valued = [row[0][0] for row in rows if 0 in row and len(row) > 1]
    # Labels that are centred, or set to the right, only seem to be indented.
    edges = [[p.middle for p in valued], [p.right for p in valued]]
    is_ragged = len({round(p.left) for p in valued}) > 1 and any(max(e) - min(e) < 2 for e in edges)
    is_ragged &= not any(_LEADER.search(piece.text) for piece in valued)
    trails = []
    for row in rows:
        require(0 in row or trail)
        if 0 in row:
            indent, size = 0 if is_ragged else row[0][0].left - left, row[0][0].size
            over = (each for each in trail if each[0] < indent - 0.4 * size)
            trail = [*over, (indent, _LEADER.sub("", text_of(row[0])))]
        trails.append(trail)
    _require_no_flush_group(rows, trails, width)
    # Two rows of one name belong to groups that the page does not show.
    names = (text_of(row.get(1)) * _has_a_name(row) for row in rows)
    labels = (tuple(text for _, text in trail) for trail in trails)
    require(len({*zip(labels, names, strict=True)}) == len(rows))
    return trails


def _require_no_flush_group(rows: list[Row], trails: list[Trail], width: int) -> None:
    """Only an indent shows where a group ends. Its heading may show by its type or its values."""
    fonts = [row[min(row)][0].font for row in rows]
    is_styled = 1 < fonts.count(fonts[0]) <= len(rows) / 2
    for n, (trail, below) in enumerate(pairwise(trails)):
        require(len(below) > len(trail) or not _may_head(rows[n], rows[n + 1], width))
        require(below[1:] or not (is_styled and fonts[n] == fonts[0] != fonts[n + 1]))


def _may_head(row: Row, below: Row, width: int) -> bool:
    """It has no values, or only figures apart from the next row's, such as its group's P value."""
    own, others = row.keys() - {0}, below.keys() - {0}
    is_apart = own.isdisjoint(others) or 2 * min(own) > width >= 2 * min(others)
    is_bare = all(_STATISTIC.fullmatch(text_of(row[n])) for n in own)
    return not own or bool(others and is_apart and is_bare)
