"""From the placed characters of a PDF page to paragraphs, with raised digits kept raised.

Plain extraction turns a typeset 10⁹ into 109, and runs a heading into the sentence below it.
"""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from statistics import median_low

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from medmagi.core.language import JAPANESE_LETTERS
from medmagi.formats.markup import from_symbol_codes

# How PDFium writes a hyphen at the end of a line.
_LINE_HYPHEN = "\x02"
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": ""})
_JAPANESE = re.compile(f"[{JAPANESE_LETTERS}、。]")
# A hyphen at the end of a line splits a word, unless the page or these forms show a compound.
_COMPOUND = re.compile(
    r"^(?:placebo|double|single|well|self|high|low|long|short|first|second|all|half|dose|open)-"
    r"|-(?:controlled|blind|term|related|based|associated|induced|dependent|free|up|old|risk|line"
    r"|specific|adjusted|treated|positive|negative|resistant|acting|dose|year|day|week|month)$",
    re.I,
)
_RAISED = "\x01"


@dataclass(frozen=True)
class _Glyph:
    text: str
    baseline: float
    height: float
    space_before: str
    """What PDFium takes to stand before it: nothing, a space or a line break."""
    gap_before: float


def page_text(page: pdfium.PdfTextPage) -> str:
    pieces, glyphs = [], list(_glyphs(page))
    pitch = _line_pitch(glyphs)
    base, is_raised = None, False
    for glyph in glyphs:
        was_raised, is_raised = is_raised, base is not None and _is_raised(glyph, base)
        if is_raised:
            pieces.append(("" if was_raised else _RAISED) + glyph.text)
            continue
        joint = _joint(base, glyph, pitch) if base else ""
        pieces.append(_RAISED * was_raised + joint + glyph.text)
        base = glyph
    text = re.sub(f"(.?){_RAISED}([^{_RAISED}]*){_RAISED}?", _with_caret, "".join(pieces))
    text = _unhyphenated(from_symbol_codes(text).translate(_LIGATURES))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _glyphs(page: pdfium.PdfTextPage) -> Iterator[_Glyph]:
    raw, handle = pdfium.raw, page.raw
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    space, right = "", 0.0
    for index in range(page.count_chars()):
        text = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if text.isspace():
            space += text
            continue
        if text in "\x02\ufffe" and raw.FPDFText_IsHyphen(handle, index):
            text = _LINE_HYPHEN
        elif text < " ":
            text = "\ufffd"
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        yield _Glyph(text, y.value, box.top - box.bottom, space, box.left - right)
        space, right = "", box.right


def _line_pitch(glyphs: list[_Glyph]) -> float:
    """How far apart the lines of a paragraph are on this page."""
    steps = ((a.baseline - b.baseline, b.height) for a, b in pairwise(glyphs))
    return median_low([drop for drop, height in steps if drop > 0.8 * height] or [inf])


def _is_raised(glyph: _Glyph, base: _Glyph) -> bool:
    lift = glyph.baseline - base.baseline
    return (
        glyph.text in "0123456789-−–+,."
        and 0.15 * base.height < lift < 0.65 * base.height
        and glyph.height < 1.05 * base.height
        # A number in the next cell of a table may stand higher too, but it stands apart.
        and -0.3 * base.height < glyph.gap_before < 0.15 * base.height
    )


def _joint(last: _Glyph, glyph: _Glyph, pitch: float) -> str:
    """What stands between two characters: nothing, a space, a new line or a new paragraph."""
    drop, height = last.baseline - glyph.baseline, max(last.height, glyph.height)
    if "\n" in glyph.space_before and abs(drop) < 0.6 * height:
        # PDFium takes the step to or from a raised character for a new line.
        return " " if abs(glyph.gap_before) > 0.12 * height else ""
    if "\n" not in glyph.space_before:
        return " " if glyph.space_before else ""
    changes_size = last.height - glyph.height > 0.12 * height and drop > 0.9 * height
    runs_on = glyph.text.islower() and drop < 3 * height
    if (drop > min(1.4 * pitch, 2.5 * height) or changes_size) and not runs_on:
        return "\n\n"
    if last.text in "-–/" and not last.space_before and glyph.text.isalnum():
        return ""
    is_japanese = _JAPANESE.match(last.text) and _JAPANESE.match(glyph.text)
    return "" if is_japanese and last.text != "。" else "\n"


def _with_caret(raised: re.Match[str]) -> str:
    """After a full stop or a comma, raised digits point to the reference list."""
    before, digits = raised.groups()
    return before if before in ".,;:。、" else f"{before}^{re.sub('[−–]', '-', digits)}"


def _unhyphenated(text: str) -> str:
    def joined(word: re.Match[str]) -> str:
        first, second = word.groups()
        is_compound = (
            not second[:1].islower()
            or first.isupper()
            or f"{first}-{second}" in text
            or (first + second not in text and bool(_COMPOUND.search(f"{first}-{second}")))
        )
        return f"{first}{'-' * is_compound}{second}"

    return re.sub(rf"\b(\w*){_LINE_HYPHEN}\s*(\w*)", joined, text).replace(_LINE_HYPHEN, "-")
