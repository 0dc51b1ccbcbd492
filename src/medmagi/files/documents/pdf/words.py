"""A page's text layer as words with positions. Asking PDFium per character is five times slower."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, groupby, pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from medmagi.text.gaps import UNKNOWN

LINE_HYPHEN = "\x02"
"""How PDFium writes a hyphen at the end of a line."""
_SPACES = r" \t\r\n\xa0\u2000-\u200a\u3000"
_WORD = re.compile(rf"([{_SPACES}]*)([^{_SPACES}{LINE_HYPHEN}]+{LINE_HYPHEN}?)")
# As shares of the type's size, above and below the baseline.
_ASCENT, _DESCENT = 0.8, 0.2
# These are called for every word, and are twice as fast with bare addresses.
_ADDRESS, _INT, _BARE = ctypes.c_size_t, ctypes.c_int, ctypes.PYFUNCTYPE
_OBJECT_AT = ctypes.cast(raw.FPDFText_GetTextObject, _BARE(_ADDRESS, _ADDRESS, _INT))
_BOX_AT = ctypes.cast(raw.FPDFText_GetLooseCharBox, _BARE(_INT, _ADDRESS, _INT, _ADDRESS))
_CODE_AT = ctypes.cast(raw.FPDFText_GetUnicode, _BARE(ctypes.c_uint, _ADDRESS, _INT))
_COMBINING = dict(zip("´`¨ˆ˜˚ˇ¸", "\u0301\u0300\u0308\u0302\u0303\u030a\u030c\u0327", strict=True))
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def level(self) -> float:
        return (self.bottom + self.top) / 2

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def overlaps(self, other: "Box") -> bool:
        """Across the page, at whatever height."""
        return self.left < other.right and other.left < self.right

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.bottom - margin, self.right + margin, self.top + margin)

    def holds_middle_of(self, other: "Box") -> bool:
        x, y = (other.left + other.right) / 2, (other.bottom + other.top) / 2
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def turned(self, degrees: int) -> "Box":
        """As seen by a reader of text that runs at this angle."""
        if degrees % 360 < 90:
            return self
        return Box(self.bottom, -self.right, self.top, -self.left).turned(degrees - 90)


def bounds(handle: Any) -> Box:
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    raw.FPDFPageObj_GetBounds(handle, left, bottom, right, top)
    return Box(left.value, bottom.value, right.value, top.value)


@dataclass(slots=True, eq=False)
class TextRun:
    """What one text-drawing operation gives all its words."""

    size: float
    angle: int = 0
    font: str = ""
    handle: Any = None
    """None for text that is not in the text layer."""


@dataclass(slots=True, eq=False)
class Word:
    """Measured along its own direction, so that a turned table reads like any other."""

    text: str
    left: float
    right: float
    baseline: float
    run: TextRun
    space: str = " "
    """What PDFium takes to stand before it: nothing, a space or a line break."""
    start: int = -1
    """The index of its first character in the text layer."""
    rank: int = 0
    """Its place in the order of storage, once it is in a line."""

    @property
    def box(self) -> Box:
        level, size = self.baseline, self.run.size
        return Box(self.left, level - _DESCENT * size, self.right, level + _ASCENT * size)

    @property
    def on_page(self) -> Box:
        return self.box.turned(-self.run.angle)


class TextLayer:
    def __init__(self, characters: pdfium.PdfTextPage) -> None:
        self._characters, self._handle = characters, characters.raw
        self._rect, self._x, self._y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        address, self._into = map(ctypes.addressof, (self._handle.contents, self._rect))
        self._object: Callable[[int], int] = partial(_OBJECT_AT, address)
        self._measure, self._code = partial(_BOX_AT, address), partial(_CODE_AT, address)
        self._runs: dict[int, tuple[TextRun, float]] = {}
        self._fonts: dict[bytes, str] = {}

    def words(self) -> list[Word]:
        """In stored order. A word that changes its font or height is several, with no space."""
        words: list[Word] = []
        own = -1
        for found in _WORD.finditer(self._text()):
            (first, end), (space, text) = found.span(2), found.groups()
            before, own = own, self._object(end - 1)
            if before != own and self._object(first) != own:
                for key, group in groupby(range(first, end), self._object):
                    a, b = (places := list(group))[0], places[-1]
                    words.append(self._word(text[a - first : b + 1 - first], a, b, key, space))
                    space = ""
                continue
            word = self._word(text, first, end - 1, own, space)
            # Two cells can be stored with no space between them.
            if word.right - word.left < 1.3 * word.run.size * (end - first):
                words.append(word)
            else:
                words += self.letters(word)
        return words

    def letters(self, word: Word) -> list[Word]:
        if not word.run.handle:
            return [word]
        places = enumerate(word.text, word.start)
        letters = [self._word(text, n, n, self._object(n), "") for n, text in places]
        return [replace(letters[0], space=word.space), *letters[1:]]

    def ink(self, index: int) -> Box:
        """The box around what a character draws."""
        return Box(*self._characters.get_charbox(index))

    def extent(self, word: Word) -> Box:
        """The box around all of its run, which may lie in a group that is moved and scaled."""
        own, placed = raw.FS_MATRIX(), raw.FS_MATRIX()
        raw.FPDFPageObj_GetMatrix(word.run.handle, own)
        raw.FPDFText_GetMatrix(self._handle, word.start, placed)
        scale = math.hypot(placed.a, placed.b) / (math.hypot(own.a, own.b) or 1)
        turn = math.degrees(math.atan2(own.b, own.a) - math.atan2(placed.b, placed.a))
        left, low, right, high = bounds(word.run.handle)
        box = Box(left - own.e, low - own.f, right - own.e, high - own.f).turned(round(turn))
        return Box(*(at + n * scale for at, n in zip([placed.e, placed.f] * 2, box, strict=True)))

    def _text(self) -> str:
        total = self._characters.count_chars()
        buffer = (ctypes.c_ushort * (2 * total + 1))()
        length = raw.FPDFText_GetText(self._handle, 0, total, buffer) - 1
        text = bytes(buffer)[: 2 * max(0, length)].decode("utf-16-le", "replace")
        if len(text) != total or UNKNOWN in text:
            # PDFium left out what it has no meaning for, so the places no longer match.
            text = "".join(chr(c) if c < 0x110000 else "\0" for c in map(self._code, range(total)))
        return re.sub("[\x02\ufffe]", self._hyphen, text)

    def _hyphen(self, found: re.Match[str]) -> str:
        return LINE_HYPHEN if raw.FPDFText_IsHyphen(self._handle, found.start()) else "\0"

    def _word(self, text: str, first: int, last: int, key: int, space: str) -> Word:
        run, baseline = self._runs.get(key) or self._runs.setdefault(key, self._run(first))
        if run.angle:
            left, right = self._loose(first, run.angle).left, self._loose(last, run.angle).right
        else:
            self._measure(first, self._into)
            left = self._rect.left
            self._measure(last, self._into)
            right = self._rect.right
        if text == "√":  # Tables use it as a tick, and TeX hangs it from the line above.
            baseline = min(baseline, self.ink(first).turned(run.angle).bottom + _DESCENT * run.size)
        return Word(text, left, right if right > left else left, baseline, run, space, first)

    def _run(self, index: int) -> tuple[TextRun, float]:
        handle, matrix = raw.FPDFText_GetTextObject(self._handle, index), raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        size = raw.FPDFText_GetFontSize(self._handle, index)
        exact = math.degrees(math.atan2(matrix.b * size, matrix.a * size))
        square = 90 * round(exact / 90)
        # A scan's text layer leans a little with its page.
        angle = (square if abs(exact - square) < 8 else round(exact)) % 360
        size = abs(size) * math.hypot(matrix.c, matrix.d)
        if size < 2:  # a font of pictures has a scale of its own
            size = self._loose(index, angle).height
        raw.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        x, y = self._x.value, self._y.value
        run = TextRun(size, angle, self._font(handle) if handle else "", handle or None)
        return run, Box(x, y, x, y).turned(angle).bottom if angle else y

    def _loose(self, index: int, angle: int) -> Box:
        return Box(*self._characters.get_charbox(index, loose=True)).turned(angle)

    def _font(self, handle: Any) -> str:
        font = raw.FPDFTextObj_GetFont(handle)
        if (key := bytes(font)) not in self._fonts:
            name = ctypes.create_string_buffer(128)
            raw.FPDFFont_GetBaseFontName(font, name, len(name))
            self._fonts[key] = name.value.decode("latin-1")
        return self._fonts[key]


def with_accents_placed(words: list[Word], layer: TextLayer) -> list[Word]:
    changes: dict[int, str] = {}
    for word in [each for each in words if _ACCENT.search(each.text) and each.run.handle]:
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
        word.text = "".join(map(changes.get, count(word.start), word.text))
    return [word for word in words if word.text]


def _letter_under(own: Word, at: int, words: list[Word], layer: TextLayer) -> Word | None:
    x = layer.ink(own.start + at).turned(own.run.angle).middle
    level = (w for w in words if abs(w.baseline - own.baseline) < own.run.size / 2)
    letters = (letter for w in level if w.left - 1 < x < w.right for letter in layer.letters(w))
    return next((e for e in letters if e.text.isalpha() and e.left < x < e.right), None)
