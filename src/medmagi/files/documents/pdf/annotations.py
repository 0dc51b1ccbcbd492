"""What was added on top of a page: filled fields, ticks, typed notes, strokes and patches."""

import ctypes
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2 as pdfium

from medmagi.files.documents.pdf.drawing import Cover, Drawing
from medmagi.files.documents.pdf.words import Box, Run, Word

raw = pdfium.raw

_PATCHES = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TYPE_SIZE = 10


def annotate(page: pdfium.PdfPage, drawing: Drawing) -> list[tuple[str, Box]]:
    """Add strokes and patches to the drawing, and return each text with its place."""
    texts = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind != raw.FPDF_ANNOT_LINK and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            box = _rectangle(annotation)
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                drawing.rules += map(_line_through, list(_marked(annotation)) or [box])
            if kind in _PATCHES:
                drawing.covers.append(Cover(box, math.inf))
            if text := " ".join(_text(page, annotation, kind).split()):
                texts.append((text, box))
        raw.FPDFPage_CloseAnnot(annotation)
    return texts


def with_texts(words: list[Word], texts: list[tuple[str, Box]]) -> list[Word]:
    """Each goes beside its label, or else below the text that stands above it."""
    words = list(words)
    for text, box in sorted(texts, key=lambda each: (-each[1].top, each[1].left)):
        middle = box.top - min(box.height / 2, _TYPE_SIZE)
        level = [n for n, w in enumerate(words) if w.box.bottom <= middle <= w.box.top]
        before = [n for n in level if words[n].left <= box.left]
        if level:
            nearest = max(before, key=lambda n: words[n].left) if before else level[0]
            place, like = nearest + bool(before), words[nearest]
            size, baseline = like.run.size, like.baseline
        else:
            above = (n for n, word in enumerate(words) if word.baseline > middle)
            place = min(above, key=lambda n: (words[n].baseline, -n), default=-1) + 1
            size, baseline = _TYPE_SIZE, middle - 0.3 * _TYPE_SIZE
        words.insert(place, Word(text, box.left, box.right, baseline, Run(size)))
    return words


def _text(page: pdfium.PdfPage, annotation: Any, kind: int) -> str:
    def stored(key: bytes) -> str:
        return _string(partial(raw.FPDFAnnot_GetStringValue, annotation, key))

    if kind == raw.FPDF_ANNOT_FREETEXT:
        return stored(b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET or not page.formenv:
        return ""
    field = raw.FPDFAnnot_GetFormFieldType(page.formenv, annotation)
    if field in _BOXES:
        return "☐" if (stored(b"AS") or stored(b"V")) in ("", "Off") else "☒"
    value = partial(raw.FPDFAnnot_GetFormFieldValue, page.formenv, annotation)
    return _string(value) if field in _TYPED else ""


def _string(read: Callable[[Any, int], int]) -> str:
    size = read(None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    read(buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _rectangle(annotation: Any) -> Box:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rect)
    (left, right), (low, high) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    return Box(left, low, right, high)


def _marked(annotation: Any) -> Iterator[Box]:
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, q := raw.FS_QUADPOINTSF())
        xs, ys = (q.x1, q.x2, q.x3, q.x4), (q.y1, q.y2, q.y3, q.y4)
        yield Box(min(xs), min(ys), max(xs), max(ys))


def _line_through(box: Box) -> Box:
    middle = box.bottom + 0.45 * box.height
    return box._replace(bottom=middle, top=middle)
