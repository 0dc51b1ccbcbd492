"""Choosing the few passages of a whole article that bear on the question."""

import re
from collections.abc import Sequence
from itertools import chain

from medmagi.evidence.source import Query
from medmagi.formats.jats import Paragraph
from medmagi.results import Document
from medmagi.text.passages import passages
from medmagi.text.relevance import Coverage
from medmagi.text.terms import search_words

_MOST_PASSAGES = 3
_PASSAGE_CHARS = 1200
_NEARLY_AS_GOOD = 0.5
# An introduction reports other papers' claims, which would be cited as this paper's.
_SECTION_WEIGHTS = {
    r"result|finding|conclu|recommend": 1.3,
    r"intro|background": 0.5,
    r"method|material": 0.8,
    r"acknowl|funding|conflict|competing|contribution|supporting|supplement|abbrev": 0.0,
}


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
    scores = {piece: coverage.of(piece.text) * _weight(piece.section) for piece in pieces}
    top = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_PASSAGES]
    return [p for p in scores if p in top and scores[p] > _NEARLY_AS_GOOD * scores[top[0]]]


def _weight(section: str) -> float:
    return next((w for words, w in _SECTION_WEIGHTS.items() if re.search(words, section, re.I)), 1)
