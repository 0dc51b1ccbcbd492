"""What a page draws besides text: rules, filled areas and pictures, in the order of painting."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium

from medmagi.files.documents.pdf.words import Box, bounds

raw = pdfium.raw

Colour = tuple[int, int, int, int]

_THICKEST_RULE, _SHORTEST_RULE = 2.5, 3
_SMALLEST_BOX, _LARGEST_BOX = 7, 18
# Past these it is a chart or a map, and following its lines would only cost time.
_MOST_SEGMENTS, _MOST_PATHS, _DEEPEST = 600, 3000, 8


@dataclass(frozen=True)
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
    texts: dict[bytes, tuple[int, Any]] = field(default_factory=dict)
    """By its address, each text object's place in the order, and its handle."""
    objects: int = 0

    @property
    def pictures(self) -> list[Box]:
        return [c.box for c in self.covers if c.colour is None and c.order <= self.objects]


def drawing_of(page: pdfium.PdfPage) -> Drawing:
    drawing, paths = Drawing(), 0
    top = (raw.FPDFPage_GetObject(page.raw, n) for n in range(raw.FPDFPage_CountObjects(page)))
    for handle, kind, matrix in _objects(top, None, 0):
        drawing.objects += 1
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            drawing.texts[bytes(handle)] = drawing.objects, handle
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            drawing.covers.append(Cover(_placed(bounds(handle), matrix), drawing.objects))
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
    if _is_box_shaped(box, outlines):
        is_solid = fills.value and min(fill_colour(handle)[:3]) <= 230
        (drawing.solids if is_solid else drawing.hollows).extend(
            [box] * bool(is_solid or strokes.value)
        )
    if strokes.value:
        sides = (_around(pair) for outline in outlines for pair in pairwise(outline))
        drawing.rules += filter(_is_a_rule, sides)
    if fills.value:
        for area in map(_around, outlines) if outlines else [box]:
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


def _around(points: Any) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _is_box_shaped(box: Box, outlines: list[list[tuple[float, float]]]) -> bool:
    """A square or a ring, and no tick or cross."""
    is_closed = all(len(each) > 4 for each in outlines)
    return (
        is_closed and _SMALLEST_BOX <= box.width <= _LARGEST_BOX and abs(box.height - box.width) < 1
    )


def _is_a_rule(box: Box) -> bool:
    thin, long = sorted((box.width, box.height))
    return thin <= _THICKEST_RULE and long >= _SHORTEST_RULE
