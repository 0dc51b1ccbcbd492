"""Europe PMC: abstracts and preprints, and open-access full text."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.merging import with_full_text
from medmagi.evidence.paging import RECORDS_A_PAGE, RecordPage
from medmagi.evidence.ranking import with_full_texts
from medmagi.evidence.service import SECONDS_FOR_A_WHOLE_TEXT, HttpReply, Service, base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.files.citations.record import Record
from medmagi.files.citations.searches import with_record
from medmagi.files.documents.designs import any_of_types, design_of
from medmagi.files.documents.jats import Paragraph, read_full_text, read_paragraphs
from medmagi.files.documents.markup import text_of_fragment
from medmagi.files.documents.pubmed_xml import notices_for
from medmagi.results import Document
from medmagi.text.paper_ids import titled_retracted

T = TypeVar("T")

_LABEL = "Europe PMC"
_SECONDS_APART = 0.11
_MOST_FULL_TEXTS = 6
_LONGEST_GET = 1500


class _EuropePMCService(Service):
    async def _transfer(self, method: str, url: str, request: dict[str, Any]) -> HttpReply:
        """It says "no full text" with 404 or an empty reply, and neither is an outage."""
        reply = await super()._transfer(method, url, request)
        is_none = reply.status == 404 or (reply.status == 200 and not reply.body.strip())
        if is_none and url.endswith("/fullTextXML"):
            return HttpReply(200, reply.headers, b"<article/>")
        return reply


class EuropePMC:
    name = "europepmc"
    database = _LABEL

    def __init__(self, job: Context) -> None:
        self._settings = job.settings
        url = base_url(job, self.name, "https://www.ebi.ac.uk/europepmc/webservices/rest")
        url = url.removesuffix("/search")
        self._service: Service = _EuropePMCService(job, _LABEL, url, _SECONDS_APART, burst=2)
        self._open_access: set[str] = set()

    async def search(self, query: Query, limit: int) -> Found:
        def narrowed(text: str) -> str:
            # A bare word matches anywhere in a paper, so two words may be pages apart.
            return self._narrowed(text if query.verbatim else f"TITLE_ABS:({text})")

        async def run(text: str) -> boolean.Hits[Document]:
            return await self._search(narrowed(text), limit, "*", self._read)

        return await boolean.search_documents(query, limit, _LABEL, run, narrowed)

    async def deepen(self, query: Query, found: Found) -> Found:
        """Full text is fetched only for the hits that were chosen."""
        wanted = [d for d in found.documents if d.pmcid in self._open_access and not d.retracted]
        wanted = [] if query.is_skimmed else wanted[:_MOST_FULL_TEXTS]
        read = await asyncio.gather(*map(self._full_text, wanted))
        return with_full_texts(found, query, {d.id: a for d, a in zip(wanted, read, strict=True)})

    async def _full_text(self, document: Document) -> list[Paragraph]:
        path = f"/{document.pmcid}/fullTextXML"
        try:
            return await self._service.for_extras().fetch(path, read_paragraphs)
        except SourceError:
            return []

    async def whole(self, hits: Sequence[Document]) -> list[Document | SourceError | None]:
        service = self._service.for_extras(seconds=SECONDS_FOR_A_WHOLE_TEXT)

        async def one(hit: Document) -> Document | SourceError | None:
            if hit.pmcid not in self._open_access:
                return None
            try:
                full = await service.fetch(f"/{hit.pmcid}/fullTextXML", read_full_text)
            except SourceError as error:
                return error
            return with_full_text(hit, full)

        return await asyncio.gather(*map(one, hits))

    def exact_query(self, text: str) -> str:
        return self._narrowed(boolean.without_pubmed_tags(text))

    async def pages(self, exact_query: str) -> AsyncIterator[RecordPage]:
        cursor, last = "*", None
        while cursor and cursor != last:
            page, following = await self._search(exact_query, RECORDS_A_PAGE, cursor, self._page)
            yield page
            cursor, last = following if page.records else "", cursor

    async def _search(self, text: str, size: int, cursor: str, read: Callable[[bytes], T]) -> T:
        form = {"format": "json", "resultType": "core", "pageSize": size, "cursorMark": cursor}
        if len(text) > _LONGEST_GET:
            return await self._service.fetch(
                "/searchPOST", read, "POST", data={"query": text, **form}
            )
        return await self._service.fetch("/search", read, params={"query": text, **form})

    def _page(self, body: bytes) -> tuple[RecordPage, str]:
        """With the cursor of the next."""
        reply = self._reply(body)
        count = int(reply["hitCount"])
        records = list(map(_record, reply["resultList"]["result"] if count else []))
        return RecordPage(count, records), reply.get("nextCursorMark", "")

    def _narrowed(self, text: str) -> str:
        since, types = self._settings.since, self._settings.types
        filters = [
            any_of_types(types, 'PUB_TYPE:"{}"', 'KW:"{}"', also={"preprint": "SRC:PPR"}),
            f"PUB_YEAR:[{since} TO 3000]" if since else "",
        ]
        return " AND ".join([f"({text})", *filter(None, filters)]) if any(filters) else text

    def _reply(self, body: bytes) -> Any:
        if problem := re.search(rb"<errMsg>([^<]*)", body[:1000]):
            raise self._service.error("rejected", problem[1].decode(errors="replace"))
        reply = json.loads(body, strict=False)
        if "errMsg" in reply:
            raise self._service.error("rejected", str(reply["errMsg"]))
        return reply

    def _read(self, body: bytes) -> boolean.Hits[Document]:
        reply = self._reply(body)
        count = int(reply["hitCount"])
        results = reply["resultList"]["result"] if count else []
        if count and not results:
            raise self._service.error("server", say("it found records but did not send them"))
        is_open = [hit.get("pmcid", "") for hit in results if hit.get("isOpenAccess") == "Y"]
        documents = list(map(_document, results))
        self._open_access.update([pmcid for pmcid in is_open if re.fullmatch(r"PMC\d+", pmcid)])
        return boolean.Hits(count, documents)


def _document(hit: dict[str, Any]) -> Document:
    title, text = (text_of_fragment(hit.get(key) or "") for key in ("title", "abstractText"))
    # The short form of a reply has one string where the long form has a list.
    types = _listed(hit, "pubTypeList") or hit.get("pubType", "").split(";")
    links = [link.get("type", "") for link in _listed(hit, "commentCorrectionList")]
    headings = [each.get("descriptorName", "") for each in _listed(hit, "meshHeadingList")]
    notices = notices_for([*links, *types])
    retracted = "retracted" in notices or titled_retracted(title)
    year = re.match(r"\d{4}", str(hit.get("pubYear")))
    return Document(
        id=str(hit["id"]),
        found_in=[EuropePMC.name],
        title=title,
        text=text,
        read="abstract",
        url=f"https://europepmc.org/article/{quote(hit['source'])}/{quote(str(hit['id']))}",
        doi=hit.get("doi"),
        pmid=hit.get("pmid"),
        pmcid=hit.get("pmcid"),
        year=int(year[0]) if year else None,
        authors=[name for name in hit.get("authorString", "").rstrip(".").split(", ") if name],
        venue=_venue(hit),
        design="preprint" if hit["source"] == "PPR" else design_of(types, headings),
        # Only MEDLINE's records are kept up to date with retractions.
        retracted=retracted or (False if hit["source"] == "MED" else None),
        notices=notices if text else [*notices, "title only"],
    )


def _record(hit: dict[str, Any]) -> tuple[Document, Record]:
    issue = hit.get("journalInfo", {})
    journal = issue.get("journal", {})
    headings = [each.get("descriptorName") for each in _listed(hit, "meshHeadingList")]
    details = {
        "journal": [journal.get("title") or _venue(hit)],
        "journal abbreviation": [journal.get("isoabbreviation")],
        "volume": [issue.get("volume")],
        "issue": [issue.get("issue")],
        "pages": [hit.get("pageInfo")],
        "issn": [journal.get("issn")],
        "publication type": _listed(hit, "pubTypeList"),
        "language": [hit.get("language")],
        "keywords": [*headings, *_listed(hit, "keywordList")],
    }
    return with_record(_document(hit), details)


def _listed(hit: dict[str, Any], name: str) -> list[Any]:
    items = (hit.get(name) or {}).get(name.removesuffix("List")) or []
    return items if isinstance(items, list) else [items]


def _venue(hit: dict[str, Any]) -> str | None:
    journal = hit.get("journalInfo", {}).get("journal", {})
    names = (
        journal.get("isoabbreviation"),
        journal.get("title"),
        hit.get("journalTitle"),
        hit.get("bookOrReportDetails", {}).get("publisher"),
    )
    return next(filter(None, names), None)


SOURCE = EuropePMC
