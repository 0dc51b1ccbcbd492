"""Searching a Boolean service: concepts ANDed, synonyms ORed, narrow and broad at once."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Generic, TypeVar

from medmagi.core.language import has_japanese, say
from medmagi.errors import SourceError
from medmagi.evidence.source import Concept, Found, Query
from medmagi.results import Document
from medmagi.text.lexicon import rarest_first

# Not the AREA[Condition] of ClinicalTrials.gov, nor Europe PMC's [2020 TO 2024].
_PUBMED_TAG = re.compile(
    r"(?<!AREA)(?<!RANGE)(?<!SEARCH)(?<!COVERAGE)(?<!EXPANSION)\[[A-Za-z][A-Za-z /:~0-9-]{1,30}\]"
)
_MOST_ALTERNATIVES = 30

T = TypeVar("T")
H = TypeVar("H", bound="Hits[Any]")
Spelling = Callable[[str], str]
"""From a term to the way that one service wants it written."""


@dataclass(frozen=True)
class Hits(Generic[T]):
    count: int | None
    items: list[T]

    def __post_init__(self) -> None:
        if not isinstance(self.count, int | None) or (self.count and not self.items):
            raise ValueError("a count without hits")


@dataclass(frozen=True)
class Searched(Generic[H]):
    tried: list[str]
    """Every query that ran."""
    hits: dict[str, H]
    """By query, narrowest first: those that had hits or, if none had, the broadest whole one."""
    notes: list[str]
    lost_key_term: bool = False

    @property
    def first(self) -> H:
        return next(iter(self.hits.values()))

    def found(self, documents: list[Document], count: int | None, narrowed: Spelling) -> Found:
        """`narrowed` adds the filters that went with each query."""
        answering, related = ([], documents) if self.lost_key_term else (documents, [])
        ran, tried = narrowed(next(iter(self.hits))), list(map(narrowed, self.tried))
        return Found(ran, answering, related, self.notes, count=count, queries=tried)


async def search(
    query: Query, source: str, run: Callable[[str], Awaitable[H]], spelling: Spelling = str
) -> Searched[H]:
    if query.is_untranslated and not query.verbatim:
        raise needs_english(source)
    narrow, broad = (expression(c, spelling) for c in (query.concepts, query.key_concepts))
    whole = [query.text] if query.verbatim else list(dict.fromkeys(filter(None, [narrow, broad])))
    answered, failures = await _side_by_side(whole or [query.text], run)
    if hits := {text: each for text, each in answered.items() if each.items}:
        loosened = say(
            "Nothing matched at first, so the query was loosened by dropping: {words}",
            words=", ".join(query.other_terms),
        )
        notes = [*map(str, failures)] or [loosened] * (whole[0] not in hits)
        return Searched(whole, hits, notes)
    if failures:
        raise failures[0]
    tried = list(whole)
    for text in _last_resorts(query, spelling):
        tried.append(text)
        if (related := await run(text)).items:
            note = say("Nothing matched the whole question, so these hits match only a part of it.")
            return Searched(tried, {text: related}, [note], lost_key_term=True)
    return Searched(tried, dict([answered.popitem()]), [])


async def search_documents(
    query: Query,
    limit: int,
    source: str,
    run: Callable[[str], Awaitable[Hits[Document]]],
    narrowed: Spelling = str,
) -> Found:
    """For a service other than PubMed, whose hits are whole records."""
    notes = []
    # It would search for the letters of [tiab], and find nothing.
    if query.verbatim and _PUBMED_TAG.search(query.text):
        query = replace(query, text=without_pubmed_tags(query.text))
        notes.append(say("PubMed's field tags mean nothing here, so they were left out."))
    searched = await search(query, source, run, _quoted_marks)
    documents = in_turn((hits.items for hits in searched.hits.values()), lambda each: each.id)
    found = searched.found(documents[:limit], searched.first.count, narrowed)
    return replace(found, notes=found.notes + notes)


def without_pubmed_tags(text: str) -> str:
    return _PUBMED_TAG.sub("", text)


def in_turn(lists: Iterable[Sequence[T]], key: Callable[[T], Hashable]) -> list[T]:
    """The first of each list, then the second of each, and so on, without repeats."""
    merged: dict[Hashable, T] = {}
    for rank in zip_longest(*lists):
        for item in rank:
            if item is not None:
                merged.setdefault(key(item), item)
    return list(merged.values())


def _quoted_marks(term: str) -> str:
    """For a service whose query language gives a meaning to the marks in "IL-6/8"."""
    words = term.replace('"', " ").split()
    return " ".join(word if word.isalnum() else f'"{word}"' for word in words)


def needs_english(source: str) -> SourceError:
    message = say(
        "{source} needs English terms, and no model translated the question. "
        "Set one with -m, or ask in English.",
        source=source,
    )
    return SourceError("rejected", message)


async def _side_by_side(
    texts: list[str], run: Callable[[str], Awaitable[H]]
) -> tuple[dict[str, H], list[SourceError]]:
    """One query's failure does not cost the other's hits."""

    async def outcome(text: str) -> H | SourceError:
        try:
            return await run(text)
        except SourceError as error:
            return error

    outcomes = dict(zip(texts, await asyncio.gather(*map(outcome, texts)), strict=True))
    answered = {text: each for text, each in outcomes.items() if not isinstance(each, SourceError)}
    return answered, [each for each in outcomes.values() if isinstance(each, SourceError)]


def _last_resorts(query: Query, spelling: Spelling) -> Iterator[str]:
    """With fewer key concepts; then with any one of them, for the service to rank.

    A plan puts the most essential first. Of a question's own words, the commonest go first.
    """
    key = query.key_concepts
    if not query.synonyms:
        key = [(term,) for term in rarest_first(query.key_terms)]
    if len(key) > 1 and not query.verbatim:
        for size in sorted({len(key) - 1, min(len(key) - 1, 2)}, reverse=True):
            yield expression([c for c in query.key_concepts if c in key[:size]], spelling)
        untried = key if key[2:] else key[1:]
        terms = tuple(term for concept in untried for term in concept)
        yield expression([terms[:_MOST_ALTERNATIVES]], spelling)


def expression(concepts: Sequence[Concept], spelling: Spelling = str) -> str:
    """A term is bracketed and not quoted, since quotes turn off a service's own thesaurus."""
    groups = [[spelling(t) for t in concept if not has_japanese(t)] for concept in concepts]
    if all(len(group) == 1 for group in groups):
        return " ".join(group[0] for group in groups)
    either = (" OR ".join(f"({t})" if " " in t else t for t in group) for group in groups)
    return " AND ".join(f"({text})" if " OR " in text else text for text in either if text)
