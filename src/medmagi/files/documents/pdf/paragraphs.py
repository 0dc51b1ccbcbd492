"""Joins a page's lines into paragraphs and headings."""

import re
from collections import Counter
from itertools import pairwise
from math import inf
from statistics import median_low
from typing import TypeVar

from medmagi.core.language import JAPANESE_LETTERS
from medmagi.files.documents.markup import from_symbol_codes, with_ordinary_kanji
from medmagi.files.documents.pdf.lines import CAPTION, JAPANESE, Piece, split_where
from medmagi.files.documents.pdf.words import LINE_HYPHEN
from medmagi.text.headings import LOOSE
from medmagi.text.relevance import gives_an_amount

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": ""})
# A hyphen at the end of a line splits a word, unless the page or these forms show a compound.
_COMPOUND = re.compile(
    r"^(?:placebo|double|single|well|self|high|low|long|short|first|second|all|half|dose|open)-"
    r"|-(?:controlled|blind|term|related|based|associated|induced|dependent|free|up|old|risk|line"
    r"|specific|adjusted|treated|positive|negative|resistant|acting|dose|year|day|week|month)$",
    re.I,
)
_HEADING = re.compile(rf"(?s)[A-Z\d{JAPANESE_LETTERS}].{{2,140}}(?<![.。:：,、!\d])")
_BREAKS_OFF, _SHORTEST_BROKEN = re.compile(f"[\\w,{LINE_HYPHEN}-]"), 25

Block = TypeVar("Block")


def paragraphs(blocks: list[list[Piece] | Block], pitch: float) -> list[str | Block]:
    """A caption or a table that is stored in the middle of a sentence goes after its paragraph."""
    units: list[list[Piece] | Block] = []
    broken: dict[tuple[str, int], list[Piece]] = {}
    for block in blocks:
        if not isinstance(block, list):
            units.append(block)
            continue
        for lines in split_where(block, lambda a, b: _opens_a_paragraph(a, b, pitch)):
            earlier = broken.pop(_type_of(lines[0]), None)
            if earlier and earlier is not units[-1] and lines[0].text[:1].islower():
                earlier += lines
                lines = earlier
            else:
                units.append(lines)
            if len(lines[-1].text) > _SHORTEST_BROKEN and _BREAKS_OFF.match(lines[-1].text[-1]):
                broken[_type_of(lines[-1])] = lines
    return _with_headings(units)


def _with_headings(units: list[list[Piece] | Block]) -> list[str | Block]:
    """A heading is a few words in a type of their own, over the page's main text."""
    chars: Counter[tuple[str, int]] = Counter()
    for piece in (piece for unit in units if isinstance(unit, list) for piece in unit):
        chars[_type_of(piece)] += len(piece.text)
    body = max(chars, key=chars.__getitem__, default=("", 0))
    blocks: list[str | Block] = []
    is_over_text = False
    for unit in reversed(units):
        if not isinstance(unit, list):
            blocks.append(unit)
            is_over_text = False
            continue
        text, (_, size) = _text(unit), _type_of(unit[0])
        stands_out = size >= body[1] and all(_type_of(line) != body for line in unit)
        if is_over_text and stands_out and _HEADING.fullmatch(text) and not gives_an_amount(text):
            headings = map(text_of, split_where(unit, _are_two_headings))
            text = "\n\n".join(f"{'#' * LOOSE} {each}" for each in headings)
        else:
            is_over_text = _type_of(unit[0]) == body and not text[:1].islower()
        blocks.append(text)
    return blocks[::-1]


def _are_two_headings(line: Piece, below: Piece) -> bool:
    return line.baseline - below.baseline > 1.45 * line.size or below.size < 0.95 * line.size


def text_of(cell: list[Piece] | None) -> str:
    """Its lines on one line."""
    return _text(cell).replace("\n", " ") if cell else ""


def line_pitch(pieces: list[Piece]) -> float:
    """How far apart the lines of a paragraph are on this page."""
    steps = ((a.baseline - b.baseline, b.size) for a, b in pairwise(pieces))
    return median_low([drop for drop, size in steps if drop > 0.9 * size] or [inf])


def finished(text: str) -> str:
    """With ordinary characters, and whole words where lines had split them."""
    # Translating all of it would be ten times slower.
    text = re.sub("[\xad\u2e80-\u2fd5\uf000-\ufb04]+", _as_ordinary, text)
    return _unhyphenated(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _as_ordinary(found: re.Match[str]) -> str:
    return with_ordinary_kanji(from_symbol_codes(found[0]).translate(_LIGATURES))


def _type_of(piece: Piece) -> tuple[str, int]:
    return piece.font, round(2 * piece.size)


def _text(lines: list[Piece]) -> str:
    parts = [lines[0].text]
    for last, piece in pairwise(lines):
        parts += [" " if piece.follows(last) else _wrap(last.text, piece.text), piece.text]
    return "".join(parts)


def _opens_a_paragraph(last: Piece, piece: Piece, pitch: float) -> bool:
    drop, size = last.baseline - piece.baseline, max(last.size, piece.size)
    if piece.follows(last):
        return False
    if drop < -size:  # up to the next column
        has_own_font = not {w.run.font for w in piece.words} & {w.run.font for w in last.words}
        is_a_heading = has_own_font and piece.text[:1].isupper() and len(piece.words) < 8
        is_a_caption = CAPTION.match(piece.text) is not None
        return is_a_heading or is_a_caption or abs(last.size - piece.size) > 0.08 * size
    changes_size = last.size - piece.size > 0.12 * size and drop > size
    is_short = last.box.width < 0.7 * piece.box.width and last.font != piece.font
    is_a_heading = is_short and drop > size and all(w.run.font == last.font for w in last.words)
    runs_on = piece.text[:1].islower() and drop < 3.4 * size
    return (drop > min(1.4 * pitch, 2.9 * size) or changes_size or is_a_heading) and not runs_on


def _wrap(last: str, text: str) -> str:
    if last.endswith(("-", "–", "/")) and not last[-2:-1].isspace() and text[:1].isalnum():
        return ""
    is_japanese = JAPANESE.match(last[-1:]) and JAPANESE.match(text)
    return "" if is_japanese and not last.endswith("。") else "\n"


def _unhyphenated(text: str) -> str:
    def joined(word: re.Match[str]) -> str:
        first, second = word.groups()
        is_compound = (
            not second[:1].islower()
            or first.isupper()
            or len(first) == 1
            or f"{first}-{second}" in text
            or (first + second not in text and bool(_COMPOUND.search(f"{first}-{second}")))
        )
        return f"{first}{'-' * is_compound}{second}"

    if LINE_HYPHEN not in text:
        return text
    return re.sub(rf"\b(\w*+){LINE_HYPHEN}\s*(\w*)", joined, text).replace(LINE_HYPHEN, "-")
