"""Detects glyphs whose Unicode mapping is wrong, such as a µ that is stored as m."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from math import inf
from statistics import median

import pypdfium2 as pdfium

from medmagi.files.documents.markup import from_symbol_codes
from medmagi.files.documents.pdf.shapes import SIGNS, Shape, distances, drawn
from medmagi.files.documents.pdf.words import TextLayer, Word
from medmagi.text.gaps import UNKNOWN

Recogniser = Callable[[list[Word], int, int], str | None]
"""Reads from the page's picture one character: in these words, this word, at this place."""

_SPELLS = re.compile(r"[^\W\d_]{4}")
# Control codes but for PDFium's hyphen, and codes for private use.
_CODES = "\0\1\3-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd"
_NO_MEANING = re.compile(f"[{_CODES}]")
# Even a font that spells honestly may have a µ that it calls m, l or u.
_IN_TEXT = re.compile(rf"[mlu{_CODES}](?:(?<![mlu])|(?<!\D.)(?=[gLlMm]|$))")
_IN_SIGNS = re.compile(f"[ -\xff{_CODES}]")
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

    def mend(self, words: list[Word], layer: TextLayer, recognise: Recogniser) -> bool:
        """A false character becomes the one that is drawn, or UNKNOWN. False if most are false."""
        fonts, suspects = defaultdict(list), {}
        for word in words:
            fonts[word.run.font].append(word)
        for font, own in fonts.items():
            if len(own) > len(words) / 4 and self._is_scrambled(font, own, layer):
                return False
            if font in self._spelling or any(_SPELLS.search(word.text) for word in own):
                self._spelling.add(font)
            is_text = font in self._spelling and not _DINGBATS.search(font)
            suspects[font] = _IN_TEXT if is_text else _IN_SIGNS
        for place, word in enumerate(words):
            if (suspect := suspects[word.run.font]).search(word.text) and word.run.handle:
                mended = partial(self._mended, words, place, layer, recognise)
                word.text = suspect.sub(mended, word.text)
        return True

    def _mended(
        self,
        words: list[Word],
        place: int,
        layer: TextLayer,
        read: Recogniser,
        found: re.Match[str],
    ) -> str:
        word, run, at = words[place], words[place].run, found.start()
        if _DINGBATS.search(run.font):
            return _BOXES.get(chr(ord(found[0]) & 0xFF), "•")
        follows_a_figure = at or (place and words[place - 1].text[-1:].isdigit())
        if found.re is _IN_TEXT and found[0].isalpha() and not follows_a_figure:
            return found[0]
        ink, size = layer.ink(word.start + at).turned(run.angle), run.size or 1
        key = run.font, found[0], round(ink.width / size, 2), round(ink.height / size, 2)
        if key not in self._judged:
            true = self._judge(word, at, layer)
            self._judged[key] = (true == UNKNOWN and read(words, place, at)) or true
        return self._judged[key]

    def _judge(self, word: Word, at: int, layer: TextLayer) -> str:
        claimed = from_symbol_codes(word.text[at])
        has_meaning = not _NO_MEANING.match(claimed)
        if _is_ligature(word, at, layer) or (shape := self._shape(word, at, layer)) is None:
            return claimed if has_meaning else UNKNOWN
        own = _distance(shape, claimed) if has_meaning else inf
        if has_meaning and (own <= _LEAD or distances(shape, claimed) == [inf]):
            return claimed
        (best, sign), (second, _), *_ = sorted(zip(distances(shape, SIGNS), SIGNS, strict=True))
        is_clear = best <= _ALIKE and own - best >= _LEAD and second - best >= _CLEAR
        if word.run.font in self._spelling and has_meaning:
            return sign if is_clear and sign == "µ" else claimed
        if is_clear and (sign not in _NARROW or own > _UNLIKE + _LEAD):
            return sign
        return UNKNOWN if own > _UNLIKE and claimed == word.text[at] else claimed

    def _shape(self, word: Word, at: int, layer: TextLayer) -> Shape | None:
        if not word.run.handle or word.run.angle % 90:
            return None
        ink = layer.ink(word.start + at)
        return drawn(self._document, word.run, layer.extent(word), ink, word.baseline)

    def _is_scrambled(self, font: str, words: list[Word], layer: TextLayer) -> bool:
        """Whether its commonest letters are not those that it draws."""
        if font not in self._scrambled:
            counts = Counter("".join(word.text for word in words[:100]))
            common = [c for c, _ in counts.most_common() if c.isalnum() and c < "Ā"][:_SAMPLED]
            # A whole run is drawn for each letter, so the shortest is taken.
            lengths = Counter(word.run for word in words)
            words = sorted(words, key=lambda word: lengths[word.run])
            hosts = {c: next(word for word in words if c in word.text) for c in common}
            shapes = {c: self._shape(word, word.text.index(c), layer) for c, word in hosts.items()}
            sample = [_distance(shape, c) for c, shape in shapes.items() if shape is not None]
            if len(sample) >= _SAMPLED / 2:
                self._scrambled[font] = median(sample) > 0.5
        return self._scrambled.get(font, False)


def _distance(shape: Shape, letter: str) -> float:
    """Small capitals are stored as lower case, and a hyphen is often a minus or a dash."""
    return min(distances(shape, letter + letter.upper()[0] + "−–" * (letter == "-")))


def _is_ligature(word: Word, at: int, layer: TextLayer) -> bool:
    beside = (n for n in (at - 1, at + 1) if 0 <= n < len(word.text))
    return any(layer.ink(word.start + n) == layer.ink(word.start + at) for n in beside)
