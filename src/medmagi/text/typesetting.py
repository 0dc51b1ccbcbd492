"""Measures and wraps text for an SVG drawing, which cannot do either itself."""

import re
import unicodedata
from collections.abc import Iterator

from medmagi.core.language import JAPANESE_LETTERS

FONTS = "Arial, Helvetica, 'Hiragino Sans', 'Yu Gothic', 'Noto Sans CJK JP', sans-serif"
_LONGEST_NAME = 100
_PIECE = re.compile(
    rf"\(n = [\d,]+\)|[{JAPANESE_LETTERS}][、。）]?|[^\s{JAPANESE_LETTERS}]{{1,20}}|\s"
)


def drawable(name: str, most: int = _LONGEST_NAME) -> str:
    """XML has no way to spell a control character."""
    text = "".join(c for c in " ".join(name.split()) if unicodedata.category(c)[0] != "C")
    return text if len(text) <= most else f"{text[: most - 1]}…"


def wrapped(text: str, ems: float) -> Iterator[str]:
    line = ""
    for piece in _PIECE.findall(text):
        if line and ems_of(line + piece) > ems:
            yield line.rstrip()
            line = ""
        line = (line + piece).lstrip()
    yield line


def ems_of(text: str) -> float:
    """A little over its width in Arial, since the reader's font is not known."""

    def ems(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%":
            return 1
        return 0.34 if letter in " .,:;'()fijlrt" else 0.75 if letter.isupper() else 0.58

    return sum(map(ems, text))
