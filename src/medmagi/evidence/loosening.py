"""Searching a service that ANDs every word: loosen on zero hits, and know when it went too far."""

from collections.abc import Iterator
from dataclasses import dataclass

from medmagi.errors import SourceError
from medmagi.evidence.source import Query
from medmagi.language import has_japanese, say

# Each looser query costs a paced request.
_MOST_RELATED_TRIES = 2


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


def steps(query: Query, source: str) -> Iterator[Step]:
    """The queries to try in turn, until one has hits."""
    if query.verbatim:
        yield Step(query.text)
        return
    if any(map(has_japanese, query.terms)):
        message = say(
            "{source} needs English terms, and no model translated the question. "
            "Set one with -m, or ask in English.",
            source=source,
        )
        raise SourceError("rejected", message)
    key = query.key_terms
    yield Step(" ".join(query.terms))
    if query.other_terms:
        yield Step(" ".join(key), query.other_terms)
    for lost in key[::-1][:_MOST_RELATED_TRIES] if len(key) > 1 else ():
        yield Step(" ".join(term for term in key if term != lost), (lost,), lost_key_term=True)
