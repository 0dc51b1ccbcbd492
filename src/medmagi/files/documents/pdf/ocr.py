"""Reading a page from its picture, with medmagi[ocr]. Its models are in the package."""

import re
from functools import cache
from typing import Any

import numpy as np
import pypdfium2 as pdfium

from medmagi.files.documents.doubts import can_read_pictures
from medmagi.files.documents.pdf.rendering import Picture
from medmagi.files.documents.pdf.words import Box, TextRun, Word

_PAGE_SCALE, _GLYPH_SCALE = 2.5, 5
_SURE = 0.85


def page_words(page: pdfium.PdfPage) -> list[Word]:
    """A line of print is one word here."""
    picture = Picture(page, _PAGE_SCALE)
    read = _engine()(picture.pixels, use_det=True, use_cls=True, use_rec=True)
    words = []
    for corners, text in zip(read.boxes if read.txts else (), read.txts or (), strict=True):
        xs, ys = corners.T / picture.scale
        height = float(np.linalg.norm(corners[3] - corners[0])) / picture.scale
        baseline = page.get_height() - float(ys.mean()) - 0.25 * height
        words.append(Word(text, float(xs.min()), float(xs.max()), baseline, TextRun(0.8 * height)))
    if not any(sum(map(str.isalnum, word.text)) > 2 for word in words):
        return []  # a photograph, in which some shape passed for a letter
    # The boxes of one size of type differ a little, which would pass for a change of size.
    usual = float(np.median([word.run.size for word in words]))
    for word in words:
        word.run = TextRun(usual) if 0.7 * usual < word.run.size < 1.3 * usual else word.run
    return words


def character(page: pdfium.PdfPage, words: list[Word], place: int, at: int) -> str | None:
    """One character, read with its neighbours. They must come out as the text layer has them."""
    word = words[place]
    near = [w for w in words[max(0, place - 1) : place + 2] if _is_beside(w, word)]
    if word.run.angle or not can_read_pictures():
        return None
    before = "".join(w.text for w in near[: near.index(word)]) + word.text[:at]
    after = word.text[at + 1 :] + "".join(w.text for w in near[near.index(word) + 1 :])
    box = Box(near[0].left - 1, word.box.bottom - 1, near[-1].right + 1, word.box.top + 1)
    picture = Picture(page, _GLYPH_SCALE)
    if not (before + after) or not (crop := picture.pixels[picture.window(box)]).size:
        return None
    read = _engine()(crop, use_det=False, use_cls=False, use_rec=True)
    if not read.txts or read.scores[0] < _SURE:
        return None
    text = read.txts[0].replace(" ", "")
    found = re.fullmatch(f"{re.escape(before)}(\\D|f[fil]{{1,2}}){re.escape(after)}", text)
    return found and found[1].replace("μ", "µ")


def _is_beside(other: Word, word: Word) -> bool:
    gap = max(other.left - word.right, word.left - other.right)
    return abs(other.baseline - word.baseline) < word.run.size / 2 and gap < word.run.size


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})
