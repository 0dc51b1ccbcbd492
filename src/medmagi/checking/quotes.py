"""Finds quotations in the cited texts, and cuts those texts into parts of a size to read."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, groupby, pairwise

from medmagi.models import estimate_tokens
from medmagi.results import Passage, Reference
from medmagi.text.citations import without_markers
from medmagi.text.headings import Outline
from medmagi.text.sentences import Span, comparable, is_part_of_a_paper, plain, split_sentences
from medmagi.text.terms import tokens

# Only for when no model reads the context. Seats are shown it, and need no list.
_DISOWNS = re.compile(
    r"\b(?:myths?|misconceptions?|false claims?|common (?:errors?|mistakes?)|superseded|outdated)\b"
    r"|^(?:do not|don['’]ts?|never|avoid)\W*$|^th(?:is|at) is (?:a myth|false|wrong|not true)"
    r"|誤解|迷信|誤り",
    re.I,
)
# Full stops and quotation marks that are neither: ０．５, "> 5 mg", "5 mg. per kg".
_NO_BREAK = re.compile(
    r"(?<=[\d０-９])．(?=[\d０-９])|>(?=[ \t]+\d)|(?<=g)\.(?=/| [Pp]er (?:k|sq|m\b|m2|day|dose))"
)
_LEFT_OUT = re.compile(r"\[?(?:\.\.\.|…)\]?|\n|[:›] ")
_GAP = "\n\n[…]\n\n"
_LAYOUT = dict.fromkeys(map(ord, "|│#*_`\"'-•・「」【】"))
_FULL_STOPS = tuple(".!。！．|")
# A few words prove nothing: "reduces stroke" is also in "no evidence that it reduces stroke".
_FEWEST_TOKENS = 7
_LONGEST_HEADING = 120
_LONGEST_ABSTRACT, _LONGEST_PAPER = 20_000, 200_000

# An abstract is one part.
_PART_CHARS = 4000
_PARTS_READ = 8
SHOWN_WHOLE = 6000
"""Of a longer text, the steps after the reader see what it quoted."""
_LONGEST_NEIGHBOUR = 600


def split(text: str) -> list[Span]:
    masked = _NO_BREAK.sub(lambda mark: "＞" if mark[0] == ">" else "·", text)
    spans = split_sentences(masked)
    return spans if masked == text else [replace(s, text=text[s.start : s.end]) for s in spans]


def disowns(heading: str) -> bool:
    """Whether what stands under it is what the source does not hold."""
    return _DISOWNS.search(heading) is not None


class SourceText:
    """A text as sentences. A table's row and a list's item are one each."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = [span for span in split(text) if not span.is_heading]
        self.outline = Outline(text)
        # Japanese has four times as many tokens for its length.
        self.part_chars = _PART_CHARS * min(1, len(text) / (4 * estimate_tokens(text) + 1))

    def place_at(self, offset: int) -> int:
        return max(0, bisect_right(self.spans, offset, key=lambda span: span.start) - 1)

    def headings_over(self, span: Span) -> list[str]:
        """Those that bear on its meaning, outermost first: headings, a label such as "ADULTS:",
        the line that leads into its list, and its table's columns."""
        trail = self.outline.over(span.start)
        is_a_label = span.section_narrows and span.section not in (h.text.lower() for h in trail)
        telling = (h.text for h in trail if h != self.outline.title or disowns(h.text))
        texts = [text for text in telling if not is_part_of_a_paper(text)]
        texts += [span.section.upper()] * is_a_label
        return [*texts, *filter(None, [self._leads.get(span.start), span.columns])]

    def disowned_by(self, span: Span) -> str | None:
        place = self.place_at(span.start)
        following = [each.text for each in self.spans[place + 1 : place + 2] if len(each.text) < 40]
        return next(filter(disowns, [*self.headings_over(span), *following]), None)

    def locate(self, quotation: str, seen: Collection[Span] | None) -> tuple[int, int] | None:
        """The whole sentences that hold this unbroken quotation, however it was laid out."""
        ends, whole = self._squashed
        wanted = _squashed(quotation).rstrip(".。")
        is_short = estimate_tokens(quotation.strip()) < _FEWEST_TOKENS
        at = -1
        while any(map(str.isalnum, wanted)) and (at := whole.find(wanted, at + 1)) >= 0:
            first, last = (bisect_right(ends, n) for n in (at, at + len(wanted) - 1))
            spans = self.spans[first : last + 1]
            sentence = _squashed(spans[-1].text)
            is_only_a_heading = at + len(wanted) <= ends[last] - len(sentence)
            is_enough = not is_short or sentence.rstrip(".。") in wanted
            was_seen = seen is None or all(span in seen for span in spans)
            if was_seen and is_enough and not is_only_a_heading and _states_something(spans):
                return spans[0].start, spans[-1].end
        return None

    def holds(self, text: str) -> bool:
        return _squashed(text).rstrip(".。:") in self._squashed[1]

    def verbatim(self, wanted: list[Span], *, is_snippet: bool) -> list[Span] | None:
        """Where the text has these very sentences, in a row and as statements of its own."""
        forms = [comparable(span.text) for span in wanted] or [""]
        runs = (self.spans[n : n + len(forms)] for n in self._places.get(forms[0], ()))
        found = [
            run
            for run in runs
            if [comparable(span.text) for span in run] == forms
            and _states_something(run)
            and all(self._asserts(*pair, is_snippet) for pair in zip(wanted, run, strict=True))
        ]
        return min(found, key=lambda run: bool(self.disowned_by(run[0])), default=None)

    def _asserts(self, ours: Span, span: Span, is_snippet: bool) -> bool:
        if span.is_laid_out:  # Only a seat that saw the layout can tell what it says.
            return False
        if ours.with_label != ours.text and ours.label.lower() != span.section:
            return False
        if is_snippet and span.start == 0 and span.text.split()[0].islower():
            return False
        # With no full stop it may be a note or a list's item, but also a title or a cut snippet.
        if _is_stopped(span):
            return True
        if span is self.spans[-1]:
            return not is_snippet
        following = self.spans[self.place_at(span.start) + 1]
        heads_prose = len(span.text) <= _LONGEST_HEADING and _is_stopped(following)
        return self._is_listed(span) or not heads_prose

    def _is_listed(self, span: Span) -> bool:
        return bool(self.text[max(0, span.start - 8) : span.start].rpartition("\n")[2].strip())

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, span in enumerate(self.spans):
            places.setdefault(comparable(span.text), []).append(place)
        return places

    @cached_property
    def _leads(self) -> dict[int, str]:
        """By the start of each item of a list, the line that ends in a colon above it."""
        leads, lead = {}, None
        for last, span in pairwise(self.spans):
            gap = self.text[last.end : span.start]
            if "#" in gap or (gap.count("\n") > 1 and not self._is_listed(span)):
                lead = None
            elif "\n" in gap and last.text.endswith((":", "：")):
                lead = last.text[-_LONGEST_HEADING:]
            if lead:
                leads[span.start] = lead
        return leads

    @cached_property
    def _squashed(self) -> tuple[list[int], str]:
        """The text without its layout, and where each sentence ends in that."""
        ends = [0, *(span.end for span in self.spans)]
        pieces = [_squashed(self.text[start:end]) for start, end in pairwise(ends)]
        return list(accumulate(map(len, pieces))), "".join(pieces)


def source_text(text: str) -> SourceText:
    """Abstracts and papers come round again, and are kept. A book would stay in memory."""
    if len(text) > _LONGEST_PAPER:
        return SourceText(text)
    return _abstracts(text) if len(text) <= _LONGEST_ABSTRACT else _papers(text)


_abstracts, _papers = lru_cache(maxsize=256)(SourceText), lru_cache(maxsize=16)(SourceText)


def passage_of(reference: Reference, start: int, end: int) -> Passage:
    return Passage(text=reference.text[start:end], reference=reference.number, start=start, end=end)


def passages_quoted(
    quotation: str, sources: dict[int, SourceText], shown: Sequence["Part"] | None = None
) -> list[Passage]:
    """A model's quotation, as one passage or several. One invented part voids them all.

    If it was `shown` only parts, it can have quoted only those.
    """

    def found(text: str) -> Iterator[Passage]:
        for number, source in sources.items():
            own = (part for part in shown or () if part.reference.number == number)
            seen = None if shown is None else {s for p in own for s in (*p.spans, *p.beside)}
            if at := source.locate(text, seen) or source.locate(without_markers(text), seen):
                yield Passage(
                    text=source.text[slice(*at)], reference=number, start=at[0], end=at[1]
                )

    if whole := next(found(quotation), None):
        return [whole]
    parts = [span.text for piece in _LEFT_OUT.split(quotation) for span in split(piece)]
    located = [next(found(part), None) for part in parts]
    # What is in the source but is no statement, such as a heading, came along for its context.
    rest = (part for part, passage in zip(parts, located, strict=True) if not passage)
    is_true = all(any(s.holds(without_markers(part)) for s in sources.values()) for part in rest)
    return list(dict.fromkeys(filter(None, located))) if is_true else []


def _squashed(text: str) -> str:
    return "".join(plain(text).translate(_LAYOUT).casefold().split())


def _is_stopped(span: Span) -> bool:
    return span.text.rstrip("\"”'’」)[]0123456789, –-").endswith(_FULL_STOPS)


def _states_something(spans: list[Span]) -> bool:
    """A question alone states nothing, and a clipped sentence may have lost its "not"."""
    return all(span.is_whole for span in spans) and not all(span.is_question for span in spans)


@dataclass(frozen=True, eq=False)
class Part:
    reference: Reference
    spans: list[Span]
    text: str
    """Under its headings, and with the sentence on either side."""
    whole: SourceText
    remark: str = ""
    beside: Sequence[Span] = ()
    """In its text too, for their context."""

    def holds(self, passage: Passage) -> bool:
        is_inside = any(span.start <= passage.start < span.end for span in self.spans)
        return passage.reference == self.reference.number and is_inside


@dataclass(frozen=True)
class Noted:
    """What the reading of a reference leaves to the steps after it."""

    passages: Sequence[Passage] = ()
    """Of a long text, all that they are shown, with headings and neighbours."""
    remark: str = ""
    """How much was read, what it lacks, and what code worked out from it."""


class Cited:
    def __init__(
        self, references: Sequence[Reference], noted: Mapping[int, Noted] | None = None
    ) -> None:
        self._noted = {r.number: (noted or {}).get(r.number, Noted()) for r in references}
        self.references = {reference.number: reference for reference in references}
        self.texts = {r.number: source_text(r.text) for r in references}
        self.was_excerpted = False
        """Whether some sentence cited more text than is read for one sentence."""

    def verbatim(self, text: str, numbers: Sequence[int]) -> Passage | None:
        wanted = split(text)
        for reference in map(self.references.__getitem__, numbers):
            is_snippet = reference.design == "web page"
            if run := self.texts[reference.number].verbatim(wanted, is_snippet=is_snippet):
                return passage_of(reference, run[0].start, run[-1].end)
        return None

    def heading_over(self, number: int, offset: int) -> str | None:
        source = self.texts[number]
        return " › ".join(source.headings_over(source.spans[source.place_at(offset)])) or None

    def shown(self, number: int, question: str) -> str:
        """The text of a reference that those who write and vote are given."""
        text = self.references[number].text
        if not self._noted[number].passages and len(text) <= _PARTS_READ * _PART_CHARS:
            return text
        parts = sorted(self.parts_for(question, [number], None), key=lambda p: p.spans[0].start)
        return _GAP.join(part.text for part in parts)

    def parts_for(self, text: str, numbers: Sequence[int], copied: Passage | None) -> list[Part]:
        """The cited text or, where that is long, the parts that share most with the sentence."""
        parts = [part for number in numbers for part in self._parts[number]]
        if copied and not any(part.holds(copied) for part in parts):
            parts += self._parts_of(copied.reference, [copied])
        scores: Counter[Part] = Counter()
        if is_long := sum(len(part.text) for part in parts) > _PARTS_READ * _PART_CHARS:
            self.was_excerpted = self.was_excerpted or not copied
            for holders in filter(None, map(self._holders.get, set(tokens(text)))):
                rarity = round(100 * math.log(1 + 1e4 / len(holders)))
                scores.update(dict.fromkeys(holders, rarity))
        parts.sort(key=lambda part: (not (copied and part.holds(copied)), -scores[part]))
        return parts[:_PARTS_READ] if is_long else parts

    @cached_property
    def _parts(self) -> dict[int, list[Part]]:
        return {n: self._parts_of(n, noted.passages) for n, noted in self._noted.items()}

    def _parts_of(self, number: int, quoted: Sequence[Passage]) -> list[Part]:
        reference, text = self.references[number], self.texts[number]
        parts = _around(reference, text, quoted) or _cut(reference, text)
        return [replace(part, remark=self._noted[number].remark) for part in parts]

    @cached_property
    def _holders(self) -> dict[str, list[Part]]:
        holders: dict[str, list[Part]] = {}
        for part in (part for parts in self._parts.values() for part in parts):
            for token in set(tokens(f"{part.reference.title} {part.text}")):
                holders.setdefault(token, []).append(part)
        return holders


def _cut(reference: Reference, whole: SourceText) -> Iterator[Part]:
    for own in _in_runs(whole, whole.spans):
        first, last = (whole.place_at(span.start) for span in (own[0], own[-1]))
        before, after = whole.spans[max(0, first - 1)], whole.spans[first : last + 2][-1]
        text = _under_headings(whole, before, after) if first else whole.text[: after.end]
        yield Part(reference, own, text, whole, beside=(before, after))


def _in_runs(whole: SourceText, spans: list[Span]) -> Iterator[list[Span]]:
    """Each of a part's size."""
    first = 0
    for place in range(1, len(spans) + 1):
        if place == len(spans) or spans[place].end - spans[first].start > whole.part_chars:
            yield spans[first:place]
            first = place


def _around(reference: Reference, whole: SourceText, quoted: Sequence[Passage]) -> list[Part]:
    """These passages with their neighbours, and over a row its table's caption."""
    spans, places = whole.spans, set[int]()
    for passage in quoted:
        first, last = whole.place_at(passage.start), whole.place_at(passage.end - 1)
        top = next((n for n in range(first, -1, -1) if not spans[n].columns), -1)
        beside = (n for n in (top, first - 1, last + 1) if 0 <= n < len(spans))
        places.update(n for n in beside if len(spans[n].text) <= _LONGEST_NEIGHBOUR)
        places.update(range(first, last + 1))
    parts: list[Part] = []
    for _, run in groupby(enumerate(sorted(places)), lambda pair: pair[1] - pair[0]):
        for own in _in_runs(whole, [spans[place] for _, place in run]):
            text = _under_headings(whole, own[0], own[-1])
            if parts and len(parts[-1].text) + len(text) <= whole.part_chars:
                earlier = parts.pop()
                own, text = [*earlier.spans, *own], f"{earlier.text}{_GAP}{text}"
            parts.append(Part(reference, own, text, whole))
    return parts


def _under_headings(whole: SourceText, first: Span, last: Span) -> str:
    trail = whole.outline.over(first.start)
    lead = [each for each in whole.headings_over(first)[-1:] if each not in (h.text for h in trail)]
    return "\n\n".join([*map(str, trail), *lead, whole.text[first.start : last.end]])
