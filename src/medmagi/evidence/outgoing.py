"""What leaves for a search service: terms with no identifiers, and never the question."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from itertools import chain

from medmagi.core.language import has_japanese, say
from medmagi.errors import InputError, SourceError
from medmagi.evidence.paging import Paging, RecordPage
from medmagi.evidence.queries import is_verbatim, mentions_in_terms
from medmagi.evidence.ranking import side_by_side
from medmagi.evidence.source import Deepening, Found, Opening, Query, Source
from medmagi.results import Document
from medmagi.text import lexicon
from medmagi.text.personal import Mention, PrivateWords

# ClinicalTrials.gov refuses a query of more words.
_MOST_TERMS, _MOST_KEY_TERMS = 12, 6
_FEWEST_KEY_TERMS = 2


class Guarded:
    """Stands before every source but the user's own library."""

    def __init__(self, source: Source, *, reads_question: bool = False) -> None:
        """`reads_question` is for a source that chooses by it here, and sends none of it."""
        self.source, self.name, self._reads_question = source, source.name, reads_question

    async def search(self, query: Query, limit: int) -> Found:
        sent, left_out = self._outgoing(query)
        found = side_by_side(await asyncio.gather(*(self.source.search(q, limit) for q in sent)))
        note = say("Not sent, as it may identify someone: {words}.", words=_listed(left_out))
        return replace(found, notes=[*found.notes, *[note] * bool(left_out)])

    async def deepen(self, query: Query, found: Found) -> Found:
        if not isinstance(self.source, Deepening):
            return found
        return await self.source.deepen(self._outgoing(query)[0][0], found)

    async def whole(self, hits: Sequence[Document]) -> Sequence[Document | SourceError | None]:
        if not isinstance(self.source, Opening):
            return [None] * len(hits)
        return await self.source.whole(hits)

    def _outgoing(self, query: Query) -> tuple[list[Query], list[Mention]]:
        """With what the user's own words lost."""
        if query.verbatim:
            return [query], []
        private = PrivateWords.among([] if query.names_nobody else mentions_in_terms(query.text))
        # With a plan, only what its terms lost is worth a note.
        terms = " ".join(chain(*query.concepts)).lower()
        left_out = [m for m in private.found if not query.standalone or m.text.lower() in terms]
        cleaned = (_cleaned(each, private) for each in filter(None, [query, query.beside]))
        sent = [each for each in cleaned if each.terms]
        unknown = [
            each for each in left_out if each.certainty == "unknown" and not query.standalone
        ]
        if unknown or not sent:
            raise SourceError("rejected", _nothing_sent(unknown or list(private.found)))
        if self._reads_question:
            text, standalone = map(private.hidden_in, (query.text, query.standalone))
            sent = [replace(sent[0], text=text, standalone=standalone)]
        return sent, left_out


class GuardedPaging(Guarded):
    """An exact query cannot lose a word, so it is sent whole or refused."""

    def __init__(self, source: Source) -> None:
        assert isinstance(source, Paging)
        super().__init__(source)
        self._paging, self.database = source, source.database

    def exact_query(self, text: str) -> str:
        if not is_verbatim(text) and (found := mentions_in_terms(text)):
            raise InputError(_nothing_sent(found))
        return self._paging.exact_query(text)

    def pages(self, exact_query: str) -> AsyncIterator[RecordPage]:
        return self._paging.pages(exact_query)


def _cleaned(query: Query, private: PrivateWords) -> Query:
    """Built afresh, so that no field can carry the question along."""
    # A strange word that a model lists as a drug has been judged to be one.
    strange = {each.text.lower() for each in private.found if each.certainty == "unknown"}
    judged = strange.intersection(map(str.lower, query.drugs or ()))

    def kept(terms: tuple[str, ...]) -> tuple[str, ...]:
        left = (term if term.lower() in judged else private.left_out_of(term) for term in terms)
        return tuple(dict.fromkeys(filter(None, left)))

    concepts = [each for each in map(kept, query.concepts) if each]
    terms = [concept[0] for concept in concepts]
    if query.synonyms:
        synonyms = {first: tuple(rest) for first, *rest in concepts}
        key = terms[: len(query.key_terms)]
    else:
        synonyms, key = {}, _rare(kept(query.key_terms) or tuple(terms))
    other = [term for term in terms if term not in key][: _MOST_TERMS - len(key)]
    words = [*key, *other]
    if synonyms and has_japanese(query.text):
        words = [next(filter(has_japanese, concept), concept[0]) for concept in concepts]
    drugs = None if query.drugs is None else kept(query.drugs)
    sent = Query(" ".join(words), tuple(key), tuple(other), synonyms=synonyms, drugs=drugs)
    return replace(sent, is_skimmed=query.is_skimmed)


def _rare(words: tuple[str, ...]) -> list[str]:
    """A service wants every word, and no abstract says that statins "keep" dementia "away"."""
    ranked = lexicon.rarest_first(words)
    count = sum(lexicon.rarity(word) > lexicon.COMMONEST for word in words)
    chosen = ranked[: min(max(count, _FEWEST_KEY_TERMS), _MOST_KEY_TERMS)]
    return [word for word in words if word in chosen]


def _nothing_sent(found: list[Mention]) -> str:
    if not found:
        return say("There is no word to search for. Give a drug, a disease or another term.")
    return say(
        "Nothing was sent, since this may identify someone: {words}. Give search terms alone, as "
        'in: warfarin ibuprofen. To search for a name, put it in quotation marks: "Braak" stage.',
        words=_listed(found),
    )


def _listed(found: list[Mention]) -> str:
    texts = list(dict.fromkeys(each.text for each in found))
    return ", ".join(text for text in texts if sum(text in other for other in texts) == 1)
