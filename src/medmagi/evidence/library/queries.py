"""Builds tantivy queries from a search's terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import tantivy
from tantivy import Occur, Query

from medmagi.evidence.library.schema import UNDATED

_MINOR_WEIGHT = 0.3
# The share of meaning in a score, where each of the two is divided by its best.
MEANING_SHARE = 0.7


@dataclass(frozen=True)
class Wanted:
    """What to search for, as tokens of the index."""

    tokens: Sequence[str]
    concepts: Sequence[Sequence[Sequence[str]]] = ()
    """For each concept, the tokens of each of its terms."""
    minor: Sequence[str] = ()
    """Words that count a little: those that any question might hold, or that a plan replaced."""
    near: Mapping[int, float] = field(default_factory=dict)
    """By its digest, the cosine of each passage that is close in meaning."""


class Queries:
    def __init__(self, schema: tantivy.Schema, searcher: tantivy.Searcher) -> None:
        self._schema, self._searcher = schema, searcher

    def anywhere(self, wanted: Wanted, since: int | None, types: Sequence[str]) -> Query:
        filters = [_any(*(self.term("design", name) for name in types))] if types else []
        if since:
            filters.append(_any(self._years(since, 9999), self._years(UNDATED, UNDATED)))
        return _only(self._scored(wanted, self.word), *filters)

    def inside(self, whole: int, wanted: Wanted) -> Query:
        """Within one long document, a word counts by how rare it is there. The drug that marks a
        paper out is on every page of it, and the outcome that was asked about is on few."""
        own = self.term("whole", whole)
        total = self._count(own)

        @cache
        def word(token: str) -> Query:
            rarity = _rarity(self._count(_only(self.word(token), own)), total)
            return Query.boost_query(self.word(token), rarity / self.rarity(token))

        return _only(self._scored(wanted, word), own)

    def rarity(self, token: str) -> float:
        return _rarity(self._searcher.doc_freq("words", token), self._searcher.num_docs)

    def word(self, token: str) -> Query:
        return Query.term_query(self._schema, "words", token, "freq")

    def term(self, name: str, value: str | int) -> Query:
        return Query.term_query(self._schema, name, value, "basic")

    def _scored(self, wanted: Wanted, word: Callable[[str], Query]) -> Query:
        def words(tokens: Sequence[str]) -> Query:
            return _any(*map(word, tokens))

        # A concept counts once, by its best term, however many synonyms it has.
        concepts = (Query.disjunction_max_query([*map(words, each)]) for each in wanted.concepts)
        minor = Query.boost_query(words(wanted.minor), _MINOR_WEIGHT)
        query = _any(words(wanted.tokens), *concepts, minor)
        if not wanted.near:
            return query
        best = next(iter(self._searcher.search(query, 1, count=False).hits), (1.0,))[0]
        scale = best * MEANING_SHARE / (1 - MEANING_SHARE) / max(wanted.near.values())
        near = (
            Query.const_score_query(self.term("digest", digest), scale * cosine)
            for digest, cosine in wanted.near.items()
        )
        return _any(query, *near)

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def _years(self, first: int, last: int) -> Query:
        return Query.range_query(self._schema, "year", tantivy.FieldType.Integer, first, last)


def _rarity(holding: int, total: int) -> float:
    """BM25's inverse document frequency. Deleted passages may still be counted as holding."""
    holding = min(holding, total)
    return math.log(1 + (total - holding + 0.5) / (holding + 0.5))


def _any(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _only(query: Query, *filters: Query) -> Query:
    unscored = [Query.const_score_query(each, 0) for each in filters]
    return query.and_must_match(*unscored) if filters else query
