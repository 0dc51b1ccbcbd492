"""A table's columns and their headings, where the page's geometry proves them."""

from collections.abc import Iterator
from itertools import pairwise

from medmagi.files.documents.pdf.lines import Piece
from medmagi.files.documents.pdf.paragraphs import on_one_line
from medmagi.files.documents.pdf.rules import Rulings

Extent = tuple[float, float]
"""A left and a right edge."""
Lines = list[list[Piece]]

# In ems. The spaces between words are narrower.
_NARROWEST_GUTTER = 0.4


class Unproved(Exception):
    """The page does not confirm this reading of a table."""


def require(condition: object) -> None:
    if not condition:
        raise Unproved


def columns_of(body: Lines) -> list[Extent]:
    """They are parted by strips that no word of the body enters. Only a row's label may."""
    firsts = [(line[0].right, line[1].left) for line in body if line[1:]]
    extents = [
        (part.left, part.right)
        for line in body
        for piece in line
        if piece is not line[0] or not any(piece.left < a and b < piece.right for a, b in firsts)
        for part in parted(piece, None)
    ]
    columns, size = sorted(extents)[:1], body[0][0].size
    for left, right in sorted(extents):
        start, end = columns[-1]
        if left > end + _NARROWEST_GUTTER * size:
            columns.append((left, right))
        else:
            columns[-1] = start, max(end, right)
    return columns


def ruled_columns(lines: Lines, rules: Rulings) -> list[Extent] | None:
    """None unless walls enclose every piece, and part every two figures of a line."""
    cells = [[rules.cell_around(piece) for piece in line] for line in lines]
    walls = sorted({cell for line in cells for cell in line if cell})
    for line, own in zip(lines, cells, strict=True):
        figures = [cell for piece, cell in zip(line, own, strict=True) if piece.is_a_figure]
        if None in own or len({*figures}) < len(figures):
            return None
    lefts = [b[0] for a, b in pairwise([(-1e9, 0), *walls]) if b[0] - a[0] > 3]
    return [(a + 3, b - 3) for a, b in pairwise([*lefts, max(right for _, right in walls)])]


def touched(left: float, right: float, columns: list[Extent]) -> list[int]:
    return [n for n, (start, end) in enumerate(columns) if start < right and left < end]


def placed(
    line: list[Piece], columns: list[Extent], walls: Rulings | None
) -> Iterator[tuple[Piece, list[int]]]:
    """Each piece with the columns that it reaches into. A ruled cell reaches from wall to wall."""
    for piece in line:
        if walls and (cell := walls.cell_around(piece)):
            require(own := touched(*cell, columns))
            yield piece, own
        else:
            yield from ((p, touched(p.left, p.right, columns)) for p in parted(piece, columns))


def parted(piece: Piece, columns: list[Extent] | None) -> list[Piece]:
    """Cells may stand so close that they were taken for one. With no columns, all that may be."""

    def nearest(x: float) -> Extent | None:
        return min(columns or (), key=lambda c: max(c[0] - x, x - c[1]), default=None)

    ends = [
        end
        for end, (a, b) in enumerate(pairwise(piece.words), 1)
        if b.left - a.right > _NARROWEST_GUTTER * piece.size
        and (not columns or nearest(a.left) != nearest(b.right))
    ]
    bounds = pairwise([0, *ends, len(piece.words)])
    return [Piece(piece.words[start:end]) for start, end in bounds] if ends else [piece]


def headings_of(header: Lines, columns: list[Extent], rules: Rulings, is_walled: bool) -> list[str]:
    """Each column's whole heading. One over several columns must show which they are."""
    spans = [dict(placed(line, columns, rules if is_walled else None)) for line in header]
    unsure: set[Piece] = set()
    for depth, line in enumerate([] if is_walled else spans):
        for piece, own in line.items():
            under = _underlined(piece, header[depth:], columns, rules)
            after = sum(left < piece.left for left, _ in columns)
            line[piece] = under or own or [n for n in (after - 1, after) if 0 <= n < len(columns)]
            # It may head more than it covers, unless what stands under it is its own next line.
            lower = [p for each in spans[depth + 1 :] for p in each if {*each[p]} & {*own}][:1]
            is_wrapped = all(p.runs_on or p.first == piece.last + 1 for p in lower)
            unsure.update([piece] * (not under and (len(line[piece]) > 1 or not is_wrapped)))
    headed = {-1, 0, len(columns)}
    for line in spans:
        apart = [(a, b) for a, b in pairwise(line) if b.left - a.right > _NARROWEST_GUTTER * a.size]
        require(is_walled or all({*line[a]}.isdisjoint(line[b]) for a, b in apart))
        # With no rule under it, it ends only where a neighbour's heading begins.
        headed.update(*line.values())
        require(all({line[p][0] - 1, line[p][-1] + 1} <= headed for p in unsure.intersection(line)))
    # A heading that several columns share names none of them.
    every = [own for line in spans for own in line.values()]
    require(all([n] in every for own in every for n in own if n > 1))
    return [
        on_one_line([piece.text for line in spans for piece, own in line.items() if n in own])
        for n in range(len(columns))
    ]


def _underlined(piece: Piece, lines: Lines, columns: list[Extent], rules: Rulings) -> list[int]:
    """The columns of a short rule under it, which it has to itself. `lines` begin with its own."""
    for depth, pair in enumerate(pairwise(lines), 1):
        for left, _, right, _ in rules.between(*pair):
            if columns[0][1] < left + piece.size and left < piece.middle < right:
                over = (p for line in lines[:depth] for p in line if left < p.middle < right)
                is_alone = all(p.left < piece.right and piece.left < p.right for p in over)
                return [n for n, c in enumerate(columns) if is_alone and left < sum(c) / 2 < right]
    return []
