"""NCBI's E-utilities, which serve PubMed and PubMed Central."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from medmagi.core.language import say
from medmagi.evidence import boolean
from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context
from medmagi.files.citations.record import Record
from medmagi.files.citations.searches import with_record
from medmagi.files.documents.jats import Paragraph, read_paragraphs_by_pmid
from medmagi.files.documents.markup import text_of
from medmagi.files.documents.pubmed_xml import read_record
from medmagi.results import Document

T = TypeVar("T")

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


@dataclass(frozen=True)
class Hits(boolean.Hits[str]):
    translation: str | None
    not_found: list[str]
    """Terms that PubMed left out of the search without failing it."""
    ignored: list[str]


class EUtils:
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

    async def search(self, term: str, form: dict[str, object], *, is_extra: bool = False) -> Hits:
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

    async def full_texts(self, pmcids: list[str]) -> dict[str, list[Paragraph]]:
        """By PMID."""
        ids = ",".join(pmcid.removeprefix("PMC") for pmcid in pmcids)
        service = self._service.for_extras("PubMed Central")
        return await self._get(service, "efetch", read_paragraphs_by_pmid, {"db": "pmc", "id": ids})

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

    def _read_hits(self, body: bytes) -> Hits:
        if body.lstrip().startswith(b"<"):
            return _hits_from_xml(self._xml(body, "eSearchResult"))
        # An error message in this JSON can hold a raw newline.
        reply = json.loads(body, strict=False)
        if problem := reply.get("error") or reply["esearchresult"].get("ERROR"):
            raise self._service.error("server", str(problem))
        result = reply["esearchresult"]
        errors, warnings = result.get("errorlist", {}), result.get("warninglist", {})
        return Hits(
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


def _hits_from_xml(root: Element) -> Hits:
    def texts(*paths: str) -> list[str]:
        return [element.text or "" for path in paths for element in root.findall(path)]

    not_found = texts("ErrorList/*", "WarningList/QuotedPhraseNotFound")
    count, ignored = int(root.findtext("Count", "")), texts("WarningList/PhraseIgnored")
    return Hits(count, texts("IdList/Id"), root.findtext("QueryTranslation"), not_found, ignored)


def _found(record: Element) -> tuple[Document, Record] | None:
    def texts(path: str) -> list[str]:
        return list(map(text_of, record.findall(f"MedlineCitation/{path}")))

    details = {name: found for name, path in _DETAILS.items() if (found := texts(path))}
    details["keywords"] = [*details.get("keywords", ()), *texts("KeywordList/Keyword")]
    return with_record(document, details) if (document := read_record(record)) else None
