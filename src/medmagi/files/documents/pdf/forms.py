"""Form fields, tick boxes and annotations: what was filled in or added on top of a page."""

import ctypes
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from medmagi.files.documents.pdf.drawing import Cover, Drawing, enclosing
from medmagi.files.documents.pdf.lines import split_where
from medmagi.files.documents.pdf.rendering import Picture
from medmagi.files.documents.pdf.words import Box, TextRun, Word

_PATCHES = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TYPE_SIZE = 10
_SCALE, _INK = 3, 160
_MOST_BOXES = 200
# In ems: how far a box may stand from the label that follows it.
_REACH = 2


def annotate(page: pdfium.PdfPage, drawing: Drawing) -> list[tuple[str, Box]]:
    """Add strokes and patches to the drawing, and return each text with its place."""
    texts = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind != raw.FPDF_ANNOT_LINK and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
            box = enclosing([(rect.left, rect.bottom), (rect.right, rect.top)])
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                lines = list(_marked(annotation)) or [box]
                drawing.rules += (b._replace(bottom=b.level, top=b.level) for b in lines)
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
        words.insert(place, Word(text, box.left, box.right, baseline, TextRun(size)))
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


def _marked(annotation: Any) -> Iterator[Box]:
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, q := raw.FS_QUADPOINTSF())
        yield enclosing([(q.x1, q.y1), (q.x2, q.y2), (q.x3, q.y3), (q.x4, q.y4)])


def drawn_boxes(
    page: pdfium.PdfPage, drawing: Drawing, words: list[Word], fields: list[Box]
) -> list[tuple[str, Box]]:
    """As signs with their places. Takes from `words` any that is a tick, and from `drawing` the
    rules that are their sides. A chart's points are told apart by having no words beside them."""
    shapes = sorted([*drawing.hollows, *drawing.solids], key=lambda box: box.width)
    boxes = []
    for alike in split_where(
        shapes * (len(shapes) <= _MOST_BOXES), lambda a, b: b.width > a.width + 2.5
    ):
        own = [
            b for n, b in enumerate(alike) if not any(map(b.holds_middle_of, fields + alike[:n]))
        ]
        # A solid shape is a ticked box only where there are empty ones like it.
        if own[1:] and {*alike} & {*drawing.hollows} and all(_level_with(b, words) for b in own):
            boxes += own
    if not boxes:
        return []
    words[:] = [w for w in words if not any(box.holds_middle_of(w.on_page) for box in boxes)]
    short = (r for r in drawing.rules if max(r.width, r.height) <= boxes[-1].width + 1)
    sides = {rule for rule in short if any(box.holds_middle_of(rule) for box in boxes)}
    drawing.rules[:] = [rule for rule in drawing.rules if rule not in sides]
    picture = Picture(page, _SCALE)
    inked = {
        b for b in boxes if (picture.pixels[picture.window(b.grown(-b.width / 4))] < _INK).any()
    }
    return [("☒" if box in inked else "☐", _by_its_label(box, boxes, words)) for box in boxes]


def _level_with(box: Box, words: list[Word]) -> list[Word]:
    level = (w for w in words if not w.run.angle and w.box.bottom <= box.level <= w.box.top)
    return [word for word in level if not box.holds_middle_of(word.box)]


def _by_its_label(box: Box, boxes: list[Box], words: list[Word]) -> Box:
    """A line's only box may stand far off in the margin. Several keep their columns."""
    level = _level_with(box, words)
    is_alone = sum(each.bottom < box.top and box.bottom < each.top for each in boxes) == 1
    leads = any(0 <= word.left - box.right < _REACH * word.run.size for word in level)
    ends = [word.right for word in level if word.right <= box.left]
    if not is_alone or leads or not ends:
        return box
    return box._replace(left=max(ends) + 3, right=max(ends) + 3 + box.width)
