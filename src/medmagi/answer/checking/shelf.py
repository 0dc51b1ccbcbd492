"""The references that sentences are checked against, cut into parts of a size to read."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from medmagi.answer.checking import quotes
from medmagi.evidence.terms import tokens
from medmagi.results import Passage, Reference
from medmagi.sentences import Span

# An abstract is one part.
_PART_CHARS = 4000
_PARTS_READ = 8


@dataclass(frozen=True, eq=False)
class Part:
    reference: Reference
    spans: list[Span]
    text: str
    whole: quotes.Sentences
    """Of the whole reference, in which a seat's quotation is sought."""


class Shelf:
    def __init__(self, references: Sequence[Reference]) -> None:
        self.references = {reference.number: reference for reference in references}
        self._sentences = {r.number: quotes.sentences_of(r.text) for r in references}
        self.was_excerpted = False
        """Whether some sentence cited more text than is read for one sentence."""

    def verbatim(self, text: str, numbers: Sequence[int]) -> Passage | None:
        wanted = quotes.split(text)
        found = (quotes.verbatim(wanted, self.references[n], self._sentences[n]) for n in numbers)
        return next(filter(None, found), None)

    def heading_over(self, number: int, offset: int) -> str | None:
        source = self._sentences[number]
        span = source.spans[source.place_at(offset)]
        return " › ".join(quotes.headings_over(span, source.outline)) or None

    def lead_of(self, text: str, numbers: Sequence[int]) -> str | None:
        wanted = quotes.split(text)
        return next(
            filter(None, (quotes.lead_of(wanted, self._sentences[n]) for n in numbers)), None
        )

    def parts_for(self, text: str, numbers: Sequence[int]) -> list[Part]:
        """The cited text or, where that is long, the parts that share most with the sentence."""
        parts = [part for number in numbers for part in self._parts[number]]
        if sum(len(part.text) for part in parts) <= _PARTS_READ * _PART_CHARS:
            return parts
        self.was_excerpted = True
        scores: Counter[Part] = Counter()
        for holders in filter(None, map(self._holders.get, set(tokens(text)))):
            scores.update(dict.fromkeys(holders, round(100 * math.log(1 + 1e4 / len(holders)))))
        return sorted(parts, key=scores.__getitem__, reverse=True)[:_PARTS_READ]

    @cached_property
    def _parts(self) -> dict[int, list[Part]]:
        return {
            number: list(_cut(self.references[number], sentences))
            for number, sentences in self._sentences.items()
        }

    @cached_property
    def _holders(self) -> dict[str, list[Part]]:
        holders: dict[str, list[Part]] = {}
        for part in (part for parts in self._parts.values() for part in parts):
            for token in set(tokens(f"{part.reference.title} {part.text}")):
                holders.setdefault(token, []).append(part)
        return holders


def _cut(reference: Reference, whole: quotes.Sentences) -> Iterator[Part]:
    """A part begins where the last one ended, so that it keeps its labels and headings."""
    spans = whole.spans
    first = start = 0
    for place, span in enumerate(spans, 1):
        if place == len(spans) or spans[place].end - start > _PART_CHARS:
            above = map(str, whole.outline.over(start) if start else ())
            text = "\n\n".join([*above, reference.text[start : span.end].strip()])
            yield Part(reference, spans[first:place], text, whole)
            first, start = place, span.end
