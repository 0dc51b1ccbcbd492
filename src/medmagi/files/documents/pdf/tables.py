"""A table's pieces as rows, each cell in its column and under that column's whole heading."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from medmagi.files.documents.pdf.lines import Piece
from medmagi.files.documents.pdf.paragraphs import on_one_line
from medmagi.files.documents.pdf.rules import Rules
from medmagi.files.documents.pdf.stored_rows import ROW_PITCH, runs_on, stored_rows

_FIGURE = re.compile(r"[-−–+<>≤≥~≈]? ?\.?\d(?!\d*% ?C)")
_SIGNED = re.compile(r"[-−–<>≤≥]\d")
_TALLEST_HEADING = 7
_MARGINS_DIFFER = 40


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    """The first is the headings."""
    cuts: list[float]
    has_headings: bool
    """False where the first row looks like the others."""

    def __str__(self) -> str:
        rule = [] if self._is_a_list else [["---"] * len(self.rows[0])]
        rows = [self.rows[0], *rule, *self.rows[1:]]
        return "\n".join(f"| {' | '.join(c.replace('|', '¦') for c in row)} |" for row in rows)

    @property
    def begins_with_figures(self) -> bool:
        return not self.has_headings and any(map(_FIGURE.match, self.rows[0][1:]))

    @property
    def _is_a_list(self) -> bool:
        """Two columns that begin as "Dose | 40 mg" have no headings."""
        return len(self.rows[0]) == 2 and bool(self.rows[0][0]) and self.begins_with_figures

    def continuing(self, earlier: "Table") -> "Table":
        """Under the headings of the table on the page before, if it is the rest of that one."""
        if len(self.cuts) != len(earlier.cuts) or self.has_headings or earlier._is_a_list:
            return self
        shifts = [a - b for a, b in zip(self.cuts, earlier.cuts, strict=True)]
        # With no wide headings over them, figures set to the right seem to have moved.
        slack = _MARGINS_DIFFER * (3 if self.begins_with_figures else 1)
        if max(map(abs, shifts)) > slack or self.rows[0] == earlier.rows[0]:
            return self
        unnamed = list(takewhile(lambda row: not row[0], self.rows))
        named = [[earlier.rows[-1][0], *row[1:]] for row in unnamed]
        return replace(self, rows=[earlier.rows[0], *named, *self.rows[len(named) :]])


@dataclass
class _Line:
    cells: list[str]
    first: Piece
    ruled: list[bool]
    """For each column, whether a rule parts it from the line above."""

    @property
    def has_figures(self) -> bool:
        return any(map(_FIGURE.match, self.cells[1:]))


def lines_of(pieces: list[Piece]) -> list[list[Piece]]:
    lines: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: -piece.baseline):
        if lines and piece.is_level_with(lines[-1][0]):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.left) for line in lines]


def table_of(pieces: list[Piece], cuts: list[float], rules: Rules) -> Table:
    pieces = [part for piece in pieces for part in _parted(piece, cuts)]
    stored = stored_rows(pieces, cuts)
    placed = lines_of(pieces)
    lines = _lines([*map(lines_of, stored)] if stored else [[each] for each in placed], cuts, rules)
    is_a_grid = rules.is_in_a_grid(pieces[-1])
    if not is_a_grid and not stored:
        _raise_labels(lines)
    count = _heading_lines(lines, is_a_grid)
    rows = lines[count:] if stored else [*map(_merged, _rows(lines, count, is_a_grid))]
    if is_a_grid:
        _share_merged_cells(rows)
    fonts = [{piece.font for piece in line} for line in (placed[0], placed[-1])]
    is_like_the_rest = lines[0].has_figures or not any(line.has_figures for line in lines)
    has_headings = not is_like_the_rest or fonts[0].isdisjoint(fonts[1])
    headings = _merged(lines[:count]).cells
    label = None if has_headings else headings[0]
    return Table([headings, *_with_row_headings(rows, label)], cuts, has_headings)


def _lines(groups: list[list[list[Piece]]], cuts: list[float], rules: Rules) -> list[_Line]:
    """One for each group of printed lines."""
    pieces = [piece for group in groups for line in group for piece in line]
    edges = [min(p.left for p in pieces), *cuts, max(p.right for p in pieces)]
    middles = [(left + right) / 2 for left, right in pairwise(edges)]
    lines = []
    for above, own in pairwise([groups[0], *groups]):
        first = min((line[0] for line in own), key=lambda piece: piece.left)
        ruled = _ruled(above[0], own[0], middles, rules)
        lines.append(_merged([_Line(_cells(line, cuts, rules), first, ruled) for line in own]))
    return lines


def _parted(piece: Piece, cuts: list[float]) -> Iterator[Piece]:
    """Cells that stand so close that they were taken for one."""
    start = 0
    for end, (a, b) in enumerate(pairwise(piece.words), 1):
        is_cut = bisect_left(cuts, a.right - 1) < bisect_right(cuts, b.left + piece.size)
        if is_cut and b.left - a.right > 0.45 * piece.size:
            yield Piece(piece.words[start:end])
            start = end
    yield Piece(piece.words[start:]) if start else piece


def _cells(line: list[Piece], cuts: list[float], rules: Rules) -> list[str]:
    """What spans several columns is repeated in each, unless it is the row's own heading."""
    cells = [""] * (len(cuts) + 1)
    # A sign, as in "<0.01", may hang out to the left of its column.
    places = [bisect_right(cuts, p.left + (p.size if _SIGNED.match(p.text) else 1)) for p in line]
    for piece, own in zip(line, places, strict=True):
        left, right = _reach(piece, line, rules)
        first = own if left == piece.left else bisect_right(cuts, left + 1)
        spanned = range(first, bisect_left(cuts, right - piece.size) + 1)
        for column in {own, *(n for n in spanned if own and n and n not in places)}:
            cells[column] = f"{cells[column]} {piece.text}".lstrip()
    return cells


def _reach(piece: Piece, line: list[Piece], rules: Rules) -> tuple[float, float]:
    """A merged cell reaches from wall to wall, and a heading as far as the rule below it."""
    if rules.is_in_a_grid(piece):
        walls = rules.walls_beside(piece)
        at = bisect_right(walls, piece.left + 1)
        reach = [(walls[at - 1] + 1, walls[at])]
    else:
        under = rules.floors(piece.baseline - piece.size, piece.baseline, piece.left, piece.right)
        is_spanner = len(line) < 4 and not _FIGURE.match(piece.text)
        own = (rule for rule in under if is_spanner and rule.left > line[0].left - 3 * piece.size)
        reach = [(rule.left + piece.size, rule.right) for rule in own]
    for left, right in reach:
        if not any(left < (p.left + p.right) / 2 < right for p in line if p is not piece):
            return min(left, piece.left), max(right, piece.right)
    return piece.left, piece.right


def _ruled(above: list[Piece], line: list[Piece], middles: list[float], rules: Rules) -> list[bool]:
    low, high = max(p.box.top - p.size / 4 for p in line), min(p.baseline for p in above)
    floors = [
        rule
        for rule in rules.floors(low, high, middles[0], middles[-1])
        if not any(p.left - 2 < rule.left and rule.right < p.right + 2 for p in above)  # underline
    ]
    return [any(rule.left <= x <= rule.right for rule in floors) for x in middles]


def _raise_labels(lines: list[_Line]) -> None:
    """A row's heading may stand at the middle or foot of its band of lines. It goes to the top."""
    starts = [n for n, line in enumerate(lines) if n and line.ruled[0]]
    if len(starts) < 2:
        drops = (a.first.baseline - b.first.baseline for a, b in pairwise(lines))
        starts = [n for n, drop in enumerate(drops, 1) if drop > ROW_PITCH * lines[n].first.size]
    bands = [lines[start:end] for start, end in pairwise([*starts, len(lines)])]
    named = [[line for line in band if line.cells[0]] for band in bands]
    if not all(each and all(runs_on(line.cells[0]) for line in each[1:]) for each in named):
        return
    for (top, *_), own in zip(bands, named, strict=True):
        if own[0] is not top:
            top.first, top.cells[0] = own[0].first, _merged(own).cells[0]
            for line in own:
                line.cells[0] = ""


def _heading_lines(lines: list[_Line], is_a_grid: bool) -> int:
    """Down to a rule right across, or to a row with figures or with a heading of its own."""
    top = lines[: _TALLEST_HEADING + 1]
    named = next((n for n, line in enumerate(top) if line.cells[0]), 0)
    if _is_data(top[0]):
        return 1
    for n, line in enumerate(top[1:], 1):
        label = line.cells[0]
        is_new = label and (line.ruled[0] or not (is_a_grid or runs_on(label)))
        is_below = all(line.ruled) and (is_a_grid or n > named)
        if is_below or (n > named and is_new) or (label and _is_data(line)):
            return n
    return 1


def _is_data(line: _Line) -> bool:
    return sum(bool(_FIGURE.match(cell)) for cell in line.cells[1:]) * 2 >= len(line.cells) - 1


def _rows(lines: list[_Line], start: int, is_a_grid: bool) -> list[list[_Line]]:
    # Where many rows are ruled off, the rules say which lines are one row.
    is_ruled = sum(any(line.ruled) for line in lines[2:]) >= max(2 - is_a_grid, len(lines) / 8)
    rows: list[list[_Line]] = []
    for line in lines[start:]:
        if rows and _wraps(rows[-1], line, is_ruled):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _wraps(row: list[_Line], line: _Line, is_ruled: bool) -> bool:
    above, label = _merged(row).cells, line.cells[0]
    pairs = list(zip(above[1:], line.cells[1:], strict=True))
    stacked = [bool(_FIGURE.match(a) and _FIGURE.match(b)) for a, b in pairs if a and b]
    if any(line.ruled) or (any(stacked) and (label or sum(stacked) > 1 or not is_ruled)):
        return False
    if is_ruled:
        return not (label and above[0] and line.has_figures and not runs_on(label))
    is_a_full_row = all(line.cells) and all(above)
    if is_a_full_row and all(map(runs_on, line.cells)) and not any(map(runs_on, above)):
        return True
    return not label or (runs_on(label) and not is_a_full_row)


def _merged(lines: list[_Line]) -> _Line:
    columns = zip(*(line.cells for line in lines), strict=True)
    return replace(lines[0], cells=[on_one_line([*filter(None, column)]) for column in columns])


def _share_merged_cells(rows: list[_Line]) -> None:
    """Where a rule stops short of a column, the rows on both sides share that cell."""
    for column in range(len(rows[0].cells) if rows else 0):
        starts = [
            n for n, row in enumerate(rows) if not n or row.ruled[column] or not any(row.ruled)
        ]
        for start, end in pairwise([*starts, len(rows)]):
            text = _merged(rows[start:end]).cells[column]
            for row in rows[start:end]:
                row.cells[column] = text


def _with_row_headings(rows: list[_Line], label: str | None) -> Iterator[list[str]]:
    """A row with no heading has the one above it. An indented row has its group's too."""
    group: _Line | None = None
    # Headings may stand in the middle of their rows, and then it is not known whose a row is.
    carries = label is not None or bool(rows and rows[0].cells[0])
    label = label or ""
    for row in rows:
        own, *values = row.cells
        if own and group and row.first.left < group.first.left + 0.4 * row.first.size:
            group = None
        if own or not carries:
            label = f"{group.cells[0].rstrip(':：')}: {own}" if group else own
        if own and not any(values):
            group = row
        yield [label, *values]
