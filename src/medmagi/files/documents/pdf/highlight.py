"""Renders a page with the cited passages highlighted, and says where on it they are."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np
import png
from numpy.typing import NDArray

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.pdf.rendering import Picture, opened
from medmagi.files.documents.pdf.words import TextLayer, Word
from medmagi.files.textfile import refusing_unreadable
from medmagi.text.sentences import plain

_SCALE, _SCALE_TO_LOCATE = 2, 0.25
_MARKER = np.array([1, 0.92, 0.45])
# In characters. A shorter match is chance, and a match further off than this is another place.
_SHORTEST_MATCH, _FARTHEST = 3, 300
_WIDEST_GAP = 6


class Mark(NamedTuple):
    """In shares of the page's width and height."""

    left: float
    right: float
    top: float


def marked_page(path: Path, page: int, passages: Sequence[str]) -> bytes:
    """A PNG. Pages count from 1. A passage that the text layer lacks is left unmarked."""
    pixels, marked = _drawn(path, page, passages, _SCALE)
    pixels[marked] = pixels[marked] * _MARKER
    height, width, _ = pixels.shape
    rows = (row.tobytes() for row in pixels)
    png.Writer(width, height, greyscale=False).write_packed(file := io.BytesIO(), rows)
    return file.getvalue()


def mark_on(path: Path, page: int, passages: Sequence[str]) -> Mark | None:
    """Where `marked_page` marks them. None if it cannot."""
    _, marked = _drawn(path, page, passages, _SCALE_TO_LOCATE)
    (rows, columns), (height, width) = marked.nonzero(), marked.shape
    if not rows.size:
        return None
    return Mark(columns.min() / width, columns.max() / width, rows.min() / height)


def _drawn(
    path: Path, page: int, passages: Sequence[str], scale: float
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """The page's pixels, and which of them the passages cover."""
    with refusing_unreadable(path), opened(path) as document:
        if not 1 <= page <= len(document):
            raise InputError(say("{path} has no page {n} now. Ask again.", path=path.name, n=page))
        with closing(document[page - 1]) as shown, closing(shown.get_textpage()) as characters:
            picture, layer = Picture(shown, scale), TextLayer(characters)
            letters = [letter for word in layer.words() for letter in layer.letters(word)]
            marked = np.zeros(picture.pixels.shape[:2], bool)
            for passage in passages:
                for letter in _matching(letters, passage):
                    box = letter.box._replace(right=letter.right + letter.run.size / 4)
                    marked[picture.window(box.turned(-letter.run.angle))] = True
    return picture.pixels, marked


def _matching(letters: list[Word], passage: str) -> Iterator[Word]:
    """Loosely, as the passage may have mended signs, joined words and a table's bars."""
    printed = [(c, n) for n, each in enumerate(letters) for c in plain(each.text) if c.isalnum()]
    page, wanted = "".join(c for c, _ in printed), "".join(filter(str.isalnum, plain(passage)))
    anchor = SequenceMatcher(None, page, wanted, autojunk=False).find_longest_match()
    if anchor.size < min(len(wanted), 8):
        return
    slack = 0 if anchor.size == len(wanted) else _FARTHEST
    start = max(0, anchor.a - anchor.b - slack)
    near = page[start : anchor.a - anchor.b + len(wanted) + slack]
    done = None
    for block in SequenceMatcher(None, near, wanted, autojunk=False).get_matching_blocks():
        if block.size >= min(_SHORTEST_MATCH, len(wanted)):
            first, last = (printed[start + block.a + n][1] for n in (0, block.size - 1))
            # What lies between two matches may be the very sign that was mended.
            yield from letters[done if done and first - done <= _WIDEST_GAP else first : last + 1]
            done = last + 1
