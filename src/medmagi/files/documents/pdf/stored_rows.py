"""A table's rows by the order in which the file stores them, where that is cell by cell."""

from bisect import bisect_right
from itertools import pairwise

from medmagi.files.documents.pdf.lines import Piece

ROW_PITCH = 1.45
"""In ems. The lines of one cell stand closer than this."""


def runs_on(text: str) -> bool:
    return text[:1].islower() or text.startswith(("(", "[", "（"))


def stored_rows(pieces: list[Piece], cuts: list[float]) -> list[list[Piece]] | None:
    """A row ends where the file goes back to an earlier column. None unless it also climbs to
    the next cell somewhere, since a file that is stored line by line goes back at every line."""
    columns = [bisect_right(cuts, piece.left + 1) for piece in pieces]
    starts, climbs = [0], False
    for n, (last, piece) in enumerate(pairwise(pieces), 1):
        step, rise = columns[n] - columns[n - 1], (piece.baseline - last.baseline) / piece.size
        if step < 0 and rise > 0.5:
            return None
        climbs = climbs or (step > 0 and rise > 0.5)
        is_below_a_subheading = not columns[n] and rise < -0.5 and _is_a_new_label(pieces, n)
        if step < 0 or is_below_a_subheading:
            starts.append(n)
    rows = [pieces[start:end] for start, end in pairwise([*starts, len(pieces)])]
    tops = [max(piece.baseline for piece in row) for row in rows]
    is_in_order = all(above > below for above, below in pairwise(tops))
    return rows if climbs and is_in_order and len(rows) > 1 and _one_cell_each(rows, cuts) else None


def _is_a_new_label(pieces: list[Piece], n: int) -> bool:
    last, piece = pieces[n - 1 : n + 1]
    if last.baseline - piece.baseline > ROW_PITCH * piece.size or last.text.endswith(":"):
        return True
    is_level = all(piece.is_level_with(each) for each in pieces[n + 1 : n + 2])
    return is_level and piece.text.isascii() and not runs_on(piece.text)


def _one_cell_each(rows: list[list[Piece]], cuts: list[float]) -> bool:
    """False where a file stores several rows of a column together."""
    return not any(
        bisect_right(cuts, a.left + 1) == bisect_right(cuts, b.left + 1)
        and a.baseline - b.baseline > ROW_PITCH * b.size
        and a.text[:1].isdigit()
        and b.text[:1].isdigit()
        and b.text.isascii()
        for row in rows
        for a, b in pairwise(row)
    )
