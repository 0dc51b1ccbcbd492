"""What a page draws besides text: rules, filled areas and pictures, in the order of painting."""

import ctypes
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from math import inf
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from medmagi.files.documents.pdf.lines import Piece
from medmagi.files.documents.pdf.words import Box, bounds

Colour = tuple[int, int, int, int]

_THICKEST_RULE, _SHORTEST_RULE = 2.5, 3
_SMALLEST_BOX, _LARGEST_BOX = 7, 18
# Past these it is a chart or a map, and following its lines would only cost time.
_MOST_SEGMENTS, _MOST_PATHS, _DEEPEST = 600, 3000, 8
# In points. A rule is often drawn a cell at a time, with hairline breaks.
_HAIRLINE = 1.6


@dataclass
class Cover:
    box: Box
    order: float
    colour: Colour | None = None
    """None for a picture."""


@dataclass
class Drawing:
    rules: list[Box] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    hollows: list[Box] = field(default_factory=list)
    """Small closed outlines, as wide as they are tall."""
    solids: list[Box] = field(default_factory=list)
    """The same, filled with a colour."""
    pictures: list[Box] = field(default_factory=list)
    curves: list[Box] = field(default_factory=list)
    """Filled ones, such as letters that were turned into outlines."""
    texts: dict[bytes, tuple[int, Any]] = field(default_factory=dict)
    """By its address, each text object's place in the order, and its handle."""
    objects: int = 0


def drawing_of(page: pdfium.PdfPage) -> Drawing:
    drawing, paths = Drawing(), 0
    top = map(partial(raw.FPDFPage_GetObject, page.raw), range(raw.FPDFPage_CountObjects(page)))
    for handle, kind, matrix in _objects(top, None, 0):
        drawing.objects += 1
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            drawing.texts[bytes(handle)] = drawing.objects, handle
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            drawing.pictures.append(box := _placed(bounds(handle), matrix))
            drawing.covers.append(Cover(box, drawing.objects))
        elif kind == raw.FPDF_PAGEOBJ_PATH and (paths := paths + 1) <= _MOST_PATHS:
            _add_path(drawing, handle, matrix)
    return drawing


def fill_colour(handle: Any) -> Colour:
    red, green, blue, alpha = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
    raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha)
    return red.value, green.value, blue.value, alpha.value


def _objects(
    handles: Iterator[Any], matrix: pdfium.PdfMatrix | None, depth: int
) -> Iterator[tuple[Any, int, pdfium.PdfMatrix | None]]:
    for handle in handles:
        kind = raw.FPDFPageObj_GetType(handle)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix
        elif depth < _DEEPEST:
            count = raw.FPDFFormObj_CountObjects(handle)
            inside = (raw.FPDFFormObj_GetObject(handle, n) for n in range(count))
            yield from _objects(inside, _matrix(handle, matrix), depth + 1)


def _matrix(handle: Any, outer: pdfium.PdfMatrix | None) -> pdfium.PdfMatrix:
    stored = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(handle, stored)
    own = pdfium.PdfMatrix.from_raw(stored)
    return own.multiply(outer) if outer else own


def _placed(box: Box, matrix: pdfium.PdfMatrix | None) -> Box:
    return Box(*matrix.on_rect(*box)) if matrix else box


def _add_path(drawing: Drawing, handle: Any, matrix: pdfium.PdfMatrix | None) -> None:
    box = _placed(bounds(handle), matrix)
    if max(box.width, box.height) < _SHORTEST_RULE:
        return
    fills, strokes = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(handle, fills, strokes)
    if min(box.width, box.height) <= _THICKEST_RULE:
        drawing.rules += [box] * bool(fills.value or strokes.value)
        return
    outlines = _outlines(handle, _matrix(handle, matrix))
    is_square = _SMALLEST_BOX <= box.width <= _LARGEST_BOX and abs(box.height - box.width) < 1
    # A ring is a box too, but no tick or cross is.
    if is_square and all(len(each) > 4 for each in outlines):
        if fills.value and min(fill_colour(handle)[:3]) <= 230:
            drawing.solids.append(box)
        elif strokes.value:
            drawing.hollows.append(box)
    if strokes.value:
        sides = (enclosing(pair) for outline in outlines for pair in pairwise(outline))
        drawing.rules += filter(_is_a_rule, sides)
    if fills.value:
        drawing.curves += [] if outlines else [box]
        for area in map(enclosing, outlines) if outlines else [box]:
            if _is_a_rule(area):
                drawing.rules.append(area)
            else:
                drawing.covers.append(Cover(area, drawing.objects, fill_colour(handle)))


def _outlines(handle: Any, matrix: pdfium.PdfMatrix) -> list[list[tuple[float, float]]]:
    """The corners of each part of a path. None for one with curves."""
    outlines: list[list[tuple[float, float]]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    count = raw.FPDFPath_CountSegments(handle)
    for index in range(count if count <= _MOST_SEGMENTS else 0):
        segment = raw.FPDFPath_GetPathSegment(handle, index)
        if (kind := raw.FPDFPathSegment_GetType(segment)) == raw.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        outlines[-1].append(matrix.on_point(x.value, y.value))
    return outlines


def enclosing(points: Iterable[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _is_a_rule(box: Box) -> bool:
    thin, long = sorted((box.width, box.height))
    return thin <= _THICKEST_RULE and long >= _SHORTEST_RULE


class Rulings:
    """A page's horizontal floors and vertical walls."""

    def __init__(self, rules: list[Box]) -> None:
        self.walls = [rule for rule in rules if rule.height > max(rule.width, 6)]
        floors: list[Box] = []
        level = (rule for rule in rules if rule.width > rule.height)
        for rule in sorted(level, key=lambda rule: (round(rule.level), rule.left)):
            last = floors[-1] if floors else Box(inf, inf, inf, inf)
            if abs(last.level - rule.level) < 1 and last.left <= rule.left < last.right + _HAIRLINE:
                floors[-1] = last._replace(right=max(last.right, rule.right))
            else:
                floors.append(rule)
        self._floors = sorted(floors, key=lambda floor: floor.level)
        self._levels = [floor.level for floor in self._floors]
        self.cell_around, self._is_met = cache(self._cell_around), cache(self._meets_a_wall)

    def floors(self, low: float, high: float, left: float, right: float) -> list[Box]:
        """Those between two heights that reach into this width, lowest first."""
        level = self._floors[bisect_left(self._levels, low) : bisect_right(self._levels, high)]
        return [floor for floor in level if floor.left < right and left < floor.right]

    def between(self, above: Box, below: Box) -> list[Box]:
        """The floors that part two lines. An underline is none."""
        left, right = min(above.left, below.left), max(above.right, below.right)
        floors = self.floors(below.level, above.level, left, right)
        return [
            f for f in floors if not (abs(f.left - above.left) < 2 > abs(f.right - above.right))
        ]

    def band(self, cell: list[Piece], column: tuple[float, float]) -> Box:
        """From the nearest floor under a cell to the nearest over it, in this column."""
        x = sum(column) / 2
        above = self.floors(cell[0].level, inf, x, x)
        below = self.floors(-inf, cell[-1].level, x, x)
        return Box(x, below[-1].level if below else -1e9, x, above[0].level if above else 1e9)

    def _cell_around(self, box: Box) -> tuple[float, float] | None:
        """The walls on either side of it, if it is in a ruled grid. A double line counts once."""
        level = box.level
        xs = sorted(x for x, low, _, high in self.walls if low <= level <= high)
        xs = [x for n, x in enumerate(xs) if not n or x - xs[n - 1] > 5]
        if not 0 < (at := bisect_right(xs, box.left + 1)) < len(xs):
            return None
        above = self.floors(level, inf, box.left, box.right)[:2]
        below = self.floors(-inf, level, box.left, box.right)[-2:]
        return (xs[at - 1], xs[at]) if any(map(self._is_met, above + below)) else None

    def _meets_a_wall(self, floor: Box) -> bool:
        """In its middle, as a mere frame's floors do not."""
        inner = (wall for wall in self.walls if floor.left + 5 < wall.left < floor.right - 5)
        return any(wall.bottom - 2 < floor.level < wall.top + 2 for wall in inner)
