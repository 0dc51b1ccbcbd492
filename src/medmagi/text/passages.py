"""A long text as passages, each short enough to rank, to cite and to show to a model."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from medmagi.text.gaps import LAYOUT
from medmagi.text.sentences import split_sentences

# Enough of what follows to tell a full stop from an abbreviation.
_LOOKAHEAD = 200
_LONGEST_LAYOUT = 30_000
_ROW = re.compile(r"\|.*\|")


def passages(text: str, size: int) -> Iterator[str]:
    """Of about `size` characters at most. A cut inside a sentence is marked on both sides."""
    start, lead = 0, ""
    while len(text) - start > size + _LOOKAHEAD:
        window = text[start : start + size + _LOOKAHEAD]
        end = _last_sentence_end(window, size)
        mark = "" if end else "…"
        end = end or _last_gap(window[:size])
        # Laid-out text is never cut from its headings.
        if layout := next((m for m in LAYOUT.finditer(window) if m.start() < end < m.end()), None):
            whole = LAYOUT.match(text[start + layout.start() : start + _LONGEST_LAYOUT])
            end, mark = layout.start() + len(whole[0] if whole else ""), ""
        yield f"{lead}{text[start : start + end].strip()}{mark}"
        start, lead = start + end, mark
    if (rest := text[start:].strip()) or not start:
        yield lead + rest


def _last_sentence_end(window: str, size: int) -> int:
    ends = (span.end for span in split_sentences(window)[:-1] if not span.is_heading)
    return max((end for end in ends if end <= size), default=0)


def _last_gap(window: str) -> int:
    gaps = (window.rfind(gap, len(window) // 2) + 1 for gap in "\n、 ")
    return next(filter(None, gaps), len(window))


def under_their_columns(parts: Iterable[str]) -> Iterator[str]:
    """A part that begins in the middle of a table begins with that table's headings."""
    headings = ""
    for part in parts:
        if headings and part.startswith("|"):
            part = headings + part
        lines = filter(None, reversed(part.split("\n"))) if part.endswith("|") else ()
        first, second, *_ = [*reversed([*takewhile(_ROW.fullmatch, lines)]), "", ""]
        is_a_rule = second.startswith(("| -", "|-", "|:", "| :")) and not second.strip("|-: ")
        headings = first and f"{first}\n" + f"{second}\n" * is_a_rule
        yield part
