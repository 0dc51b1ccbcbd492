"""The references that sentences cite, cut into parts of a size to read."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from medmagi.checking.quotes import SourceText, passage_of, source_text, split
from medmagi.models import estimate_tokens
from medmagi.results import Passage, Reference
from medmagi.text.sentences import Span
from medmagi.text.terms import tokens

# An abstract is one part.
_PART_CHARS = 4000
_PARTS_READ = 8


@dataclass(frozen=True, eq=False)
class Part:
    reference: Reference
    spans: list[Span]
    text: str
    """Under its headings, and with the sentence on either side."""
    whole: SourceText

    def holds(self, passage: Passage) -> bool:
        is_inside = self.spans[0].start <= passage.start < self.spans[-1].end
        return passage.reference == self.reference.number and is_inside


class Cited:
    def __init__(self, references: Sequence[Reference]) -> None:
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

    def parts_for(self, text: str, numbers: Sequence[int], copied: Passage | None) -> list[Part]:
        """The cited text or, where that is long, the parts that share most with the sentence."""
        parts = [part for number in numbers for part in self._parts[number]]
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
        return {n: list(_cut(self.references[n], text)) for n, text in self.texts.items()}

    @cached_property
    def _holders(self) -> dict[str, list[Part]]:
        holders: dict[str, list[Part]] = {}
        for part in (part for parts in self._parts.values() for part in parts):
            for token in set(tokens(f"{part.reference.title} {part.text}")):
                holders.setdefault(token, []).append(part)
        return holders


def _cut(reference: Reference, whole: SourceText) -> Iterator[Part]:
    spans, first = whole.spans, 0
    # Japanese has four times as many tokens for its length.
    most = min(_PART_CHARS, _PART_CHARS * len(whole.text) // (4 * estimate_tokens(whole.text) + 1))
    for place in range(1, len(spans) + 1):
        if place == len(spans) or spans[place].end - spans[first].start > most:
            before, after = spans[max(0, first - 1)], spans[min(place, len(spans) - 1)]
            start = before.start if first else 0
            trail = [*map(str, whole.outline.over(start)), *whole.headings_over(before)[-1:]]
            text = "\n\n".join([*(trail if first else ()), reference.text[start : after.end]])
            yield Part(reference, spans[first:place], text, whole)
            first = place
