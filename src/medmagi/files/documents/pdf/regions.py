"""Finding where a page's text stands side by side, and telling a table there from columns."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import numpy as np

from medmagi.files.documents.pdf.lines import CAPTION, JAPANESE, Piece
from medmagi.files.documents.pdf.rules import Rules
from medmagi.files.documents.pdf.tables import Table, lines_of, table_of
from medmagi.files.documents.pdf.words import Box

# In pieces: how many lines a cell may have without rules, and may stand alone between two rows.
_TALLEST_CELL, _MOST_ALONE = 12, 6
# In ems: the open space that may lie between two rows.
_ROWS_REACH, _HEADINGS_REACH = 1.9, 3.5
_MOST_PIECES, _LONGEST_HEADING = 5000, 300


def blocks_of(pieces: list[Piece], rules: Rules) -> list[list[Piece] | Table]:
    """Tables, and between them the pieces of prose in their reading order."""
    blocks: list[list[Piece] | Table] = []
    prose: list[Piece] = []
    done = 0
    for start, end in _stretches(pieces, rules) if len(pieces) <= _MOST_PIECES else ():
        start = max(start, done)
        lines = lines_of(pieces[start:end])
        if sum(len(line) > 1 for line in lines) < 2 or not (cuts := _cuts(lines, rules)):
            continue
        if _is_prose(pieces[start:end], cuts, rules):
            prose += pieces[done:start]
            prose += sorted(pieces[start:end], key=lambda piece: bisect_right(cuts, piece.left))
        elif not _is_a_table(lines, cuts, rules):
            continue
        else:
            start, end = _with_loose_ends(pieces, done, start, end, cuts, rules)
            table = table_of(pieces[start:end], cuts, rules)
            is_wordy = max(map(len, table.rows[0])) > _LONGEST_HEADING
            if is_wordy and not rules.is_in_a_grid(pieces[start]):
                continue  # a figure's labels, with the prose around them
            blocks += [prose + pieces[done:start], table]
            prose = []
        done = end
    return [block for block in [*blocks, prose + pieces[done:]] if block]


def _stretches(pieces: list[Piece], rules: Rules) -> Iterator[tuple[int, int]]:
    """A file stores a table's cells together, whatever their order."""
    gridded = [rules.is_in_a_grid(piece) for piece in pieces]
    captions = set(_captions(pieces))
    rows: list[tuple[int, int]] = []
    for place in (n for n in range(len(pieces)) if n not in captions):
        beside = _next_beside(pieces, place, captions)
        if rows and place < rows[-1][1]:
            rows[-1] = rows[-1][0], max(rows[-1][1], beside + 1)
        elif beside > place or gridded[place]:
            rows.append((place, beside + 1))
    if not rows:
        return
    (start, end), area = rows[0], _around(pieces[slice(*rows[0])])
    for first, last in rows[1:]:
        between, row = pieces[end:first], pieces[first:last]
        # Headings may stand well above the first row.
        is_heading = end - start < 30 and not any(p.text[:1].isdigit() for p in pieces[start:end])
        reach = _HEADINGS_REACH if is_heading and not between else _ROWS_REACH
        if gridded[first]:
            is_joined = gridded[end - 1] and not between
        else:
            is_joined = _continues(area, between, row, reach)
        if is_joined and not _is_another(area, pieces[start:end], row):
            area = _around([*between, *row], area)
        else:
            yield start, end
            start, area = first, _around(row)
        end = last
    yield start, end


def _captions(pieces: list[Piece]) -> Iterator[int]:
    """With their further lines, since a caption may stand beside its table."""
    is_open = False
    for place, piece in enumerate(pieces):
        last, following = pieces[place - 1], pieces[place + 1 : place + 2]
        is_next_line = 0 < last.baseline - piece.baseline < 1.5 * piece.size
        runs_on = is_open and is_next_line and abs(last.left - piece.left) < 2
        opens_a_row = any(_is_beside(piece, each) for each in following)
        is_in_a_row = place > 0 and _is_beside(last, piece) and not is_open
        is_open = not is_in_a_row if CAPTION.match(piece.text) else runs_on and not opens_a_row
        if is_open:
            yield place


def _next_beside(pieces: list[Piece], place: int, captions: set[int]) -> int:
    """In the same row, and so before the file comes back to this column. Else `place`."""
    piece, returns = pieces[place], 0
    for n in range(place + 1, min(len(pieces), place + _TALLEST_CELL + 1)):
        goes_back = pieces[n].right < pieces[n - 1].left
        returns += goes_back
        if n in captions or returns > 1 or (goes_back and pieces[n].left < piece.right):
            break
        if _is_beside(piece, pieces[n]):
            return n
    return place


def _is_another(area: Box, table: list[Piece], row: list[Piece]) -> bool:
    """Whether the row opens a table of its own, beside one that has several rows."""
    if row[0].left < area.right or row[0].baseline < area.top - 2 * row[0].size or len(row) < 2:
        return False
    return any(piece.right < last.left for last, piece in pairwise(table))


def _is_beside(piece: Piece, other: Piece) -> bool:
    size = max(piece.size, other.size)
    return abs(piece.baseline - other.baseline) < 0.75 * size and other.left > piece.right


def _around(pieces: list[Piece], *others: Box) -> Box:
    lefts, lows, rights, highs = zip(*others, *(piece.box for piece in pieces), strict=True)
    return Box(min(lefts), min(lows), max(rights), max(highs))


def _continues(area: Box, between: list[Piece], row: list[Piece], reach: float) -> bool:
    """Past wrapped lines and subheadings, but not past a caption, prose or open space."""
    if len(between) > _MOST_ALONE or any(CAPTION.match(piece.text) for piece in between):
        return False
    size = row[0].size
    for box in [*(piece.box for piece in between), _around(row)]:
        is_near = area.bottom - reach * size < box.top and box.bottom < area.top + size
        if not is_near or box.right < area.left or box.left > area.right + 15 * size:
            return False
        area = _around([], area, box)
    return not any(p.right - p.left > 0.8 * area.width or p.size > 1.2 * size for p in between)


def _cuts(lines: list[list[Piece]], rules: Rules) -> list[float]:
    """Where columns part: at upright rules, and where more lines have a gap than run across."""
    pieces = [piece for line in lines for piece in line]
    gaps = np.array([(a.right, b.left) for line in lines for a, b in pairwise(line)])
    spans = np.array([(piece.left, piece.right) for piece in pieces])
    area = _around(pieces)
    walled = {round(x) for line in lines for x in rules.walls_beside(line[0])}
    xs = np.array(sorted({*walled, *np.round(gaps[:, 1] - 1), *np.round(gaps[:, 0] + 1)}))
    xs = xs[(area.left < xs) & (xs < area.right)][:, None]
    parts = (gaps[:, 0] - 1 < xs) & (xs < gaps[:, 1] + 1)
    crossings = ((spans[:, 0] + 1 < xs) & (xs < spans[:, 1] - 1)).sum(axis=1)
    is_wall = np.isin(xs[:, 0], list(walled))
    is_a_grid = is_wall.any() and all(rules.is_in_a_grid(line[0]) for line in lines)
    if is_a_grid:
        # Inside a ruled cell, only a gap in most lines parts two columns.
        crossings += len(lines) * 3 // 5
    cuts: list[float] = []
    while parts.any():
        support = parts.sum(axis=1)
        merit = np.where(is_wall & (support > 0), 1e6 + support, support - crossings)
        # Of equal places the last, since a column's cells most often share their left edge.
        best = len(merit) - 1 - int(merit[::-1].argmax())
        if merit[best] <= 0 or (support[best] < 2 and not cuts):
            break
        cuts.append(float(xs[best, 0]))
        parts[:, parts[best].copy()] = False
    for x in xs[is_wall, 0] if is_a_grid else ():
        # Two ruled columns may never both have text on one line.
        left = max((cut for cut in cuts if cut <= x), default=area.left - 1)
        right = min((cut for cut in cuts if cut >= x), default=area.right + 1)
        if all(((a <= spans[:, 0]) & (spans[:, 1] <= b)).any() for a, b in ((left, x), (x, right))):
            cuts.append(float(x))
    return sorted(cuts)


def _is_prose(pieces: list[Piece], cuts: list[float], rules: Rules) -> bool:
    places = [bisect_right(cuts, piece.left) for piece in pieces]
    columns = [[p for p, n in zip(pieces, places, strict=True) if n == c] for c in {*places}]
    is_long = [median((p.right - p.left) / (p.size or 1) for p in c) > 9 for c in columns]
    if places == sorted(places) and any(is_long):
        return True
    area = _around(pieces)
    if len(rules.floors(area.bottom, area.top, cuts[0] - 2, cuts[0] + 2)) >= 1:
        return False
    wrapped = [long and _wraps(column) for long, column in zip(is_long, columns, strict=True)]
    return wrapped[0] and sum(wrapped) >= 2


def _is_a_table(lines: list[list[Piece]], cuts: list[float], rules: Rules) -> bool:
    """And no numbered list, nor the labels of a chart."""
    area = _around([piece for line in lines for piece in line])
    rows = [line for line in lines if len(line) > 1]
    size = rows[0][0].size
    near = rules.floors(area.bottom - 2 * size, area.top + 2 * size, cuts[0] - 2, cuts[0] + 2)
    if len({round(rule.bottom) for rule in near}) > 2:
        return True
    if len(cuts) == 1 and all(row[0].text.isdecimal() and len(row[0].text) < 4 for row in rows):
        return False
    filled = sum(map(len, rows)) / len(rows) / (len(cuts) + 1)
    is_brief = all(piece.right - piece.left < 15 * size for row in rows for piece in row)
    return filled > 0.5 and (len(rows) > 2 or is_brief)


def _wraps(column: list[Piece]) -> bool:
    """Whether most lines fill the column and run on into the next."""
    right = max(piece.right for piece in column)
    width = right - min(piece.left for piece in column)
    runs_on = sum(
        right - a.right < width / 4 and (b.text[:1].islower() or bool(JAPANESE.match(b.text)))
        for a, b in pairwise(column)
    )
    return runs_on >= 0.4 * len(column)


def _with_loose_ends(
    pieces: list[Piece], least: int, start: int, end: int, cuts: list[float], rules: Rules
) -> tuple[int, int]:
    """A heading over some of the columns, and the wrapped lines of the last row."""
    area = _around(pieces[start:end])
    size = pieces[start].size
    while start > least and _is_over(piece := pieces[start - 1], area, cuts[0], size):
        start, area = start - 1, _around([piece], area)
    while end < len(pieces) and _is_under(piece := pieces[end], area, cuts, rules):
        end, area = end + 1, _around([piece], area)
    return start, end


def _is_over(piece: Piece, area: Box, first_cut: float, size: float) -> bool:
    is_inside = first_cut - piece.size < piece.left and piece.right < area.right + piece.size
    is_near = area.bottom < piece.baseline < area.top + 1.2 * piece.size
    return is_inside and is_near and piece.size < 1.25 * size and not CAPTION.match(piece.text)


def _is_under(piece: Piece, area: Box, cuts: list[float], rules: Rules) -> bool:
    column = bisect_right(cuts, piece.left)
    return (
        area.bottom - 0.6 * piece.size < piece.box.top < area.top
        and area.left - 1 < piece.left < area.right
        and piece.right < [*cuts, area.right + 3 * piece.size][column]
        and bool(column or not piece.text[:1].isupper())
        and not rules.floors(piece.baseline, area.bottom + 1, piece.left, piece.right)
    )
