"""PubMed: abstracts, with the best passages of the full text that PubMed Central has."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace

from medmagi.core.language import has_japanese, say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.eutils import EUtils, Hits
from medmagi.evidence.fulltext import with_best_passages
from medmagi.evidence.paging import RECORDS_A_PAGE, Page
from medmagi.evidence.source import Context, Found, Query
from medmagi.files.documents.designs import any_of_types
from medmagi.text.terms import tokens

# PubMed types a new record late, so a guideline is also known by its title.
_OVERVIEWS = "(systematic[sb] OR meta-analysis[pt] OR guideline[pt] OR guideline*[ti])"
_HITS_FOR_EACH_OVERVIEW = 6
_NO_OVERVIEWS: boolean.Searched[Hits] = boolean.Searched([], {}, [])
_MOST_FULL_TEXTS = 3
_MOST_LISTED = 9999


class PubMed:
    name = "pubmed"
    database = "PubMed"

    def __init__(self, job: Context) -> None:
        self._is_quick = job.settings.quick
        self._since = job.settings.since
        self._types = any_of_types(job.settings.types, '"{}"[pt]', '"{}"[mh]')
        self._ncbi = EUtils(job)

    async def search(self, query: Query, limit: int) -> Found:
        form: dict[str, object] = {"retmax": limit}
        if self._since:
            form |= {"datetype": "pdat", "mindate": self._since, "maxdate": 3000}

        async def run(text: str) -> Hits:
            return await self._ncbi.search(self._narrowed(text), form)

        fewer = form | {"retmax": max(2, limit // _HITS_FOR_EACH_OVERVIEW)}
        beside = asyncio.ensure_future(self._overviews(query, fewer))
        try:
            return await self._found(
                query, limit, await boolean.search(query, self.database, run), beside
            )
        finally:
            beside.cancel()

    async def _found(
        self,
        query: Query,
        limit: int,
        searched: boolean.Searched[Hits],
        beside: Awaitable[boolean.Searched[Hits]],
    ) -> Found:
        every = searched.hits.values()
        # A study type that PubMed does not know is no term of the user's.
        unknown = dict.fromkeys(t for hits in every for t in hits.not_found if not self._is_type(t))
        hits = replace(searched.first, not_found=list(unknown))
        lost = searched.lost_key_term or _lost_key_term(query, hits.not_found)
        ids = boolean.in_turn((each.items for each in every), str)[:limit]
        overviews = await beside if ids and not lost else _NO_OVERVIEWS
        ids = boolean.in_turn([ids, *(each.items for each in overviews.hits.values())], str)
        documents = [document for document, _ in await self._ncbi.records(ids)]
        notes = [*searched.notes, *_warnings(hits, lost), *overviews.notes]
        if missing := len(ids) - len(documents):
            notes.append(say("PubMed did not send {n} of the records that it found.", n=missing))
        found = replace(searched, lost_key_term=lost).found(documents, hits.count, self._narrowed)
        queries = [*found.queries, *overviews.tried]
        return replace(found, notes=notes, translation=hits.translation, queries=queries)

    async def _overviews(self, query: Query, form: dict[str, object]) -> boolean.Searched[Hits]:
        """Guidelines and systematic reviews, which thousands of single studies can bury."""
        if self._is_quick or self._types or query.verbatim or query.is_untranslated:
            return _NO_OVERVIEWS
        # The plain searches take the first turns. They start in this round of the loop or the next.
        await asyncio.sleep(0)
        text = f"({boolean.expression(query.key_concepts)}) AND {_OVERVIEWS}"
        try:
            hits = await self._ncbi.search(text, form, is_extra=True)
        except SourceError as error:
            note = say("The search for guidelines and reviews failed. {error}", error=error)
            return boolean.Searched([text], {}, [note])
        is_on_anything = _lost_key_term(query, hits.not_found)
        return boolean.Searched([text], {} if is_on_anything else {text: hits}, [])

    async def deepen(self, query: Query, found: Found) -> Found:
        """Full text is fetched in one request, for the first chosen hits that have it."""
        in_pmc = [(d.id, d.pmcid) for d in found.documents if d.pmcid and not d.retracted]
        if self._is_quick or not (wanted := dict(in_pmc[:_MOST_FULL_TEXTS])):
            return found
        try:
            articles, cause = await self._ncbi.full_texts(list(wanted.values())), ""
        except SourceError as error:
            articles, cause = {}, f" {error}"
        documents = [
            with_best_passages(each, articles[each.id], query) if articles.get(each.id) else each
            for each in found.documents
        ]
        missed = ", ".join(pmcid for pmid, pmcid in wanted.items() if not articles.get(pmid))
        note = say("Only the abstract was read of {ids}: the full text did not come.", ids=missed)
        notes = found.notes + [note + cause] * bool(missed)
        return replace(found, documents=documents, notes=notes)

    def exact_query(self, text: str) -> str:
        filters = [*filter(None, [self._types, f"{self._since}:3000[dp]" if self._since else ""])]
        return " AND ".join([f"({text})", *filters]) if filters else text

    async def pages(self, exact_query: str) -> AsyncIterator[Page]:
        """All the PMIDs are listed first, so that a record added meanwhile displaces none."""
        hits = await self._ncbi.search(exact_query, {"retmax": _MOST_LISTED})
        count, ids = hits.count or 0, list(hits.items)
        capped = say(
            "PubMed caps a search at its first 9,999 hits. For the rest, split the query by "
            "years, as in AND 2020:2024[dp], and save each part."
        )
        notes = _warnings(hits, lost=False) + [capped] * (count > _MOST_LISTED)
        yield Page(count, [], notes, hits.translation, falls_short=count > _MOST_LISTED)
        while left := max(0, min(count, _MOST_LISTED) - len(ids)):
            more = await self._ncbi.search(exact_query, {"retstart": len(ids), "retmax": left})
            ids += more.items or [""] * left
        ids = list(dict.fromkeys(filter(None, ids)))
        for start in range(0, len(ids), RECORDS_A_PAGE):
            records = await self._ncbi.records(wanted := ids[start : start + RECORDS_A_PAGE])
            missing = ", ".join(sorted({*wanted} - {document.id for document, _ in records}))
            note = say("PubMed did not send these records: {pmids}.", pmids=missing)
            yield Page(count, records, [note] * bool(missing), falls_short=bool(missing))

    def _narrowed(self, text: str) -> str:
        return f"({text}) AND {self._types}" if self._types else text

    def _is_type(self, term: str) -> bool:
        name = _untagged(term).strip('" ').lower()
        return f'"{name}"' in self._types


def _lost_key_term(query: Query, not_found: list[str]) -> bool:
    if query.verbatim:
        return not all(_has_alternative(term, not_found, query.text) for term in not_found)
    missing = set(tokens(" ".join(not_found)))
    english = ([t for t in concept if not has_japanese(t)] for concept in query.key_concepts)
    return any(all(missing.intersection(tokens(term)) for term in terms) for terms in english)


def _has_alternative(term: str, not_found: list[str], query: str) -> bool:
    """In "(a OR b) AND c" the search still means the same without a, so long as b was found."""
    missing = [tokens(_untagged(each)) for each in not_found]
    for group in re.split(r"\b(?:AND|NOT)\b", query):
        choices = [tokens(_untagged(choice)) for choice in re.split(r"\bOR\b", group)]
        holds_term = [set(tokens(_untagged(term))) <= set(choice) for choice in choices]
        intact = [not any(set(lost) <= set(choice) for lost in missing) for choice in choices]
        if any(holds_term) and any(intact):
            return True
    return False


def _untagged(text: str) -> str:
    return re.sub(r"\[[^\]\[]*\]", " ", text)


def _warnings(hits: Hits, lost: bool) -> list[str]:
    notes = []
    if hits.not_found:
        notes.append(say("Not found in PubMed: {words}.", words=", ".join(hits.not_found)))
    if hits.not_found and hits.items and lost:
        notes.append(say("PubMed searched without it, so the hits are no evidence about it."))
    if hits.ignored:
        notes.append(say("PubMed ignored: {words}.", words=", ".join(hits.ignored)))
    return notes


SOURCE = PubMed
