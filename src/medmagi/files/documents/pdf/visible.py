"""Leaving out the text that a page does not show, or shows struck out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from math import inf
from operator import sub
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from medmagi.files.documents.pdf.drawing import Colour, Drawing, Rulings, fill_colour
from medmagi.files.documents.pdf.rendering import Picture
from medmagi.files.documents.pdf.words import Box, TextLayer, TextRun, Word

_PAPER: Colour = (255, 255, 255, 255)
_SCALE, _FAINTEST = 2, 12
# Where a line crosses out a word, in ems above its baseline. An underline is below, a bar above.
_LOWEST, _HIGHEST = 0.15, 0.5


def shown(
    words: list[Word], page: pdfium.PdfPage, layer: TextLayer, drawing: Drawing
) -> list[Word]:
    frame = Box(*page.get_bbox())
    left, low, right, high = frame.grown(-20)
    words = [
        w
        for w in words
        if (not w.run.angle and left < w.left < w.right < right and low < w.baseline < high)
        or frame.holds_middle_of(w.on_page)
    ]
    if suspects := set(_suspects(words, drawing, frame)):
        # Text may be drawn twice to make it bold, and the text layer then has it once.
        sound = {bytes(run.handle) for run in {w.run for w in words} - suspects if run.handle}
        handles = [handle for key, (_, handle) in drawing.texts.items() if key not in sound]
        is_unseen = _unseen_test(page, handles, [w.on_page for w in words if w.run in suspects])
        words = _without(words, layer, lambda word: word.run in suspects, is_unseen)
    return _unstruck(words, layer, drawing.rules)


def _suspects(words: list[Word], drawing: Drawing, frame: Box) -> Iterator[TextRun]:
    """Drawing a page is slow, so it is done only for text that something may hide."""
    covers, pictures = drawing.covers, drawing.pictures
    at_level = cache(
        lambda low, high: [c for c in covers if c.box.bottom < high and low < c.box.top]
    )
    scans = [box for box in pictures if box.width * box.height > frame.width * frame.height / 2]
    for run, group in groupby(words, lambda word: word.run):
        if not run.handle:
            continue
        first, *rest = group
        right, high = (rest or [first])[-1].right, first.baseline + 0.55 * run.size
        box = Box(first.left, first.baseline, right, high).turned(-run.angle)
        near = covers and [c for c in at_level(box.bottom, box.top) if c.box.overlaps(box)]
        order, colour = drawing.texts.get(bytes(run.handle), (0,))[0], fill_colour(run.handle)
        mode = raw.FPDFTextObj_GetTextRenderMode(run.handle)
        is_unpainted = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or not colour[3]
        # A scan's text layer lies unpainted on its picture, or under it.
        if is_unpainted and any(each.holds_middle_of(box) for each in pictures):
            continue
        over = [cover for cover in near if cover.order > order]
        if over and all(cover.box in scans for cover in over):
            continue
        ground = (near and near[-1].colour) or _PAPER
        blends = max(map(abs, map(sub, colour[:3], ground))) <= _FAINTEST
        if over or is_unpainted or blends or _is_on_a_layer(run):
            yield run


def _is_on_a_layer(run: TextRun) -> bool:
    """Optional content, which may be switched off."""
    for index in range(raw.FPDFPageObj_CountMarks(run.handle)):
        name, length = (raw.FPDF_WCHAR * 3)(), raw.c_ulong()
        mark = raw.FPDFPageObj_GetMark(run.handle, index)
        raw.FPDFPageObjMark_GetName(mark, name, 6, length)
        if bytes(name) == b"O\0C\0\0\0":
            return True
    return False


def _unseen_test(
    page: pdfium.PdfPage, suspects: list[Any], places: list[Box]
) -> Callable[[Word], bool]:
    """Text is unseen if the page looks the same without it."""
    # Only their part of it is drawn.
    left, low, right, high = page.get_bbox()
    margins = [(b.left - left, b.bottom - low, right - b.right, high - b.top) for b in places]
    crop = [0 if page.get_rotation() else max(0, min(s) - 9) for s in zip(*margins, strict=True)]
    whole = Picture(page, _SCALE, crop=crop)
    for handle in suspects:
        raw.FPDFPageObj_SetIsActive(handle, False)
    bare = Picture(page, _SCALE, crop=crop)
    for handle in suspects:
        raw.FPDFPageObj_SetIsActive(handle, True)

    def is_unseen(word: Word) -> bool:
        box = word.box
        inner = box._replace(left=box.left + 0.15 * min(box.width, word.run.size))
        inner = inner._replace(right=box.right - (inner.left - box.left))
        window = whole.window(inner.turned(-word.run.angle))
        change = abs(whole.pixels[window].astype(int) - bare.pixels[window])
        return bool(change.size) and int(change.max()) <= _FAINTEST

    return is_unseen


def _unstruck(words: list[Word], layer: TextLayer, rules: list[Box]) -> list[Word]:
    rulings = Rulings(rules)

    @cache
    def level_with(baseline: float, size: float) -> list[Box]:
        near = rulings.floors(baseline + _LOWEST * size, baseline + _HIGHEST * size, -inf, inf)
        # A letter that is drawn as shapes over its text has bars of its own.
        return [rule for rule in near if rule.width > 0.48 * size]

    def through(word: Word) -> list[Box]:
        near = [] if word.run.angle else level_with(word.baseline, word.run.size)
        return near and [rule for rule in near if rule.overlaps(word.box)]

    def is_struck(word: Word) -> bool:
        slack = 0.3 * min(word.run.size, word.right - word.left)
        return any(max(r.left - word.left, word.right - r.right) <= slack for r in through(word))

    if not any(level_with(*each) for each in {(word.baseline, word.run.size) for word in words}):
        return words
    kept = _without(words, layer, lambda word: bool(through(word)), is_struck)
    for word, following in pairwise(kept if kept != words else ()):
        # The room that struck words leave in a line would pass for a gap between two columns.
        gap = replace(word, left=word.right, right=following.left)
        is_wide = following.baseline == word.baseline and gap.right - gap.left > word.run.size / 2
        if is_wide and is_struck(replace(gap, left=gap.left + 1, right=gap.right - 1)):
            word.right = following.left - word.run.size / 4
    return kept


def _without(
    words: list[Word],
    layer: TextLayer,
    may_go: Callable[[Word], bool],
    goes: Callable[[Word], bool],
) -> list[Word]:
    """Letter by letter where a part of a word goes: a line of Japanese is one word."""
    kept = []
    for word in words:
        if not may_go(word):
            kept.append(word)
        elif not goes(word):
            for is_gone, group in groupby(layer.letters(word), goes):
                letters = list(group)
                text, right = "".join(each.text for each in letters), letters[-1].right
                kept += [] if is_gone else [replace(letters[0], text=text, right=right)]
    return kept
