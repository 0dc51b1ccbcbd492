"""Choosing the few passages of a whole article that bear on the question."""

from collections.abc import Sequence
from itertools import chain

from medmagi.evidence.source import Query
from medmagi.files.documents.jats import Paragraph
from medmagi.results import Document
from medmagi.text.headings import section_weight
from medmagi.text.passages import passages
from medmagi.text.relevance import Coverage
from medmagi.text.terms import search_words

_MOST_PASSAGES = 3
_PASSAGE_CHARS = 1200
_NEARLY_AS_GOOD = 0.5


def with_best_passages(document: Document, article: Sequence[Paragraph], query: Query) -> Document:
    """The abstract, and then the passages in the article's order, each under its section."""
    best = _best(article, Coverage(search_words(" ".join(chain(*query.concepts)))))
    if not best:
        return document
    shown = [f"## {each.section or 'Full text'}\n\n{each.text}" for each in best]
    notices = [*(n for n in document.notices if n != "title only"), "full-text passages"]
    text = "\n\n".join(filter(None, [document.text, *shown]))
    return document.model_copy(update={"text": text, "notices": notices})


def _best(article: Sequence[Paragraph], coverage: Coverage) -> list[Paragraph]:
    pieces = [
        Paragraph(paragraph.section, text)
        for paragraph in article
        for text in passages(paragraph.text, _PASSAGE_CHARS)
    ]
    scores = {piece: coverage.of(piece.text) * section_weight(piece.section) for piece in pieces}
    top = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_PASSAGES]
    return [p for p in scores if p in top and scores[p] > _NEARLY_AS_GOOD * scores[top[0]]]
