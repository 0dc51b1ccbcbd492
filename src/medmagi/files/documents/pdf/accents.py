"""Joins an accent that is drawn apart to its letter."""

import re
import unicodedata
from itertools import pairwise

from medmagi.files.documents.pdf.words import TextLayer, Word

_COMBINING = dict(zip("´`¨ˆ˜˚ˇ¸", "\u0301\u0300\u0308\u0302\u0303\u030a\u030c\u0327", strict=True))
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")


def with_accents_placed(words: list[Word], layer: TextLayer) -> list[Word]:
    changes: dict[int, str] = {}
    for word in (each for each in words if not each.text.isalnum() and each.run.handle):
        for found in _ACCENT.finditer(word.text):
            if host := _letter_under(word, found.start(), words, layer):
                changes[word.start + found.start()] = ""
                changes[host.start] = unicodedata.normalize("NFC", host.text + _COMBINING[found[0]])
    if not changes:
        return words
    for word, following in pairwise(words):
        # PDFium takes the step back from an accent for a space.
        if word.start + len(word.text) - 1 in changes and following.left < word.right + 1:
            following.space = ""
    for word in words:
        word.text = "".join(changes.get(n, c) for n, c in enumerate(word.text, word.start))
    return [word for word in words if word.text]


def _letter_under(own: Word, at: int, words: list[Word], layer: TextLayer) -> Word | None:
    ink = layer.ink(own.start + at).turned(own.run.angle)
    x = (ink.left + ink.right) / 2
    level = (w for w in words if abs(w.baseline - own.baseline) < own.run.size / 2)
    letters = (letter for w in level if w.left - 1 < x < w.right for letter in layer.letters(w))
    return next((e for e in letters if e.text.isalpha() and e.left < x < e.right), None)
