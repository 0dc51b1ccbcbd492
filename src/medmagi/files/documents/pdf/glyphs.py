"""Detects glyphs whose Unicode mapping is wrong, such as a µ that is stored as m."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from statistics import median

import pypdfium2 as pdfium

from medmagi.files.documents.markup import from_symbol_codes
from medmagi.files.documents.pdf.shapes import SIGNS, Shape, drawn, models_of
from medmagi.files.documents.pdf.words import LINE_HYPHEN, TextLayer, Word
from medmagi.text.gaps import UNKNOWN

Recogniser = Callable[[list[Word], int, int], str | None]
"""Reads from the page's picture one character: in these words, this word, at this place."""

_SPELLS = re.compile(r"[^\W\d_]{4}")
_NO_MEANING = re.compile(f"(?!{LINE_HYPHEN})[\0-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
# Even a font that spells honestly may have a µ that it calls m, l or u.
_UNIT = re.compile(r"(?:^|(?<=\d))[mlu](?=[gLlMm]|$)")
_DINGBATS = re.compile(r"(?i)wingdings|dingbats|webdings")
_BOXES = {**dict.fromkeys("¨opqr£", "☐"), **dict.fromkeys("þýxRST", "☒")}
# Distances between shapes: a sign's own, its lead over the claimed letter and over the next sign.
_ALIKE, _LEAD, _CLEAR = 0.3, 0.2, 0.08
_UNLIKE = 0.6
# A narrow l or J is near to these.
_NARROW = "()[]/†‡′"
_SAMPLED = 8


class Glyphs:
    """Of one document. Each glyph is judged once."""

    def __init__(self, document: pdfium.PdfDocument) -> None:
        self._document = document
        self._spelling: set[str] = set()
        self._scrambled: dict[str, bool] = {}
        self._judged: dict[tuple[str, str, float, float], str] = {}

    def are_scrambled(self, words: list[Word], layer: TextLayer) -> bool:
        """Whether much of the page is in a font whose letters are not those that it draws."""
        fonts = _by_font(words)
        for font, own in fonts.items():
            if len(own) > len(words) / 4 and font not in self._scrambled:
                distances = list(self._sample(own, layer))
                if len(distances) >= _SAMPLED / 2:
                    self._scrambled[font] = median(distances) > 0.5
        return any(self._scrambled.get(f) and len(own) > len(words) / 4 for f, own in fonts.items())

    def mend(self, words: list[Word], layer: TextLayer, recognise: Recogniser) -> None:
        """A false character becomes the one that is drawn, or UNKNOWN."""
        fonts = _by_font(words)
        self._spelling.update(f for f in fonts if any(_SPELLS.search(w.text) for w in fonts[f]))
        dingbats = {font for font in fonts if _DINGBATS.search(font)}
        for place, word in enumerate(words):
            follows_a_figure = place > 0 and words[place - 1].text[-1:].isdigit()
            if word.run.font in dingbats:
                word.text = "".join(map(_dingbat, word.text))
            elif suspects := self._suspects(word, follows_a_figure):
                letters = list(word.text)
                for at in suspects:
                    key = self._key(word, at, layer)
                    if key not in self._judged:
                        true = self._judge(word, at, layer)
                        read = true == UNKNOWN and recognise(words, place, at)
                        self._judged[key] = read or true
                    letters[at] = self._judged[key]
                word.text = "".join(letters)

    def _suspects(self, word: Word, follows_a_figure: bool) -> list[int]:
        text = word.text
        is_honest = word.run.font in self._spelling
        may_be_a_unit = follows_a_figure or not (text.isalpha() or _UNIT.search(text) is None)
        is_ordinary = text.isascii() and text.isprintable() and not may_be_a_unit
        if (is_honest and is_ordinary) or not word.run.handle:
            return []
        if not is_honest:
            is_plain = [c < "Ā" and c != LINE_HYPHEN for c in text]
            return [at for at, c in enumerate(text) if is_plain[at] or _NO_MEANING.match(c)]
        units = (m.start() for m in _UNIT.finditer(text) if m.start() or follows_a_figure)
        return [*units, *(m.start() for m in _NO_MEANING.finditer(text))]

    def _key(self, word: Word, at: int, layer: TextLayer) -> tuple[str, str, float, float]:
        ink, size = layer.ink(word.start + at).turned(word.run.angle), word.run.size or 1
        return word.run.font, word.text[at], round(ink.width / size, 2), round(ink.height / size, 2)

    def _judge(self, word: Word, at: int, layer: TextLayer) -> str:
        claimed = from_symbol_codes(word.text[at])
        has_meaning = not _NO_MEANING.match(claimed)
        if _is_ligature(word, at, layer) or not (shape := self._shape(word, at, layer)):
            return claimed if has_meaning else UNKNOWN
        if has_meaning and not models_of(claimed):
            return claimed
        own = _distance(shape, claimed) if has_meaning else float("inf")
        if own <= _LEAD:
            return claimed
        (best, sign), (second, _), *_ = sorted((shape.distance(models_of(s)), s) for s in SIGNS)
        is_clear = best <= _ALIKE and own - best >= _LEAD and second - best >= _CLEAR
        if word.run.font in self._spelling and has_meaning:
            return sign if is_clear and sign == "µ" else claimed
        if is_clear and (sign not in _NARROW or own > _UNLIKE + _LEAD):
            return sign
        return UNKNOWN if own > _UNLIKE and claimed == word.text[at] else claimed

    def _shape(self, word: Word, at: int, layer: TextLayer) -> Shape | None:
        run = word.run
        if not run.handle or run.angle % 90:
            return None
        ink = layer.ink(word.start + at)
        return drawn(self._document, run, layer.extent(word), ink, word.baseline)

    def _sample(self, words: list[Word], layer: TextLayer) -> Iterator[float]:
        counts = Counter("".join(word.text for word in words[:100]))
        common = [c for c, _ in counts.most_common() if c.isalnum() and c < "Ā"]
        # A whole run is drawn for each letter, so the shortest is taken.
        lengths = Counter(word.run for word in words)
        words = sorted(words, key=lambda word: lengths[word.run])
        for letter in common[:_SAMPLED]:
            word = next(word for word in words if letter in word.text)
            if shape := self._shape(word, word.text.index(letter), layer):
                yield _distance(shape, letter)


def _by_font(words: list[Word]) -> dict[str, list[Word]]:
    fonts = defaultdict(list)
    for word in words:
        fonts[word.run.font].append(word)
    return fonts


def _distance(shape: Shape, letter: str) -> float:
    """Small capitals are stored as lower case, and a hyphen is often a minus or a dash."""
    forms = {letter, letter.upper()[0], *("−–" if letter == "-" else "")}
    return min(shape.distance(models_of(form)) for form in forms)


def _is_ligature(word: Word, at: int, layer: TextLayer) -> bool:
    beside = (n for n in (at - 1, at + 1) if 0 <= n < len(word.text))
    return any(layer.ink(word.start + n) == layer.ink(word.start + at) for n in beside)


def _dingbat(character: str) -> str:
    code = ord(character)
    if code > 0xFF and code >> 8 != 0xF0:
        return character
    return _BOXES.get(chr(code & 0xFF), "•")
