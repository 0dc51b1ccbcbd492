"""Telling which of some documents is an earlier edition of another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from medmagi.evidence.prompting import SUPERSEDED
from medmagi.files.documents.prose.dates import DATE
from medmagi.results import Document
from medmagi.text.sentences import plain
from medmagi.text.terms import tokens

_EDITION = re.compile(
    r"(?i)\b(?:\d+(?:st|nd|rd|th) )?(?:edition|update|revision|revised|updated)\b"
    r"|\bv(?:er(?:sion)?)?\.? ?\d[\d.]*|第 ?\d+ ?版|改訂版?|年?版"
)
# Minutes and diaries share a title too, but not their words.
_SHARED_WORDS = 0.5


def superseded(documents: Sequence[Document]) -> Iterator[tuple[int, list[int]]]:
    """The place of each earlier edition, with the places of the latest one's pages."""
    by_name = defaultdict(list)
    for place, document in enumerate(documents):
        if _date(document) and (name := _name(document)):
            by_name[name].append(place)
    for places in (each for each in by_name.values() if len(each) > 1):
        last = max(_date(documents[place]) for place in places)
        latest = [place for place in places if _date(documents[place]) == last]
        earlier = [place for place in places if not last.startswith(_date(documents[place]))]
        words = {word for place in latest if earlier for word in _words(documents[place])}
        for place in earlier:
            if _replaces(documents[latest[0]], words, documents[place]):
                yield place, latest


def as_superseded(document: Document) -> Document:
    return document.model_copy(update={"notices": [*document.notices, SUPERSEDED]})


def _replaces(later: Document, new: set[str], earlier: Document) -> bool:
    if "guideline" in (later.design, earlier.design):
        return True
    # Catalogued papers with one title are most often different studies.
    if later.pmid or later.doi:
        return False
    old = _words(earlier)
    return len(new & old) >= _SHARED_WORDS * min(len(new), len(old))


def _words(document: Document) -> set[str]:
    return set(filter(str.isalpha, tokens(document.text)))


def _date(document: Document) -> str:
    return str(document.date or document.year or "")


def _name(document: Document) -> tuple[str, ...]:
    title = plain(document.title).replace("_", " ")
    return tuple(re.findall(r"\w+", _EDITION.sub(" ", DATE.sub(" ", title)).lower()))
