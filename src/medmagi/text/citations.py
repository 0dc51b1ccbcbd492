"""Splitting a model's draft into sentences and the numbers that each one cites."""

import re
from bisect import bisect_right
from collections.abc import Mapping

from medmagi.results import Sentence
from medmagi.text.sentences import split_sentences

_ITEM = r"(?:(?:sources?|refs?\.?|資料) ?)?\d{1,3}(?: ?[-–] ?\d{1,3})?"
_ITEMS = rf"{_ITEM}(?: ?[,;、，] ?{_ITEM}){{0,30}}"
_LIMIT = "limit|限界"
_MARKER = re.compile(
    rf"[ \t]?[\[［【]\^? ?({_ITEMS}|{_LIMIT})(?:†[\w -]{{0,40}})? ?[\]］】]"
    # In round brackets a number cites only at the end of a sentence: "(1) this, (2) that".
    rf"|[ \t]?(?<![\d%] )(?<!\d)[(（]({_ITEMS})[)）]"
    rf"(?=(?:[(（]\d{{1,3}}[)）]){{0,9}}(?:[.。](?!\d)|\s*$))"
    rf"|(?:(?<=。)|(?<=\.) ?)[(（]({_ITEMS})[)）](?!\s?(?-i:[a-z]))",
    re.I | re.M,
)
_LINK = r"\[([^\[\]\n]{1,300})\]\(https?://(?:[^\s()]|\([^\s()]{0,50}\)){1,2000}\)"
# A label that only names its source: a site, a number, or an author and year.
_CITING_LINK = (
    r"\[(?:[\w.-]{1,60}\.[a-z]{2,9}|\d{1,3}|[A-Z][\w'’-]{1,30}(?: et al\.?)?,? (?:19|20)\d\d)\]"
    r"\(https?://(?:[^\s()]|\([^\s()]{0,50}\)){1,2000}\)"
)
_LINKS_IN_BRACKETS = rf" ?[(（](?:{_CITING_LINK}[,;]? ?){{1,9}}[)）]"
_NUMBERED_LINK = r"\[(\d{1,2})\]\(https?://[^\s()]{1,2000}\)(?=\s*(?:[.。\[]|$))"
REFERENCE_LIST = re.compile(
    r"^[#* ]{0,8}(?:references?|sources?|citations?|参考文献|出典|文献)[*:： ]{0,8}$", re.I | re.M
)
_WIDEST_RANGE = 20


def cited_sentences(draft: str) -> list[Sentence]:
    """A marker belongs to the sentence it is in or, after the full stop, to the one before."""
    # Code builds the reference list, so a model's own is dropped.
    prose = without_links(REFERENCE_LIST.split(draft)[0]).replace("**", "").replace("\n", "\n\n")
    pieces = _split_at_markers(prose)
    text = "".join(pieces[::2])
    spans = [span for span in split_sentences(text) if not span.is_heading]
    starts = [span.start for span in spans]
    citations: list[list[int]] = [[] for _ in spans]
    limits = set()
    position = 0
    for before, marker in zip(pieces[:-1:2], pieces[1::2], strict=True) if spans else ():
        position += len(before)
        opens_line = text[position - 1 : position] in ("", "\n")
        owner = bisect_right(starts, position + 1 if opens_line else position - 1) - 1
        citations[max(owner, 0)] += _numbers(marker)
        if not _numbers(marker):
            limits.add(max(owner, 0))
    return [
        Sentence(
            text=span.with_label,
            citations=list(dict.fromkeys(citations[place])),
            kind="limit" if place in limits else "finding",
        )
        for place, span in enumerate(spans)
    ]


def renumbered(sentence: Sentence, numbers: Mapping[int, int]) -> Sentence:
    """`numbers` maps each reference's old number to its new one."""
    more = [
        p.model_copy(update={"reference": numbers[p.reference]}) for p in sentence.more_passages
    ]
    update = {
        "citations": [numbers[number] for number in sentence.citations],
        "passage_in": numbers.get(sentence.passage_in or 0),
        "more_passages": more,
    }
    return sentence.model_copy(update=update)


def with_numbers(text: str, numbers: Mapping[int, int]) -> str:
    """With each marker renumbered. One that `numbers` lacks becomes [0], which cites nothing."""
    pieces = _split_at_markers(text)
    for place in range(1, len(pieces), 2):
        pieces[place] = " " + "".join(f"[{numbers.get(n, 0)}]" for n in _numbers(pieces[place]))
    return "".join(pieces)


def without_links(text: str) -> str:
    """A link's label is part of the sentence, unless all that it does is name a source."""
    text = re.sub(_LINKS_IN_BRACKETS, "", text)
    return re.sub(_LINK, r"\1", re.sub(_NUMBERED_LINK, r"[\1]", text, flags=re.M))


def without_markers(text: str) -> str:
    return "".join(_split_at_markers(text)[::2])


def _split_at_markers(text: str) -> list[str]:
    """Text and markers in turn."""
    pieces, position = [], 0
    for marker in _MARKER.finditer(text):
        if not _is_a_spread(marker):
            pieces += [text[position : marker.start()], marker[marker.lastindex or 0]]
            position = marker.end()
    return [*pieces, text[position:]]


def _is_a_spread(marker: re.Match[str]) -> bool:
    """In "median 4 days [2-7]", the brackets hold a range around the figure, and cite nothing."""
    ends = re.fullmatch(r"(\d+) ?[-–,] ?(\d+)", marker[marker.lastindex or 0])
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
