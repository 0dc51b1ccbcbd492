"""A document as short passages, each under its headings, in order of closeness by words."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from medmagi.checking.quotes import SourceText, source_text
from medmagi.evidence.prompting import LABEL_OPENING
from medmagi.results import Document, Sentence
from medmagi.text.headings import section_weight
from medmagi.text.passages import passages as clipped
from medmagi.text.relevance import Coverage
from medmagi.text.sentences import Span

_PASSAGE_CHARS = 500
# So that a paper's results and conclusion come first where no word matches.
_LEAST_SCORE = 0.1


def by_words(document: Document, asked: Coverage) -> list[tuple[Sentence, float]]:
    """Its passages with their scores, best first."""

    def score(passage: Sentence) -> float:
        # Under a drug's name, a passage is about that drug without saying so.
        covered = asked.of(f"{document.title}\n{with_heading(passage)}")
        return (_LEAST_SCORE + covered) * weight_of(passage)

    scored = [(passage, score(passage)) for passage in _passages(document)]
    return sorted(scored, key=lambda pair: -pair[1])


def closest_sentence(text: str, asked: Coverage) -> str:
    sentences = [span.text for span in source_text(text).spans]
    return max(sentences, key=asked.of, default="")


def with_heading(passage: Sentence) -> str:
    """Under "Children", a sentence is about children without saying so."""
    return f"{passage.heading or ''}\n{passage.text}"


def weight_of(passage: Sentence) -> float:
    """By the part of a paper that it stands in. The root keeps that second to what it says."""
    weights = map(section_weight, (passage.heading or "").split(" › "))
    return float(next((weight for weight in weights if weight != 1), 1) ** 0.5)


def _passages(document: Document) -> Iterator[Sentence]:
    # Past its first paragraph, a registration's hopes would read as findings.
    is_a_plan = document.design == "trial registration" and "trials" in document.found_in
    source = source_text(document.text.partition("\n\n")[0] if is_a_plan else document.text)
    spans = (s for s in source.spans if not s.names_columns and s.text != LABEL_OPENING)
    for heading, run in groupby(spans, lambda span: _heading(span, source, document.title)):
        for group in _grouped(list(run)):
            start, end = group[0].start, group[-1].end
            # Only a text with no sentence breaks is cut, and the cut is marked.
            for text in clipped(_joined(group, source.text), _PASSAGE_CHARS):
                yield Sentence(text=text, basis="quoted", heading=heading, start=start, end=end)


def _heading(span: Span, source: SourceText, title: str) -> str | None:
    """Every heading over it but the title, then its list's lead or its table's columns."""
    trail = [each.text for each in source.outline.over(span.start)]
    label = [span.section.upper()] * (span.section not in map(str.lower, trail))
    names = dict.fromkeys([*trail, *label, *source.headings_over(span)])
    return " › ".join(name for name in names if name and name != title) or None


def _grouped(spans: list[Span]) -> Iterator[list[Span]]:
    """Neighbours stay together, since the next sentence or item may qualify one."""
    for has_words, run in groupby(spans, lambda span: any(map(str.isalnum, span.text))):
        group: list[Span] = []
        for span in run if has_words else ():
            if group and span.end - group[0].start > _PASSAGE_CHARS:
                yield group
                group = []
            group.append(span)
        if group:
            yield group


def _joined(spans: list[Span], text: str) -> str:
    """A row, an item or a paragraph keeps a line of its own."""
    gaps = ("\n" if "\n" in text[a.end : b.start] else " " for a, b in pairwise(spans))
    pieces = zip(["", *gaps], spans, strict=True)
    return "".join(
        gap + (s.text if s.is_laid_out else " ".join(s.text.split())) for gap, s in pieces
    )
