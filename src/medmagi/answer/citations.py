"""Splitting a model's draft into sentences and the numbers that each one cites."""

import re
from bisect import bisect_right

from medmagi.results import Sentence
from medmagi.sentences import split_sentences

_ITEM = r"(?:(?:sources?|refs?\.?|資料) ?)?\d{1,3}(?: ?[-–] ?\d{1,3})?"
_MARKER = re.compile(
    rf"[ \t]?[\[［【]\^? ?({_ITEM}(?: ?[,;、，] ?{_ITEM}){{0,30}})"
    r"(?:†[\w -]{0,40})? ?[\]］】]",
    re.I,
)
REFERENCE_LIST = re.compile(
    r"^[#* ]{0,8}(?:references?|sources?|citations?|参考文献|出典|文献)[*:： ]{0,8}$", re.I | re.M
)
_WIDEST_RANGE = 20


def cited_sentences(draft: str) -> list[Sentence]:
    """A marker belongs to the sentence it is in or, after the full stop, to the one before."""
    # Code builds the reference list, so a model's own is dropped.
    prose = REFERENCE_LIST.split(draft)[0].replace("**", "").replace("\n", "\n\n")
    pieces = _split_at_markers(prose)
    text = "".join(pieces[::2])
    spans = [span for span in split_sentences(text) if not span.is_heading]
    starts = [span.start for span in spans]
    citations: list[list[int]] = [[] for _ in spans]
    position = 0
    for before, marker in zip(pieces[:-1:2], pieces[1::2], strict=True) if spans else ():
        position += len(before)
        opens_line = text[position - 1 : position] in ("", "\n")
        owner = bisect_right(starts, position + 1 if opens_line else position - 1) - 1
        citations[max(owner, 0)] += _numbers(marker)
    return [
        Sentence(text=span.with_label, citations=list(dict.fromkeys(numbers)))
        for span, numbers in zip(spans, citations, strict=True)
    ]


def without_markers(text: str) -> str:
    return "".join(_split_at_markers(text)[::2])


def _split_at_markers(text: str) -> list[str]:
    """Text and markers in turn."""
    pieces, position = [], 0
    for marker in _MARKER.finditer(text):
        if not _is_a_spread(marker):
            pieces += [text[position : marker.start()], marker[1]]
            position = marker.end()
    return [*pieces, text[position:]]


def _is_a_spread(marker: re.Match[str]) -> bool:
    """In "median 4 days [2-7]", the brackets hold a range around the figure, and cite nothing."""
    ends = re.fullmatch(r"(\d+) ?[-–,] ?(\d+)", marker[1])
    before = marker.string[max(0, marker.start() - 30) : marker.start()]
    figure = re.search(r"(\d+(?:\.\d+)?)(?: ?[a-z%]{1,7})?$", before)
    if not (ends and figure):
        return False
    low, high = int(ends[1]), int(ends[2])
    return high - low > 1 and low <= float(figure[1]) <= high


def _numbers(marker: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", marker):
        low, high = int(first), int(last or first)
        numbers += range(low, high + 1) if 0 <= high - low <= _WIDEST_RANGE else (low, high)
    return numbers
