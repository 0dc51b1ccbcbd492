"""A table's rows and their labels, where the page's geometry proves them."""

from itertools import pairwise

from medmagi.files.documents.pdf.columns import Extent, Lines, placed, require
from medmagi.files.documents.pdf.lines import Piece, around
from medmagi.files.documents.pdf.paragraphs import on_one_line
from medmagi.files.documents.pdf.rules import Rulings
from medmagi.text.relevance import gives_an_amount

Cell = list[Piece]
Row = dict[int, Cell]
"""By column. The first is the label."""
Label = tuple[float, str]
"""How far a row's label is indented, and its text."""


def text_of(cell: Cell | None) -> str:
    return on_one_line([piece.text for piece in cell or ()])


def rows_of(body: Lines, columns: list[Extent], rules: Rulings, is_walled: bool) -> list[Row]:
    """A row is the cells that share a band of the page. Only rules can give a value to several."""
    cells = _cells(body, columns, rules, is_walled)
    is_ruled = is_walled and any(rules.between(*pair) for pair in pairwise(body))
    bands = [rules.band_around(c, columns[n]) if is_ruled else around(c) for n, c in cells]
    rows: list[tuple[float, float, Row]] = []
    # The shortest cells say where the rows are. The labels come last, as one may head several.
    for n in sorted(range(len(cells)), key=lambda n: (not cells[n][0], bands[n].height)):
        (column, cell), (_, low, _, high) = cells[n], bands[n]
        own = [row for a, b, row in rows if min(high, b) - max(low, a) > 0.2 * cell[0].size]
        require(len(own) < 2 or is_ruled or (not column and all(map(_has_a_name, own))))
        require(not any(column in row for row in own))
        for row in own:
            row[column] = cell
        rows += [] if own else [(low, high, {column: cell})]
    ordered = [row for *_, row in sorted(rows, key=lambda each: -each[0] - each[1])]
    for row in ordered:
        # A bracket that is left open shows a cell that was cut in two.
        require(all(text.count("(") <= text.count(")") for text in map(text_of, row.values())))
        # A label and a value that begin afresh on one line may as well be a row of their own.
        fresh = [{p.baseline for p in row[n][1:] if p.text[:1].isupper()} for n in sorted(row)]
        require(0 not in row or not any(fresh[0] & each for each in fresh[1:]))
    return _with_labels(ordered, columns[0], rules)


def _cells(
    body: Lines, columns: list[Extent], rules: Rulings, is_walled: bool
) -> list[tuple[int, Cell]]:
    """Each with its column, and with all its wrapped lines."""
    cells: list[tuple[int, Cell]] = []
    # What is stored before the values of the line above belongs to that line's label.
    labels = {line[0].last for line in body if line[1:] and line[0].left < columns[0][1]}
    for line in body:
        for piece, own in placed(line, columns, rules if is_walled else None):
            # Only a label may run on, over empty cells. A value has one column, or a merged cell.
            is_a_label = own[:1] == [0]
            require(len(own) == 1 or is_walled or (is_a_label and len(line) < len(columns) / 2 + 1))
            for column in [0] if is_a_label else own:
                above = next((cell for n, cell in reversed(cells) if n == column), None)
                is_bound = is_walled or (not column and piece.first - 1 in labels)
                if above and _wraps(above[-1], piece, column, columns[column], rules, is_bound):
                    above.append(piece)
                else:
                    cells.append((column, [piece]))
    return cells


def _wraps(
    above: Piece, piece: Piece, column: int, extent: Extent, rules: Rulings, is_bound: bool
) -> bool:
    """Whether a piece is the rest of the cell above it, as one that `is_bound` is unless parted."""
    drop, middle = (above.level - piece.level) / piece.size, sum(extent) / 2
    is_parted = any(f.left < middle < f.right for f in rules.between([above], [piece]))
    if is_parted or (above.is_a_figure and piece.is_a_figure):
        return False
    if is_bound or drop < 0.5 or drop > 2:
        return is_bound or drop < 0.5
    is_stored_next, is_an_aside = piece.first == above.last + 1, piece.text.startswith("(")
    if column:
        return is_stored_next or is_an_aside or (piece.runs_on and len(above.words) > 1)
    # A line wraps only when its next word would not fit. A subheading has a font or an indent.
    word = piece.box.width * (len(piece.text.split(" ")[0]) + 2) / len(piece.text)
    is_full = above.box.width + word > extent[1] - extent[0]
    is_flush = abs(piece.left - above.left) < 1 or abs(piece.middle - above.middle) < 2
    if piece.runs_on:
        is_inside = piece.left > above.left - 1
        return (is_stored_next and is_flush) or (is_inside and (is_full or is_an_aside))
    return is_stored_next and is_full and is_flush and drop < 1.4 and above.font == piece.font


def _has_a_name(row: Row) -> bool:
    """In its second column, such as "Oral" or "28 weeks". It can then share a label."""
    name = text_of(row.get(1))
    return max(row) > 1 and any(map(str.isalpha, name)) and not gives_an_amount(name)


def _with_labels(rows: list[Row], extent: Extent, rules: Rulings) -> list[Row]:
    """A row with none has the only label of its ruled band, or else the last that was stored."""
    labels = list({id(row[0]): row[0] for row in rows if 0 in row}.values())
    for row in (each for each in rows if 0 not in each):
        require(_has_a_name(row))
        band = rules.band_around(row[1], extent)
        own = [label for label in labels if band.bottom < label[0].level < band.top]
        earlier = [label for label in labels if label[0].first < row[1][0].first]
        if owners := own if len(own) == 1 else earlier[-1:]:
            row[0] = owners[0]
    shared = {id(row[0]) for row in rows if 0 in row and len(row) > 1}
    return [row for row in rows if {*row} != {0} or id(row[0]) not in shared]


def labels_of(rows: list[Row], left: float, trail: list[Label]) -> list[list[Label]]:
    """Each row's label, after those that it is indented under. `trail` is from the page before."""
    valued = [row[0][0] for row in rows if 0 in row and len(row) > 1]
    # Labels that are centred, or set to the right, only seem to be indented.
    edges = [[p.middle for p in valued], [p.right for p in valued]]
    is_ragged = len({round(p.left) for p in valued}) > 1 and any(max(e) - min(e) < 2 for e in edges)
    trails = []
    for row in rows:
        require(0 in row or trail)
        if 0 in row:
            indent, size = 0 if is_ragged else row[0][0].left - left, row[0][0].size
            over = (each for each in trail if each[0] < indent - 0.4 * size)
            trail = [*over, (indent, text_of(row[0]))]
        trails.append(trail)
    # Two rows of one name belong to groups that the indents do not show.
    names = (text_of(row.get(1)) * _has_a_name(row) for row in rows)
    require(len({*zip(map(tuple, trails), names, strict=True)}) == len(rows))
    return trails
