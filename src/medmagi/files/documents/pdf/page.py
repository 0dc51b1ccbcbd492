"""One page, from its text layer or its picture to paragraphs and tables."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Literal

import pypdfium2 as pdfium

from medmagi.files.documents.doubts import can_read_pictures
from medmagi.files.documents.pdf import ocr
from medmagi.files.documents.pdf.drawing import Drawing, Rulings, drawing_of
from medmagi.files.documents.pdf.forms import annotate, drawn_boxes, with_texts
from medmagi.files.documents.pdf.glyphs import Glyphs
from medmagi.files.documents.pdf.lines import (
    around,
    lines_of,
    pieces_of,
    split_where,
    without_asides,
)
from medmagi.files.documents.pdf.paragraphs import finished, line_pitch, paragraphs, text_of
from medmagi.files.documents.pdf.regions import blocks_of
from medmagi.files.documents.pdf.rendering import Picture
from medmagi.files.documents.pdf.tables import Region
from medmagi.files.documents.pdf.visible import shown
from medmagi.files.documents.pdf.words import Box, TextLayer, Word, with_accents_placed
from medmagi.text.gaps import PICTURE, PICTURED_TABLE, UNKNOWN

# A scanner stamps a page number or a date on its picture of the page, and a library its name.
_STAMP_CHARS, _MARGIN = 100, 0.12
_LEAST_INK = 0.0001
_LARGEST_SIGN, _FEWEST_WORDS = 14, 6
_NAMES_A_TABLE = re.compile(r"(?:^|[.。] )(?:Table|TABLE|表) ?\d")


@dataclass
class PageText:
    blocks: list[str | Region] = field(default_factory=list)
    source: Literal["text", "picture", "unread"] = "text"
    title: str = ""
    """Its largest words, if they stand well out."""
    title_size: float = 0

    @property
    def text(self) -> str:
        return finished("\n\n".join(map(str, self.blocks)))

    @property
    def last_table(self) -> Region | None:
        return next((block for block in reversed(self.blocks) if isinstance(block, Region)), None)


def read_page(page: pdfium.PdfPage, glyphs: Glyphs, before: Region | None) -> PageText:
    """`before` is the last table of the page before."""
    with closing(page), closing(page.get_textpage()) as characters:
        layer, drawing = TextLayer(characters), drawing_of(page)
        added = annotate(page, drawing)
        words = shown(layer.words(), page, layer, drawing)
        is_mended = glyphs.mend(words, layer, partial(ocr.character, page))
        if is_mended and _is_readable(words, drawing, Box(*page.get_bbox())):
            words = with_accents_placed(words, layer)
            added += drawn_boxes(page, drawing, words, [box for _, box in added])
            added += [(UNKNOWN, box) for box in _drawn_signs(words, drawing)]
            blocks = _blocks(with_texts(words, added), drawing.rules, before)
            # After the last whole sentence, so that a mark splits none.
            ends = [n for n, each in enumerate(blocks, 1) if str(each).endswith((".", "。"))]
            at = max(ends, default=len(blocks))
            blocks[at:at] = sorted({*_unread_pictures(words, drawing)})
            return PageText(blocks, "text", *_title(words))
        if can_read_pictures() and (words := ocr.page_words(page)):
            return PageText(_blocks(words, [], before), "picture")
        # The back of a scanned sheet is blank but for specks.
        is_blank = (Picture(page, 1).pixels < 200).mean() < _LEAST_INK
        return PageText(source="text" if is_blank else "unread")


def _drawn_signs(words: list[Word], drawing: Drawing) -> Iterator[Box]:
    """Small shapes and pictures between a word and a figure, as older journals drew ≥ and ±."""
    small = [c.box for c in drawing.covers if max(c.box.width, c.box.height) < _LARGEST_SIGN]
    for a, b in pairwise(words if small else ()):
        is_spaced = a.baseline == b.baseline and 0.4 < (b.left - a.right) / (b.run.size or 1) < 2
        if is_spaced and (a.text[-1:].isdigit() or b.text[:1].isdigit()) and not b.run.angle:
            room = b.box._replace(left=a.right, right=b.left)
            yield from [room] * any(room.holds_middle_of(s) and s.width < room.width for s in small)


def _unread_pictures(words: list[Word], drawing: Drawing) -> Iterator[str]:
    """A mark for each picture or cluster of shapes that could hold a table, and has no text."""
    shapes = sorted(drawing.pictures + drawing.curves, key=lambda box: -box.top)
    clusters = map(around, split_where(shapes, lambda a, b: a.bottom - b.top > 20))
    large = (box for box in {*drawing.pictures, *clusters} if box.width > 100 and box.height > 30)
    for left, low, right, high in large:
        level = (word for word in words if low - 45 < word.baseline < high + 45)
        near = [word for word in level if left - 60 < word.left < right]
        if sum(low < w.baseline < high and left < w.right for w in near) < _FEWEST_WORDS:
            caption = " ".join(word.text for word in near)
            yield PICTURED_TABLE if _NAMES_A_TABLE.search(caption) else PICTURE


def _title(words: list[Word]) -> tuple[str, float]:
    sizes = [word.run.size for word in words if not word.run.angle and len(word.text) > 1]
    if not sizes or (largest := max(sizes)) < 1.25 * median(sizes):
        return "", 0
    own = [word for word in words if not word.run.angle and word.run.size > 0.97 * largest]
    lines = lines_of(pieces_of(own, []))
    if any(a[0].baseline - b[0].baseline > 1.5 * largest for a, b in pairwise(lines)):
        return "", 0  # several headings of one rank
    return finished(text_of([piece for line in lines for piece in line])), largest


def _is_readable(words: list[Word], drawing: Drawing, frame: Box) -> bool:
    """False for a page that shows something which its text layer does not give."""
    if not words:
        return drawing.objects == len(drawing.texts) + len(drawing.rules)
    text = " ".join(word.text for word in words)
    if text.count(UNKNOWN) > len(text) / 5:
        return False
    if sum(box.width * box.height for box in drawing.pictures) < 0.7 * frame.width * frame.height:
        return True
    across, up = _MARGIN * frame.width, _MARGIN * frame.height
    body = Box(frame.left + across, frame.bottom + up, frame.right - across, frame.top - up)
    inside = " ".join(word.text for word in words if body.holds_middle_of(word.on_page))
    return len(inside) >= _STAMP_CHARS or inside.endswith((".", "。"))


def _blocks(words: list[Word], ruled: list[Box], before: Region | None) -> list[str | Region]:
    """Text that runs another way, such as a turned table, comes after the rest."""
    by_angle = defaultdict(list)
    for word in words:
        # Slanted text is a watermark, or the labels of a chart.
        if not word.run.angle % 90 and word.text:
            by_angle[word.run.angle].append(word)
    blocks: list[str | Region] = []
    for angle, own in sorted(by_angle.items(), key=lambda pair: -len(pair[1])):
        rules = Rulings([rule.turned(angle) for rule in ruled])
        pieces = pieces_of(without_asides(own), rules.walls)
        blocks += paragraphs(blocks_of(pieces, rules, before), line_pitch(pieces))
    blocks = [each for each in blocks if str(each).strip(f"{UNKNOWN} \n")]
    for place, block in enumerate(blocks, 1):
        if isinstance(block, Region):
            block.add_notes(list(map(str, blocks[place:])))
    return blocks
