"""PubMed, through NCBI's E-utilities."""

import asyncio
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from medmagi.core.language import has_japanese, say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.fulltext import with_best_passages
from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.formats.designs import any_of_types
from medmagi.formats.jats import read_paragraphs_by_pmid
from medmagi.formats.pubmed_xml import read_record
from medmagi.results import Document
from medmagi.text.terms import tokens

T = TypeVar("T")

# NCBI allows 3 requests a second, or 10 with a key, and refuses some even at that pace.
_SECONDS_APART, _SECONDS_APART_WITH_KEY = 0.4, 0.12
# A question's three searches, which then wait for nothing.
_BURST = 3
_LONGEST_GET = 1000
# PubMed types a new record late, so a guideline is also known by its title.
_OVERVIEWS = "(systematic[sb] OR meta-analysis[pt] OR guideline[pt] OR guideline*[ti])"
_HITS_FOR_EACH_OVERVIEW = 6
_MOST_FULL_TEXTS = 3


@dataclass(frozen=True)
class _Hits(boolean.Hits[str]):
    translation: str | None
    not_found: list[str]
    """Terms that PubMed left out of the search without failing it."""
    ignored: list[str]


class PubMed:
    name = "pubmed"

    def __init__(self, job: Context) -> None:
        self._is_quick = job.settings.quick
        self._since = job.settings.since
        self._types = any_of_types(job.settings.types, '"{}"[pt]', '"{}"[mh]')
        key = job.settings.key("NCBI_API_KEY")
        identity = {"tool": "medmagi", "email": job.settings.variable("NCBI_EMAIL"), "api_key": key}
        self._identity = {name: value for name, value in identity.items() if value}
        self._service = Service(
            job,
            "PubMed",
            base_url(job, self.name, "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"),
            _SECONDS_APART_WITH_KEY if key else _SECONDS_APART,
            {400: say("check the query and NCBI_API_KEY")},
            _BURST,
        )

    async def search(self, query: Query, limit: int) -> Found:
        form: dict[str, object] = {"retmode": "json", "retmax": limit, "sort": "relevance"}
        if self._since:
            form |= {"datetype": "pdat", "mindate": self._since, "maxdate": 3000}

        async def run(text: str) -> _Hits:
            return await self._get("esearch", self._read_hits, term=self._narrowed(text), **form)

        wanted = form | {"retmax": max(2, limit // _HITS_FOR_EACH_OVERVIEW)}
        beside = asyncio.create_task(self._overviews(query, wanted))
        try:
            searched = await boolean.search(query, "PubMed", run)
            overviews = await beside
        finally:
            beside.cancel()
        every = searched.hits.values()
        # A study type that PubMed does not know is no term of the user's.
        unknown = dict.fromkeys(t for hits in every for t in hits.not_found if not self._is_type(t))
        hits = replace(searched.first, not_found=list(unknown))
        lost = searched.lost_key_term or _lost_key_term(query, hits.not_found)
        ids = boolean.in_turn((each.items for each in every), str)[:limit]
        if ids and not lost:
            ids = boolean.in_turn([ids, *(each.items for each in overviews.hits.values())], str)
        documents = await self._records(ids)
        notes = [*searched.notes, *_warnings(hits, lost), *overviews.notes]
        if missing := len(ids) - len(documents):
            notes.append(say("PubMed did not send {n} of the records that it found.", n=missing))
        found = replace(searched, lost_key_term=lost).found(documents, hits.count, self._narrowed)
        queries = [*found.queries, *overviews.tried]
        return replace(found, notes=notes, translation=hits.translation, queries=queries)

    async def _overviews(self, query: Query, form: dict[str, object]) -> boolean.Searched[_Hits]:
        """Guidelines and systematic reviews, which thousands of single studies can bury."""
        if self._is_quick or self._types or query.verbatim or query.is_untranslated:
            return boolean.Searched([], {}, [])
        text = f"({boolean.expression(query.key_concepts)}) AND {_OVERVIEWS}"
        try:
            hits = await self._get("esearch", self._read_hits, is_an_extra=True, term=text, **form)
        except SourceError as error:
            note = say("Guidelines and reviews were not searched for apart. {error}", error=error)
            return boolean.Searched([text], {}, [note])
        return boolean.Searched(
            [text], {} if _lost_key_term(query, hits.not_found) else {text: hits}, []
        )

    async def deepen(self, query: Query, found: Found) -> Found:
        """PubMed Central's full text, in one request, for the first chosen hits that have it."""
        open_hits = [d for d in found.documents if d.pmcid and not d.retracted][:_MOST_FULL_TEXTS]
        if self._is_quick or not open_hits:
            return found
        ids = ",".join((each.pmcid or "").removeprefix("PMC") for each in open_hits)
        read, cause = read_paragraphs_by_pmid, ""
        try:
            articles = await self._get("efetch", read, is_an_extra=True, db="pmc", id=ids)
        except SourceError as error:
            articles, cause = {}, f" {error}"
        documents = [
            with_best_passages(each, articles[each.id], query) if articles.get(each.id) else each
            for each in found.documents
        ]
        missed = ", ".join(each.pmcid or "" for each in open_hits if not articles.get(each.id))
        note = say("Only the abstract was read of {ids}: the full text did not come.", ids=missed)
        return replace(
            found, documents=documents, notes=found.notes + [note + cause] * bool(missed)
        )

    def _narrowed(self, text: str) -> str:
        return f"({text}) AND {self._types}" if self._types else text

    def _is_type(self, term: str) -> bool:
        name = _untagged(term).strip('" ').lower()
        return f'"{name}"' in self._types

    async def _records(self, ids: list[str]) -> list[Document]:
        """In the order of `ids`, which efetch does not keep."""
        if not ids:
            return []
        by_id = await self._get("efetch", self._read_records, id=",".join(ids), retmode="xml")
        if not by_id.keys() & set(ids):
            raise self._service.error("server", say("it found records but did not send them"))
        return [by_id[pmid] for pmid in ids if pmid in by_id]

    async def _get(
        self,
        utility: str,
        read: Callable[[bytes], T],
        is_an_extra: object = False,
        **parameters: object,
    ) -> T:
        fields = {"db": "pubmed", **parameters, **self._identity}
        label = "PubMed Central" if fields["db"] == "pmc" else None
        service = self._service.for_extras(label) if is_an_extra else self._service
        if len(str(fields)) > _LONGEST_GET:
            return await service.fetch(f"/{utility}.fcgi", read, "POST", data=fields)
        return await service.fetch(f"/{utility}.fcgi", read, params=fields)

    def _read_hits(self, body: bytes) -> _Hits:
        if body.lstrip().startswith(b"<"):
            return _hits_from_xml(self._xml(body, "eSearchResult"))
        # An error message in this JSON can hold a raw newline.
        reply = json.loads(body, strict=False)
        if problem := reply.get("error") or reply["esearchresult"].get("ERROR"):
            raise self._service.error("server", str(problem))
        result = reply["esearchresult"]
        errors, warnings = result.get("errorlist", {}), result.get("warninglist", {})
        return _Hits(
            int(result["count"]),
            [str(pmid) for pmid in result["idlist"]],
            result.get("querytranslation"),
            [
                *errors.get("phrasesnotfound", ()),
                *errors.get("fieldsnotfound", ()),
                *warnings.get("quotedphrasesnotfound", ()),
            ],
            list(warnings.get("phrasesignored", ())),
        )

    def _read_records(self, body: bytes) -> dict[str, Document]:
        records = map(read_record, self._xml(body, "PubmedArticleSet"))
        return {record.id: record for record in records if record}

    def _xml(self, body: bytes, root_name: str) -> Element:
        root: Element = fromstring(body)
        if problem := (root.findtext("ERROR") or "").strip():
            raise self._service.error("server", problem)
        if root.tag != root_name:
            raise ValueError(root.tag)
        return root


def _hits_from_xml(root: Element) -> _Hits:
    def texts(*paths: str) -> list[str]:
        return [element.text or "" for path in paths for element in root.findall(path)]

    not_found = texts("ErrorList/*", "WarningList/QuotedPhraseNotFound")
    count, ignored = int(root.findtext("Count", "")), texts("WarningList/PhraseIgnored")
    return _Hits(count, texts("IdList/Id"), root.findtext("QueryTranslation"), not_found, ignored)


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


def _warnings(hits: _Hits, lost: bool) -> list[str]:
    notes = []
    if hits.not_found:
        notes.append(say("Not found in PubMed: {words}.", words=", ".join(hits.not_found)))
    if hits.not_found and hits.items and lost:
        notes.append(say("PubMed searched without it, so the hits are no evidence about it."))
    if hits.ignored:
        notes.append(say("PubMed ignored: {words}.", words=", ".join(hits.ignored)))
    return notes


SOURCE = PubMed
