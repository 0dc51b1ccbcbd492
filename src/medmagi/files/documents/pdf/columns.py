"""A table's columns and their headings, where the page's geometry proves them."""

from itertools import pairwise

from medmagi.files.documents.pdf.drawing import Rulings
from medmagi.files.documents.pdf.lines import Lines, Piece, around, split_where
from medmagi.files.documents.pdf.paragraphs import text_of
from medmagi.files.documents.pdf.words import Box, Word

Extent = tuple[float, float]
"""A left and a right edge."""
Cell = list[Piece]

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
    extents = sorted(
        (part.left, part.right)
        for line in body
        for piece in line
        if piece is not line[0] or not any(piece.left < a and b < piece.right for a, b in firsts)
        for part in parted(piece, [])
    )
    columns = extents[:1]
    for left, right in extents:
        if left > columns[-1][1] + _NARROWEST_GUTTER * body[0][0].size:
            columns.append((left, right))
        else:
            columns[-1] = columns[-1][0], max(columns[-1][1], right)
    return columns


def fitted(columns: list[Extent], header: Lines) -> list[Extent]:
    """Headings that are set otherwise than their values go by order, if there is one for each."""
    own = [(p.left, p.right) for p in max(header[::-1], key=len) if p.left > columns[0][1]]
    pairs = zip(columns, [columns[0], *own], strict=False)
    both = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in pairs]
    if len(own) == len(columns) - 1 and all(a[1] < b[0] for a, b in pairwise(both)):
        return both
    # A column may be empty.
    bare = [(p.left, p.right) for p in header[-1] if not touched(p.left, p.right, columns)]
    return sorted(columns + bare)


def ruled_columns(lines: Lines, rules: Rulings) -> list[Extent] | None:
    """None unless walls enclose every piece, and part every two figures of a line."""
    cells = [[rules.cell_around(piece.box) for piece in line] for line in lines]
    walls = sorted({cell for line in cells for cell in line if cell})
    for line, own in zip(lines, cells, strict=True):
        figures = [cell for piece, cell in zip(line, own, strict=True) if piece.is_a_figure]
        if None in own or len({*figures}) < len(figures):
            return None
    lefts = [b[0] for a, b in pairwise([(-1e9, 0), *walls]) if b[0] - a[0] > 3]
    return [(a + 3, b - 3) for a, b in pairwise([*lefts, max(right for _, right in walls)])]


def touched(left: float, right: float, columns: list[Extent]) -> list[int]:
    return [n for n, (start, end) in enumerate(columns) if start < right and left < end]


def _nearest(x: float, columns: list[Extent]) -> int:
    return sum(x > (a[1] + b[0]) / 2 for a, b in pairwise(columns))


def placed(line: Cell, columns: list[Extent], walls: Rulings | None) -> dict[Piece, list[int]]:
    """Each piece with the columns that it reaches into. A ruled cell reaches from wall to wall."""
    if walls:
        return {p: touched(*cell, columns) for p in line if (cell := walls.cell_around(p.box))}
    return {p: touched(p.left, p.right, columns) for each in line for p in parted(each, columns)}


def parted(piece: Piece, columns: list[Extent]) -> list[Piece]:
    """Cells may stand so close that they were taken for one. With no columns, all that may be."""

    def is_apart(a: Word, b: Word) -> bool:
        is_spaced = b.left - a.right > _NARROWEST_GUTTER * piece.size
        return is_spaced and (not columns or _nearest(a.left, columns) < _nearest(b.right, columns))

    parts = split_where(piece.words, is_apart)
    return list(map(Piece, parts)) if parts[1:] else [piece]


def headings_of(header: Lines, columns: list[Extent], rules: Rulings, is_walled: bool) -> list[str]:
    """Each column's whole heading. One over several columns must show which they are."""
    walls, columns = rules if is_walled else None, list(columns)
    reach = {p: own for line in header for p, own in placed(line, columns, walls).items()}
    cells = {around(cell): cell for cell in _header_cells(list(reach), rules)}
    # A label below all the other headings may as well head the first rows.
    lowest = min((box.bottom for box in cells if box.left > columns[0][1]), default=0)
    require(all(box.top > lowest + 1 for box in cells))
    spans: dict[Box, list[int]] = {}
    names = [""] * len(columns)
    for box in sorted(cells, key=lambda box: box.bottom):
        own = reach[cells[box][0]] if walls else touched(box.left, box.right, columns)
        # With nothing under it, it is one column's own name.
        if len(own) == 1 and not any(own[0] in spans[b] and b.level < box.bottom for b in spans):
            (left, right), names[own[0]] = columns[own[0]], text_of(cells[box]).partition("^")[0]
            columns[own[0]] = min(left, box.left), max(right, box.right)
        elif not walls:
            own = _span(box, cells, columns, names, rules)
        spans[box] = own
    require(all(names[2:]) and all(spans.values()))
    over = ([p for box in cells if n in spans[box] for p in cells[box]] for n in range(len(names)))
    return list(map(text_of, over))


def _header_cells(pieces: list[Piece], rules: Rulings) -> list[Cell]:
    """A line joins the one over it on two signs: it is stored next, runs on, or is flush."""
    cells: list[Cell] = []
    for piece in pieces:
        cell = next((each for each in reversed(cells) if each[-1].box.overlaps(piece.box)), [])
        if cell and not rules.between(cell[-1].box, piece.box):
            level = [p for p in pieces if p.follows(piece) or piece.follows(p)]
            is_alone = not any(p.box.overlaps(cell[-1].box) for p in level)
            # One that had room for more, and has none beside it, may head the next columns too.
            room = min((p.left - piece.size for p in level if p.follows(piece)), default=0)
            is_full = cell[-1].is_full(piece, room) or any(p.follows(cell[-1]) for p in pieces)
            is_flush = is_full and piece.is_flush_with(cell[-1])
            signs = piece.first == cell[-1].last + 1, piece.runs_on, is_flush
            if is_alone and (sum(signs) > 1 or piece.text.startswith("(")):
                cell.append(piece)
                continue
        cells.append([piece])
    return cells


def _span(
    box: Box, cells: dict[Box, Cell], columns: list[Extent], names: list[str], rules: Rulings
) -> list[int]:
    """The columns under an upper heading: by its own rule, by their names, or by its neighbours."""
    beside = [b for b in cells if b.top > box.bottom + 1 and not b.overlaps(box)]
    lowest = min(each.level for each in cells)
    for floor in rules.floors(lowest, box.level, box.middle, box.middle)[-1:]:
        if floor.left > sum(columns[0]) / 2 and not any(map(floor.overlaps, beside)):
            return [n for n, each in enumerate(columns) if floor.left < sum(each) / 2 < floor.right]
    own = [*range(_nearest(box.left, columns), _nearest(box.right, columns) + 1)]
    others = {n for each in beside for n in touched(each.left, each.right, columns)}
    # Two that nearly touch may be one heading.
    require(own == [0] or not any(box.grown(0.6 * cells[box][0].size).overlaps(b) for b in beside))
    # Names that come round again, as in "Mean, SD, Mean, SD", mark off each heading's share.
    repeated = [n for n, name in enumerate(names) if n and name and names.count(name) > 1]
    shares = split_where(repeated, lambda a, b: b > a + 1 or names[b] == names[repeated[0]])
    is_regular = len({tuple(names[n] for n in share) for share in shares}) == 1
    if is_regular and all(text_of(cells[each]) != text_of(cells[box]) for each in beside):
        for share in shares:
            if share[1:] and {*own} <= {*share} and others.isdisjoint(share):
                return share
    closed = {0, len(columns), *others}
    require(own == [0] or ({own[0] - 1, own[-1] + 1} <= closed and closed.isdisjoint(own)))
    return own
