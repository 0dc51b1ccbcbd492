"""Finds the regions of a page where text stands side by side, and tells tables from columns."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from statistics import mean, median

from medmagi.core.language import has_japanese
from medmagi.files.documents.pdf.columns import columns_of, parted
from medmagi.files.documents.pdf.drawing import Rulings
from medmagi.files.documents.pdf.lines import CAPTION, Lines, Piece, around, lines_of, split_where
from medmagi.files.documents.pdf.tables import Region, table_of
from medmagi.files.documents.pdf.words import Box

# In pieces: how many lines a cell may have without rules, and may stand alone between two rows.
_TALLEST_CELL, _MOST_ALONE = 12, 8
# In ems: the open space that may lie between two rows, and the width of a line of prose.
_REACH, _LONG = 3.5, 15
_MOST_PIECES = 5000
# In characters: what may stand between the two halves of a table, such as a running head.
_LONGEST_FURNITURE = 250
_CONTINUED = re.compile(r"(?i)\bcont(?:inued|d?\b)|続き|つづき")

Block = list[Piece] | Region


def blocks_of(pieces: list[Piece], rules: Rulings, before: Region | None) -> list[Block]:
    """Tables, and the prose between them in reading order. `before` is the last page's table."""
    captions = list(_captions(pieces))
    # Each region goes where its first piece was stored.
    placed: dict[Piece, Block] = {}
    for own in _Finder(pieces, set(captions), rules).regions():
        lines, rest = lines_of(own), [*{*pieces} - {*own}]
        cuts = [left - 1 for left, _ in columns_of(lines)[1:]]
        block: Block
        if cuts and _is_prose(own, cuts, rules):
            if (block := sorted(own, key=lambda piece: bisect_right(cuts, piece.left))) == own:
                continue
        else:
            above = [each for each in rest if each.level > lines[0][0].level]
            below = sum(len(each.text) for each in rest if each.level < lines[-1][0].level)
            earlier, before = before and _gone_on_from(before, above, captions), None
            block = table_of(lines, rules, earlier, ends_its_page=below <= _LONGEST_FURNITURE)
        placed |= {piece: [] for piece in own} | {own[0]: block}
    blocks: list[Block] = []
    for block in (placed.get(piece, [piece]) for piece in pieces):
        if isinstance(block, list) and blocks and isinstance(blocks[-1], list):
            blocks[-1] += block
        elif block:
            blocks.append(block)
    return blocks


def _gone_on_from(before: Region, above: list[Piece], captions: list[Piece]) -> Region | None:
    """The table that one under this text may continue. Where that is unsure, without its rows."""
    if caption := " ".join(each.text for each in above if each in captions):
        return before if _CONTINUED.search(caption) else None
    if sum(len(each.text) for each in above) > _LONGEST_FURNITURE:
        return None
    return before if before.ends_its_page else Region(ends_its_page=False)


class _Finder:
    """A region starts as one row, and grows up and down over the page."""

    def __init__(self, pieces: list[Piece], captions: set[Piece], rules: Rulings) -> None:
        self._pieces, self._rules = pieces if len(pieces) <= _MOST_PIECES else [], rules
        self._gridded = {p for p in self._pieces if rules.walls and rules.cell_around(p.box)}
        stacks = split_where(self._pieces, lambda a, b: not _stands_on(a, b, rules))
        rows = _stored_rows(self._pieces, stacks, captions)
        self._rows = {piece: piece.box for piece in self._gridded}
        """For each piece of a row, the box around that row."""
        for row in rows:
            self._rows.update(dict.fromkeys(row, around(row)))
        loose = ([p for p in stack if p not in self._rows] for stack in stacks)
        self._margins = {*_margins(pieces)} - self._gridded
        self._closed = captions.union(*filter(_is_running_text, loose))
        """No region grows past these."""
        self._taken = set(captions)

    def regions(self) -> Iterator[list[Piece]]:
        tried: set[Piece] = set()
        for seed in (piece for piece in self._pieces if piece in self._rows):
            if seed not in tried and seed not in self._closed and seed not in self._margins:
                tried.update(own := self._grown(seed))
                if _holds_rows(lines_of(own), seed in self._gridded):
                    self._closed.update(own)
                    self._taken.update(own)
                    yield own

    def _grown(self, seed: Piece) -> list[Piece]:
        area, done = self._band(self._rows[seed]), None
        while area != done:
            near = [p for p in self._pieces if area.overlaps(p.box)]
            own = [p for p in near if area.bottom <= p.level <= area.top and p not in self._taken]
            done, area = area, around([area, *(p for p in own if p not in self._closed)])
            above = lines_of([piece for piece in near if piece.level > area.top])
            below = lines_of([piece for piece in near if piece.level < area.bottom])
            area = self._over(below, self._over(above[::-1], area, seed), seed)
        return [piece for piece in own if area.holds_middle_of(piece.box)]

    def _band(self, row: Box) -> Box:
        """All between the rules above and below a row, if they match and hold mostly rows."""
        floors = self._rules.floors(-inf, inf, row.left, row.right)
        wide = [f for f in floors if f.left - 3 < row.left and row.right < f.right + 3]
        at = bisect_right(wide, row.level, key=lambda floor: floor.level)
        if not 0 < at < len(wide) or abs(wide[at].width - wide[at - 1].width) > 3:
            return row
        band = around(wide[at - 1 : at + 1])
        inside = {piece for piece in self._pieces if band.holds_middle_of(piece.box)}
        is_of_rows = 2 * len(inside & self._rows.keys()) > len(inside)
        return band if is_of_rows and self._closed.isdisjoint(inside) else row

    def _over(self, lines: Lines, area: Box, seed: Piece) -> Box:
        """The area with the rows among these lines, which are given nearest first."""
        reached, alone = area, 0
        is_gridded = any(area.holds_middle_of(piece.box) for piece in self._gridded)
        for line in (each for each in lines if not area.bottom < each[0].level < area.top):
            # A ruled body may have a header with no rules.
            is_a_row = line[1:] and not any(map(_is_long, line))
            is_over = is_a_row and 0 < line[0].level - area.top < 2 * seed.size
            is_alike = self._gridded.isdisjoint(line) != is_gridded or (is_gridded and is_over)
            if not is_alike or alone > _MOST_ALONE or self._closed.intersection(line):
                break
            rows = [*map(self._band, {self._rows[piece] for piece in line if piece in self._rows})]
            box, size = around([*line, *rows]), max(seed.size, line[0].size)
            # Under the rule that closes a table, a row must follow closely or be ruled in too.
            floors = self._rules.floors(box.bottom - 4 * size, area.bottom + 1, box.left, box.right)
            is_past = area.height > 6 * size and floors and floors[0].level > box.top
            reach = 1 if is_past or line[0] in self._margins else 2 if alone else _REACH
            gap = max(box.bottom - reached.top, reached.bottom - box.top)
            if gap > reach * size and not is_gridded:
                break
            reached, alone = around([box, reached]), alone + 1
            if rows or is_a_row or (alone == 1 and self._is_a_loose_end(line, area, size)):
                area, alone = reached, 0
        return area

    def _is_a_loose_end(self, line: list[Piece], area: Box, size: float) -> bool:
        """A heading over some columns, a line of headings, or the rest of the last row."""
        if (box := around(line)).top > area.top:
            is_inside = box.left > area.left + 3 * size and box.right < area.right + 3 * size
            return (
                is_inside or len(parted(line[0], [])) > 2
            ) and box.bottom - area.top < 1.5 * size
        is_parted = self._rules.floors(box.level, area.bottom + size / 2, box.left, box.right)
        return area.bottom - box.top < 0.5 * size and box.width < area.width / 2 and not is_parted


def _margins(pieces: list[Piece]) -> Iterator[Piece]:
    """A running head or a footer: a title or a short row, well above or below all the rest."""
    for edge in (max, min):
        outer = edge(pieces, key=lambda piece: piece.level)
        own = [piece for piece in pieces if abs(piece.level - outer.level) < 2.5 * outer.size]
        if len(own) < 4 or (any(map(_is_long, own)) and not lines_of(own)[1:]):
            yield from own


def _is_long(piece: Piece) -> bool:
    return piece.right - piece.left > _LONG * piece.size


def _is_running_text(stack: list[Piece]) -> bool:
    return sum(map(_is_long, stack)) > 1


def _stands_on(line: Piece, below: Piece, rules: Rulings) -> bool:
    """As the lines of a paragraph or of a cell do."""
    is_alike = abs(line.size - below.size) < 0.15 * line.size
    is_near = 0 < line.level - below.level < 3 * line.size > abs(line.left - below.left)
    return is_alike and is_near and not rules.between(line.box, below.box)


def _stored_rows(pieces: list[Piece], stacks: Lines, captions: set[Piece]) -> Lines:
    """Pieces side by side that are stored together, as a row's cells are in any order."""
    stack_of = {piece: stack for stack in stacks for piece in stack}
    rows: list[tuple[int, int]] = []
    for place, piece in enumerate(pieces):
        if piece in captions or not (beside := _next_beside(pieces, place, captions)):
            continue
        own, stack = stack_of[piece], stack_of[pieces[beside]]
        is_inside = rows and place < rows[-1][1]
        if _is_running_text(stack):
            # Two paragraphs side by side are columns of prose, unless a row stands over both.
            if rows and place - own.index(piece) == rows[-1][1]:
                over = around(pieces[slice(*rows[-1])])
                drop = (over.bottom - around(own + stack).top) / piece.size
                is_inside = over.overlaps(stack[0].box) and 0 < drop < 2
            if not is_inside and (_is_running_text(own) or stack[0] is not pieces[beside]):
                continue
            beside = pieces.index(stack[-1]) if len(stack) <= _TALLEST_CELL else beside
        start, end = rows.pop() if is_inside else (place, 0)
        rows.append((start, max(end, beside + 1)))
    return [pieces[start:end] for start, end in rows]


def _captions(pieces: list[Piece]) -> Iterator[Piece]:
    """With their further lines, since a caption may stand beside its table."""
    starts = [n for n, piece in enumerate(pieces) if CAPTION.match(piece.text)]
    for start in starts:
        # One that is named in a row's later cell is none.
        if not (start and pieces[start].follows(pieces[start - 1])) or start - 1 in starts:
            yield pieces[start]
            for n, (last, piece) in enumerate(pairwise(pieces[start:]), start + 2):
                is_next_line = 0 < last.baseline - piece.baseline < 1.5 * piece.size
                opens_a_row = any(each.follows(piece) for each in pieces[n : n + 1])
                if not is_next_line or abs(last.left - piece.left) >= 2 or opens_a_row:
                    break
                yield piece


def _next_beside(pieces: list[Piece], place: int, captions: set[Piece]) -> int | None:
    """In the same row, and so stored before the file comes back to this column."""
    piece, returns = pieces[place], 0
    for n in range(place + 1, min(len(pieces), place + _TALLEST_CELL + 1)):
        goes_back = pieces[n].right < pieces[n - 1].left
        returns += goes_back
        if pieces[n] in captions or returns > 1 or (goes_back and pieces[n].left < piece.right):
            break
        if pieces[n].left > piece.right and pieces[n].follows(piece):
            return n
    return None


def _is_prose(pieces: list[Piece], cuts: list[float], rules: Rulings) -> bool:
    places = [bisect_right(cuts, piece.left) for piece in pieces]
    columns = [[p for p, n in zip(pieces, places, strict=True) if n == c] for c in {*places}]
    is_long = [median((p.right - p.left) / p.size for p in c) > 9 for c in columns]
    area = around(pieces)
    if rules.floors(area.bottom, area.top, cuts[0] - 2, cuts[0] + 2):
        return False
    # A cell ends where the file crosses to the next. A line of a column of prose runs on.
    margin = around(columns[0]).right - 2 * pieces[0].size
    ends = [a for a, b in pairwise(pieces) if a.left < cuts[0] < b.left]
    are_cells = ends[1:] and all(a.right < margin or a.text.endswith((".", "。")) for a in ends)
    wrapped = [long and _wraps(column) for long, column in zip(is_long, columns, strict=True)]
    is_wrapped = wrapped[0] and sum(wrapped) >= 2 and not are_cells
    return is_wrapped or (places == sorted(places) and mean(is_long) > 0.3)


def _wraps(column: list[Piece]) -> bool:
    """Whether most lines fill the column and run on into the next."""
    area = around(column)
    after_full = (b.text[:1] for a, b in pairwise(column) if area.right - a.right < area.width / 4)
    runs_on = sum(letter.islower() or has_japanese(letter) for letter in after_full)
    return runs_on >= 0.4 * len(column)


def _holds_rows(lines: Lines, is_gridded: bool) -> bool:
    """And is no numbered list, nor prose with some wide spaces in it."""
    rows = [line for line in lines if len(line) > 1]
    spaced = [row for row in rows if any(b.left - a.right > 1.5 * a.size for a, b in pairwise(row))]
    if all(len(row) == 2 and re.fullmatch(r"\d{1,3}\.?", row[0].text) for row in rows):
        return False
    if is_gridded or len(spaced) > 2 or any(sum(p.is_a_figure for p in r[1:]) > 1 for r in spaced):
        return True
    cellular = [r for r in rows if len({*map(_is_long, r)}) == 1 or (r[2:] and r in spaced)]
    return len(cellular) > max(1, len(lines) / 4) and len(columns_of(lines)) > 1
