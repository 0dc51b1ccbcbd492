"""Searching a service that ANDs every word: loosen on zero hits, and know when it went too far."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from medmagi.errors import SourceError
from medmagi.evidence.source import Found, Query
from medmagi.language import say
from medmagi.results import Document

# Each looser query costs a paced request.
_MOST_RELATED_TRIES = 2
# Not the AREA[Condition] of ClinicalTrials.gov, nor Europe PMC's [2020 TO 2024].
_PUBMED_TAG = re.compile(
    r"(?<!AREA)(?<!RANGE)(?<!SEARCH)(?<!COVERAGE)(?<!EXPANSION)\[[A-Za-z][A-Za-z /:~0-9-]{1,30}\]"
)


class Hits(Protocol):
    @property
    def documents(self) -> Sized: ...


H = TypeVar("H", bound=Hits)


@dataclass(frozen=True)
class Step:
    text: str
    dropped: tuple[str, ...] = ()
    lost_key_term: bool = False

    def note(self) -> list[str]:
        words = ", ".join(self.dropped)
        if self.lost_key_term:
            return [
                say(
                    "Nothing matched the whole question. The query was loosened by dropping a key "
                    "term ({words}), so its hits are only related.",
                    words=words,
                )
            ]
        loosened = say(
            "Nothing matched at first, so the query was loosened by dropping: {words}", words=words
        )
        return [loosened] if self.dropped else []

    def found(
        self, query: str, documents: list[Document], notes: list[str], count: int | None
    ) -> Found:
        answering, related = ([], documents) if self.lost_key_term else (documents, [])
        return Found(query, answering, related, [*self.note(), *notes], count=count)


async def first_with_hits(
    query: Query, source: str, run: Callable[[str], Awaitable[H]], *, quoting: bool = False
) -> tuple[Step, H]:
    """With no hits at all, the loosest query that still asked the whole question.

    `quoting` is for a service whose query language gives a meaning to the marks in "IL-6/8".
    """
    whole = []
    for step in _steps(query, source, _quoted if quoting else " ".join):
        hits = await run(step.text)
        if hits.documents:
            return step, hits
        whole += [] if step.lost_key_term else [(step, hits)]
    return whole[-1]


def without_pubmed_tags(query: Query) -> tuple[Query, list[str]]:
    """Another service would search for the letters of [tiab], and find nothing."""
    if not query.verbatim or not _PUBMED_TAG.search(query.text):
        return query, []
    untagged = replace(query, text=_PUBMED_TAG.sub("", query.text))
    return untagged, [say("PubMed's field tags mean nothing here, so they were left out.")]


def needs_english(source: str) -> SourceError:
    message = say(
        "{source} needs English terms, and no model translated the question. "
        "Set one with -m, or ask in English.",
        source=source,
    )
    return SourceError("rejected", message)


def _quoted(terms: Iterable[str]) -> str:
    words = " ".join(terms).replace('"', " ").split()
    return " ".join(word if word.isalnum() else f'"{word}"' for word in words)


def _steps(query: Query, source: str, join: Callable[[Iterable[str]], str]) -> Iterator[Step]:
    if query.verbatim:
        yield Step(query.text)
        return
    if query.is_untranslated:
        raise needs_english(source)
    key = query.key_terms
    yield Step(join(query.terms))
    if query.other_terms:
        yield Step(join(key), query.other_terms)
    for lost in key[::-1][:_MOST_RELATED_TRIES] if len(key) > 1 else ():
        yield Step(join(term for term in key if term != lost), (lost,), lost_key_term=True)
