"""PubMed: abstracts, and the full text that PubMed Central has."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from medmagi.core.language import has_japanese, say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.merging import with_full_text
from medmagi.evidence.paging import RECORDS_A_PAGE, RecordPage
from medmagi.evidence.ranking import with_full_texts
from medmagi.evidence.service import SECONDS_FOR_A_WHOLE_TEXT, Service, base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.files.citations.record import Record
from medmagi.files.citations.searches import with_record
from medmagi.files.documents.designs import any_of_types
from medmagi.files.documents.jats import articles_in, read_full_text, read_paragraphs
from medmagi.files.documents.markup import text_of
from medmagi.files.documents.pubmed_xml import read_record
from medmagi.results import Document
from medmagi.text.terms import tokens

T = TypeVar("T")

# PubMed types a new record late, so a guideline is also known by its title.
_OVERVIEWS = "(systematic[sb] OR meta-analysis[pt] OR guideline[pt] OR guideline*[ti])"
_HITS_FOR_EACH_OVERVIEW = 6
_NO_OVERVIEWS: "boolean.Searched[PubMedHits]" = boolean.Searched([], {}, [])
_MOST_FULL_TEXTS = 3
_MOST_LISTED = 9999

# NCBI allows 3 requests a second, or 10 with a key, and refuses some even at that pace.
_SECONDS_APART, _SECONDS_APART_WITH_KEY = 0.4, 0.12
# A question's three searches, which then wait for nothing.
_BURST = 3
_LONGEST_GET = 1000
_DETAILS = {
    "journal": "Article/Journal/Title",
    "journal abbreviation": "Article/Journal/ISOAbbreviation",
    "volume": "Article/Journal/JournalIssue/Volume",
    "issue": "Article/Journal/JournalIssue/Issue",
    "pages": "Article/Pagination/MedlinePgn",
    "issn": "Article/Journal/ISSN",
    "publication type": "Article/PublicationTypeList/PublicationType",
    "language": "Article/Language",
    "keywords": "MeshHeadingList/MeshHeading/DescriptorName",
}

_HEADING = re.compile(
    r'(?:"([^"]+)"|((?:(?!(?:AND|OR|NOT)\b)\b[\w,-]+ ?)++)) ?(?i:\[(?:mh|mesh|majr)[^\]]*\])'
)
_MOST_HEADINGS = 5


@dataclass(frozen=True)
class PubMedHits(boolean.Hits[str]):
    translation: str | None
    not_found: list[str]
    """Terms that PubMed left out of the search without failing it."""
    ignored: list[str]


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

        async def run(text: str) -> PubMedHits:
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
        searched: boolean.Searched[PubMedHits],
        beside: Awaitable[boolean.Searched[PubMedHits]],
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

    async def _overviews(
        self, query: Query, form: dict[str, object]
    ) -> boolean.Searched[PubMedHits]:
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
        if self._is_quick or query.is_skimmed or not (wanted := dict(in_pmc[:_MOST_FULL_TEXTS])):
            return found
        try:
            sent, cause = await self._ncbi.jats(list(wanted.values()), seconds=None), ""
        except SourceError as error:
            sent, cause = {}, str(error)
        articles = {n: read_paragraphs(sent[at]) if at in sent else [] for n, at in wanted.items()}
        return with_full_texts(found, query, articles, cause)

    async def whole(self, hits: Sequence[Document]) -> list[Document | None]:
        sent = await self._ncbi.jats([hit.pmcid for hit in hits if hit.pmcid])
        return [
            with_full_text(hit, read_full_text(sent[hit.pmcid])) if hit.pmcid in sent else None
            for hit in hits
        ]

    def exact_query(self, text: str) -> str:
        filters = [*filter(None, [self._types, f"{self._since}:3000[dp]" if self._since else ""])]
        return " AND ".join([f"({text})", *filters]) if filters else text

    async def pages(self, exact_query: str) -> AsyncIterator[RecordPage]:
        """All the PMIDs are listed first, so that a record added meanwhile displaces none."""
        hits = await self._ncbi.search(exact_query, {"retmax": _MOST_LISTED})
        count, ids = hits.count or 0, list(hits.items)
        capped = say(
            "PubMed caps a search at its first 9,999 hits. For the rest, split the query by "
            "years, as in AND 2020:2024[dp], and save each part."
        )
        notes = _warnings(hits, lost=False) + [capped] * (count > _MOST_LISTED)
        yield RecordPage(count, [], notes, hits.translation, falls_short=count > _MOST_LISTED)
        while left := max(0, min(count, _MOST_LISTED) - len(ids)):
            more = await self._ncbi.search(exact_query, {"retstart": len(ids), "retmax": left})
            ids += more.items or [""] * left
        ids = list(dict.fromkeys(filter(None, ids)))
        for start in range(0, len(ids), RECORDS_A_PAGE):
            records = await self._ncbi.records(wanted := ids[start : start + RECORDS_A_PAGE])
            missing = ", ".join(sorted({*wanted} - {document.id for document, _ in records}))
            note = say("PubMed did not send these records: {pmids}.", pmids=missing)
            yield RecordPage(count, records, [note] * bool(missing), falls_short=bool(missing))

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


def _warnings(hits: PubMedHits, lost: bool) -> list[str]:
    notes = []
    if hits.not_found:
        notes.append(say("Not found in PubMed: {words}.", words=", ".join(hits.not_found)))
    if hits.not_found and hits.items and lost:
        notes.append(say("PubMed searched without it, so the hits are no evidence about it."))
    if hits.ignored:
        notes.append(say("PubMed ignored: {words}.", words=", ".join(hits.ignored)))
    return notes


class EUtils:
    """NCBI's E-utilities, which serve PubMed, PubMed Central and MeSH."""

    def __init__(self, job: Context) -> None:
        key = job.settings.key("NCBI_API_KEY")
        identity = {"tool": "medmagi", "email": job.settings.variable("NCBI_EMAIL"), "api_key": key}
        self._identity = {name: value for name, value in identity.items() if value}
        self._service = Service(
            job,
            "PubMed",
            base_url(job, "pubmed", "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"),
            _SECONDS_APART_WITH_KEY if key else _SECONDS_APART,
            {400: say("check the query and NCBI_API_KEY")},
            _BURST,
        )

    async def search(
        self, term: str, form: dict[str, object], *, is_extra: bool = False
    ) -> PubMedHits:
        service = self._service.for_extras() if is_extra else self._service
        fields = {"db": "pubmed", "term": term, "retmode": "json", "sort": "relevance", **form}
        return await self._get(service, "esearch", self._read_hits, fields)

    async def records(self, ids: list[str]) -> list[tuple[Document, Record]]:
        """In the order of `ids`, which efetch does not keep."""

        def read(body: bytes) -> list[tuple[Document, Record]]:
            found = (_found(each) for each in self._xml(body, "PubmedArticleSet"))
            by_id = {each[0].id: each for each in found if each}
            if not by_id.keys() & set(ids):
                raise self._service.error("server", say("it found records but did not send them"))
            return [by_id[pmid] for pmid in ids if pmid in by_id]

        fields: dict[str, object] = {"db": "pubmed", "id": ",".join(ids), "retmode": "xml"}
        return await self._get(self._service, "efetch", read, fields) if ids else []

    async def jats(
        self, pmcids: Sequence[str], seconds: float | None = SECONDS_FOR_A_WHOLE_TEXT
    ) -> dict[str, bytes]:
        """By PMCID, the XML of each article whose full text PubMed Central gives. One try."""
        if not (ids := ",".join(pmcid.removeprefix("PMC") for pmcid in pmcids)):
            return {}
        service = self._service.for_extras("PubMed Central", seconds)
        return await self._get(service, "efetch", articles_in, {"db": "pmc", "id": ids})

    async def entry_terms(self, heading: str) -> list[str]:
        """A MeSH heading and its other names. None if there is no such heading."""
        service = self._service.for_extras("MeSH")
        form: dict[str, object] = {"db": "mesh", "retmode": "json"}
        term = f'"{heading}"[MeSH Terms]'
        ids = (await self._get(service, "esearch", self._read_hits, form | {"term": term})).items

        def read(body: bytes) -> list[str]:
            # A qualifier, such as "nursing", can have a heading's name.
            records = map(json.loads(body, strict=False)["result"].__getitem__, ids)
            own = (each["ds_meshterms"] for each in records if each["ds_recordtype"] != "qualifier")
            return list(next(own, []))

        return ids and await self._get(service, "esummary", read, form | {"id": ",".join(ids)})

    async def _get(
        self, service: Service, utility: str, read: Callable[[bytes], T], fields: dict[str, object]
    ) -> T:
        fields = {**fields, **self._identity}
        if len(str(fields)) > _LONGEST_GET:
            return await service.fetch(f"/{utility}.fcgi", read, "POST", data=fields)
        return await service.fetch(f"/{utility}.fcgi", read, params=fields)

    def _read_hits(self, body: bytes) -> PubMedHits:
        if body.lstrip().startswith(b"<"):
            return _hits_from_xml(self._xml(body, "eSearchResult"))
        # An error message in this JSON can hold a raw newline.
        reply = json.loads(body, strict=False)
        if problem := reply.get("error") or reply["esearchresult"].get("ERROR"):
            raise self._service.error("server", str(problem))
        result = reply["esearchresult"]
        errors, warnings = result.get("errorlist", {}), result.get("warninglist", {})
        return PubMedHits(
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

    def _xml(self, body: bytes, root_name: str) -> Element:
        root: Element = fromstring(body)
        if problem := (root.findtext("ERROR") or "").strip():
            raise self._service.error("server", problem)
        if root.tag != root_name:
            raise ValueError(root.tag)
        return root


def _hits_from_xml(root: Element) -> PubMedHits:
    def texts(*paths: str) -> list[str]:
        return [element.text or "" for path in paths for element in root.findall(path)]

    not_found = texts("ErrorList/*", "WarningList/QuotedPhraseNotFound")
    count, ignored = int(root.findtext("Count", "")), texts("WarningList/PhraseIgnored")
    return PubMedHits(
        count, texts("IdList/Id"), root.findtext("QueryTranslation"), not_found, ignored
    )


def _found(record: Element) -> tuple[Document, Record] | None:
    def texts(path: str) -> list[str]:
        return list(map(text_of, record.findall(f"MedlineCitation/{path}")))

    details = {name: found for name, path in _DETAILS.items() if (found := texts(path))}
    details["keywords"] = [*details.get("keywords", ()), *texts("KeywordList/Keyword")]
    return with_record(document, details) if (document := read_record(record)) else None


async def mesh_suggestions(job: Context, query: str) -> list[str]:
    """Other names for the query's headings, for a database that does not know MeSH.

    Never added unasked, as entry terms are not all synonyms: Anxiety lists Hypervigilance.
    """
    typed = (quoted or bare for quoted, bare in _HEADING.findall(query))
    headings = list(dict.fromkeys(each.partition("/")[0].strip() for each in typed))

    async def note(heading: str) -> str:
        try:
            terms = await EUtils(job).entry_terms(heading)
        except SourceError as error:
            return str(error)
        if not terms:
            return say("{heading} is not a MeSH heading.", heading=heading)
        # "Caregiver, Family" is in no abstract.
        others = " OR ".join(f'"{term}"' for term in terms if "," not in term)
        return say(
            "MeSH has these names for {heading}, which you may want to add: {others}",
            heading=heading,
            others=others or f'"{terms[0]}"',
        )

    return list(await asyncio.gather(*map(note, headings[:_MOST_HEADINGS])))


SOURCE = PubMed
