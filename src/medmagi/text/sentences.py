"""Splitting English and Japanese text into sentences, keeping where each one lies."""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise

import sentencex

from medmagi.text.gaps import LAID_OUT, LAYOUT

# A line break ends a sentence before a list item, heading or "RESULTS:" label, and after a
# heading. Any other may be a wrapped line.
_NUMBERED = r"\d{1,2}(?:[.)]|(?:\.\d{1,2}){2,3})"
_BLOCK_START = rf"[ \t]*(?:(?:[-*•・+]|{_NUMBERED}|#{{1,6}})[ \t]|\||[A-Z][A-Z /&,()-]{{2,60}}: )"
_ROW = re.compile(r"\s*(\|.{1,1000}\|)\s*")
_HOLDS_DATA = re.compile(r"\|[^\w|]*\d|[.。] ?\||\d ?(?:[mµμ]?g|mcg|IU|units?)\b")
# Older abstracts run a label on without a space: "…is unclear.METHODS: We".
_RUN_ON_LABEL = r"\.(?=[A-Z][A-Z &]{5,40}[:/] )"
_BLOCK_BREAK = re.compile(
    rf"\n(?=[ \t]*\n|{_BLOCK_START})|^#{{1,6}}[ \t].*\n|{_RUN_ON_LABEL}"
    rf"|\n(?={LAID_OUT})|{LAYOUT.pattern}",
    re.M,
)
# These only say where in an abstract a sentence stands. "CHILDREN:" is part of what it says.
_PART_OF_AN_ABSTRACT = re.compile(
    r"background|objective|purpose|method|result|conclusion|finding|interpretation|aim|goal|design"
    r"|introduction|discussion|summary|setting|measure|目的|背景|方法|結果|考察|結論",
    re.I,
)
_LEAD = re.compile(
    rf"\s*(?:(?:[-*•+>]|{_NUMBERED}|(?P<heading>#{{1,6}}))[ \t]\s*|・)?"
    r"(?:(?P<label>[A-Z][A-Z /&,()-]{6,60}|AIMS?|GOALS?|DESIGN|METHOD|RESULT"
    r"|(?i:background|objectives?|purpose|methods?|results?|conclusions?|findings|interpretation)"
    r"|目的|背景|方法|結果|考察|結論)(?:[:：]|/ )\s*)?"
)
_SUPERSCRIPT = re.compile("[⁺⁻⁰¹²³⁴-⁹]+")
_SAME_MARKS = str.maketrans("‘’“”‐‑–—−", "''\"\"-----")
# The splitter pairs these up as quotation marks, and would join all from "p<0.05" to "age>65".
_NOT_QUOTES = str.maketrans("\n<>'‘’`", " ==____")
# It takes "30 min." and "by CT." for abbreviations, and misses every end after a "(1)" list.
_MISSED_END = re.compile(
    r"(?:\d\s?(?:mm|cm|min|mo|yr|h|hr|sec|wk|[mk]g|D)|/(?:[lLh]|min|d)|\b(?:[A-Z]{2,5}|pH)"
    r"|\b[bt]\.i\.d|[a-z]{4}(?<!approx)|[\d%)])[.?]\s+(?=[A-Z][A-Za-z ])(?![^()]{0,200}\w\w\))"
    r"|。(?=\d)"
)
# And it ends a sentence inside "three aims: a) this; b) that", and inside "S. aureus".
_FALSE_END = re.compile(r"(?:[:;,]|\b[A-Z]\.|\.\.\.|…) {1,3}(?:[a-z]\)|[a-z]{2,30}\b)")
# Guidelines date each recommendation.
_YEAR_TAG = re.compile(r"(?<=\.) \[20\d\d(?:, amended 20\d\d)?\]$")
_FRACTION = re.compile(r"(\d{0,3})([¼½¾])")
# The splitter's time grows faster than its input, so it is given bounded pieces.
_LONGEST_BLOCK = 20_000


@dataclass(frozen=True)
class Span:
    text: str
    start: int
    end: int
    section: str = ""
    """The nearest label or heading above it, in lower case."""
    is_heading: bool = False
    label: str = ""
    """What stood before a colon at its start, as written."""
    columns: str = ""
    """On a row of a table, the names in the table's first row."""

    @property
    def with_label(self) -> str:
        """The sentence, with its label if that narrows its meaning."""
        is_neutral = not self.label or _PART_OF_AN_ABSTRACT.search(self.label)
        return self.text if is_neutral else f"{self.label}: {self.text}"

    @property
    def names_columns(self) -> bool:
        return bool(self.columns) and self.columns == self.text.strip("| ")

    @property
    def section_narrows(self) -> bool:
        return bool(self.section) and not _PART_OF_AN_ABSTRACT.search(self.section)

    @property
    def is_laid_out(self) -> bool:
        return self.text.startswith(LAID_OUT)

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("\"”'」)").endswith(("?", "？"))

    @property
    def is_whole(self) -> bool:
        """False for the clipped ends of a search engine's snippet."""
        return not (self.text.endswith(("...", "…")) or self.text.startswith(("...", "…")))


def is_part_of_a_paper(heading: str) -> bool:
    """True of "Results and discussion", but not of "Results in children"."""
    words = re.split(r"\s+(?:and|&)\s+|と", heading, flags=re.I)
    return all(" " not in word and _PART_OF_AN_ABSTRACT.search(word) for word in words)


def split_sentences(text: str) -> list[Span]:
    spans: list[Span] = []
    section = ""
    for block_start, block_end in _blocks(text):
        if text.startswith(LAID_OUT, block_start):
            spans.append(Span(text[block_start:block_end], block_start, block_end, section))
            continue
        if row := _ROW.fullmatch(text, block_start, block_end):
            _add_row(spans, row, section)
            continue
        lead = _LEAD.match(text, block_start, block_end)
        assert lead
        if text[block_start:block_end].strip() in ("[…]", "---"):
            section = ""
        if lead["heading"] and (heading := text[lead.end() : block_end].rstrip()):
            section = heading.lower()
            spans.append(Span(heading, lead.end(), lead.end() + len(heading), section, True))
            continue
        for start, end in _boundaries(text, block_start, block_end):
            lead = _LEAD.match(text, start, end)
            assert lead
            section = (lead["label"] or section).lower()
            sentence = text[lead.end() : end].rstrip()
            if any(map(str.isalnum, sentence)) and not re.fullmatch(r"\d{1,2}[.)]", sentence):
                place = lead.end(), lead.end() + len(sentence)
                spans.append(Span(sentence, *place, section, label=lead["label"] or ""))
    return spans


def _add_row(spans: list[Span], row: re.Match[str], section: str) -> None:
    """A cell means little without the rest of its row, so the row is one sentence."""
    text = row[1]
    last = spans[-1] if spans and spans[-1].text.startswith("|") else None
    if not any(map(str.isalnum, text)):
        if last and "-" in text:  # the rule under a header, which may hold digits: "mg/m2"
            spans[-1] = replace(last, columns=last.text.strip("| "))
    elif last:
        spans.append(Span(text, *row.span(1), section, columns=last.columns))
    else:
        columns = "" if _HOLDS_DATA.search(text) else text.strip("| ")
        spans.append(Span(text, *row.span(1), section, columns=columns))


def _blocks(text: str) -> list[tuple[int, int]]:
    cuts = [0, *(match.end() for match in _BLOCK_BREAK.finditer(text)), len(text)]
    return [(start, end) for start, end in pairwise(cuts) if start < end]


def _boundaries(text: str, start: int, end: int) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    while start < end:
        stop = min(end, start + _LONGEST_BLOCK)
        piece = text[start:stop].translate(_NOT_QUOTES).encode(errors="replace").decode()
        bounds = sentencex.get_sentence_boundaries("en", piece)
        pairs = [(start + b["start_index"], start + b["end_index"]) for b in bounds]
        if stop < end and len(pairs) > 1:
            stop = pairs.pop()[0]
        found += pairs
        start = stop
    return _mended(text, found)


def _mended(text: str, bounds: list[tuple[int, int]]) -> list[tuple[int, int]]:
    mended: list[tuple[int, int]] = []
    for start, end in bounds:
        if mended and _continues(text, mended[-1][0], start):
            mended[-1] = mended[-1][0], end
        else:
            mended += pairwise([start, *_missed_ends(text, start, end), end])
    return mended


def _missed_ends(text: str, start: int, end: int) -> list[int]:
    """Never inside a quotation, whose sentences are not the author's own."""
    ends = [match.end() for match in _MISSED_END.finditer(text, start, end)]
    return [cut for cut in ends if sum(text.count(mark, start, cut) for mark in '"“”') % 2 == 0]


def _continues(text: str, earlier: int, start: int) -> bool:
    if start - earlier < 8 and text[earlier:start].strip() in ("...", "…"):
        return True
    around = _FALSE_END.finditer(text, max(0, start - 6), start + 32)
    return any(match.start() < start < match.end() for match in around)


def plain(text: str) -> str:
    """NFKC, except that 10⁹ becomes 10^9 rather than 109, and 1½ is 1.5 rather than 11⁄2."""
    if text.isascii():
        return text
    marked = _SUPERSCRIPT.sub(r"^\g<0>", text)
    marked = _FRACTION.sub(lambda m: f"{m[1] or 0}{str(unicodedata.numeric(m[2]))[1:]}", marked)
    return unicodedata.normalize("NFKC", marked).translate(_SAME_MARKS)


def comparable(sentence: str) -> str:
    """A form in which two copies of a sentence are equal, however they were typed or wrapped."""
    words = _YEAR_TAG.sub("", " ".join(plain(sentence).split())).strip("\"'「」 ").rstrip(".。 ")
    words = re.sub(r"(?<![\x00-\x7f]) | (?![\x00-\x7f])", "", words)
    # Only the first letter loses its case: elsewhere mM is not mm.
    return words[:1].lower() + words[1:]
