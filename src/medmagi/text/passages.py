"""A long text as passages, each short enough to rank, to cite and to show to a model."""

from collections.abc import Iterator

from medmagi.text.sentences import split_sentences

# Enough of what follows to tell a full stop from an abbreviation.
_LOOKAHEAD = 200


def passages(text: str, size: int) -> Iterator[str]:
    """Of about `size` characters at most. A cut inside a sentence is marked on both sides."""
    start, lead = 0, ""
    while len(text) - start > size + _LOOKAHEAD:
        window = text[start : start + size + _LOOKAHEAD]
        end = _last_sentence_end(window, size)
        mark = "" if end else "…"
        end = end or _last_gap(window[:size])
        yield f"{lead}{window[:end].strip()}{mark}"
        start, lead = start + end, mark
    yield lead + text[start:].strip()


def _last_sentence_end(window: str, size: int) -> int:
    ends = (span.end for span in split_sentences(window)[:-1] if not span.is_heading)
    return max((end for end in ends if end <= size), default=0)


def _last_gap(window: str) -> int:
    gaps = (window.rfind(gap, len(window) // 2) + 1 for gap in "\n、 ")
    return next(filter(None, gaps), len(window))
