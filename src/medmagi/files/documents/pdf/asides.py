"""Removes marginal text that is no part of the prose."""

import re
from collections import Counter
from itertools import pairwise
from statistics import median

from medmagi.files.documents.pdf.words import Word

_KANA = re.compile("[ぁ-ヿ]+")
_FEWEST_LINE_NUMBERS = 4


def without_asides(words: list[Word]) -> list[Word]:
    """Of words that run one way: watermarks, the readings of kanji, and line numbers."""
    size = median(word.run.size for word in words)
    gone = {*_line_numbers(words, size)}
    largest = max(word.run.size for word in words)
    for word in words:
        if word.run.size > 3 * size:
            under = (w for w in words if w.run.size < 2 * size and word.box.holds_middle_of(w.box))
            gone.update([word] * (next(under, None) is not None))
        elif word.run.size < 0.7 * largest and _KANA.fullmatch(word.text):
            gone.update([word] * any(_glosses(word, other) for other in words))
    return [word for word in words if word not in gone]


def _glosses(small: Word, base: Word) -> bool:
    return (
        small.run.size <= 0.65 * base.run.size
        and 0.7 < (small.baseline - base.baseline) / base.run.size < 1.3
        and small.left < base.right
        and base.left < small.right
    )


def _line_numbers(words: list[Word], size: float) -> list[Word]:
    """Numbers that rise evenly down a margin, where nothing else is, beside running text."""
    figures = [word for word in words if word.text.isdecimal() and len(word.text) < 6]
    if len(figures) < _FEWEST_LINE_NUMBERS:
        return []
    low, high = min(w.baseline for w in figures), max(w.baseline for w in figures)
    text = [w for w in words if not w.text.isdecimal() and low - size <= w.baseline <= high + size]
    # A running head or a footer may stand further out than the text does.
    text = _without_outer_lines(text)
    if not text:
        return []
    left, right = min(w.left for w in text) - 0.6 * size, max(w.right for w in text) + 0.6 * size
    for margin in ([w for w in figures if w.right < left], [w for w in figures if w.left > right]):
        margin.sort(key=lambda word: -word.baseline)
        steps = Counter(int(b.text) - int(a.text) for a, b in pairwise(margin))
        is_even = max(steps[1], steps[5], steps[10]) >= max(3, 0.8 * len(margin) - 1)
        if is_even and not _is_in_columns(text, size):
            return margin
    return []


def _without_outer_lines(words: list[Word]) -> list[Word]:
    levels = sorted({round(word.baseline) for word in words})
    outer = {levels[0], levels[-1]} if len(levels) > 10 else set()
    return [word for word in words if round(word.baseline) not in outer]


def _is_in_columns(words: list[Word], size: float) -> bool:
    """Then the numbers are a table's days or steps."""
    gaps = (b.left - a.right for a, b in pairwise(words) if abs(a.baseline - b.baseline) < 1)
    lines = len({round(word.baseline) for word in words})
    return sum(gap > 1.5 * size for gap in gaps) > lines / 2 or len(words) < 3 * lines
