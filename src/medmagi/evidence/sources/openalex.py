"""OpenAlex: papers from beyond PubMed, and those that cite a paper or that it cites."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from medmagi.core.language import say
from medmagi.evidence import boolean
from medmagi.evidence.paging import RecordPage
from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.files.citations.record import Record
from medmagi.files.citations.searches import with_record
from medmagi.files.documents.markup import text_of_fragment
from medmagi.results import Document
from medmagi.text.paper_ids import titled_retracted

_SECONDS_APART = 0.11
_LARGEST_PAGE = 100
_FIELDS = (
    "id,doi,ids,title,publication_year,type,language,biblio,is_retracted,authorships,"
    "primary_location,abstract_inverted_index"
)
_FILTER = re.compile(r"(?:cites|cited_by|doi|pmid|[a-z_.]+\.search(?:\.exact)?):\S")
_STEMMED_WITH_WILDCARD = re.compile(r"\.search:(?=[^,]*[*?])")
# One that ends a question is no wildcard.
_QUESTION_MARK = re.compile(r"\?(?=\s*(?:,|$))")
# Given names, then a surname with any particles: "Jan Willem van der Berg".
_PERSON = re.compile(r"((?:[^\W\d][^\s\d,]* ){1,3}?)((?:[a-z]{1,3} ){0,2}[^\W\d][^\s\d,]+)")


class OpenAlex:
    name = "openalex"
    database = "OpenAlex"

    def __init__(self, job: Context) -> None:
        self._since = job.settings.since
        key = job.settings.key("OPENALEX_API_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        advice = {
            400: say("check the query"),
            429: say("the day's free searches may be spent; a free OPENALEX_API_KEY gives more"),
        }
        url = base_url(job, self.name, "https://api.openalex.org").removesuffix("/works")
        self._service = Service(job, self.database, url, _SECONDS_APART, advice, burst=2)

    async def search(self, query: Query, limit: int) -> Found:
        async def run(text: str) -> boolean.Hits[Document]:
            page, _ = await self._works(self.exact_query(text), limit, "*")
            return boolean.Hits(page.count, [document for document, _ in page.records])

        return await boolean.search_documents(query, limit, self.database, run, self.exact_query)

    def exact_query(self, text: str) -> str:
        """A filter, whose parts are separated by commas."""
        if not _FILTER.match(text):
            words = boolean.without_pubmed_tags(text).replace(",", " ")
            text = f"title_and_abstract.search:{words}"
        # The usual search stems its words, and refuses a wildcard.
        text = _STEMMED_WITH_WILDCARD.sub(".search.exact:", _QUESTION_MARK.sub("", text))
        return f"{text},from_publication_date:{self._since}-01-01" if self._since else text

    async def pages(self, exact_query: str) -> AsyncIterator[RecordPage]:
        cursor: str | None = "*"
        unstemmed = say(
            "With a wildcard, OpenAlex matches the other words only as they are spelt. "
            "Add * to any that has other endings."
        )
        notes = [unstemmed] * (".search.exact:" in exact_query and "*" in exact_query)
        while cursor:
            page, following = await self._works(exact_query, _LARGEST_PAGE, cursor)
            yield replace(page, notes=notes)
            cursor = following if page.records else None

    async def _works(self, text: str, size: int, cursor: str) -> tuple[RecordPage, str | None]:
        size = min(size, _LARGEST_PAGE)
        form = {"filter": text, "per_page": size, "cursor": cursor, "select": _FIELDS}
        if re.search(r"\.search[:.]", text):
            form["sort"] = "relevance_score:desc"
        return await self._service.fetch("/works", _read, params=form, headers=self._headers)


def _read(body: bytes) -> tuple[RecordPage, str | None]:
    """With the next page's cursor. The rest of `meta` is left: it has orders for AI agents."""
    reply = json.loads(body, strict=False)
    count, cursor = int(reply["meta"]["count"]), reply["meta"].get("next_cursor")
    return RecordPage(count, list(map(_record, reply["results"]))), cursor


def _record(work: dict[str, Any]) -> tuple[Document, Record]:
    name = work["id"].rpartition("/")[2]
    title, text = text_of_fragment(work.get("title") or ""), _abstract(work)
    venue = (work.get("primary_location") or {}).get("source") or {}
    people = ((each.get("author") or {}) for each in work.get("authorships") or ())
    names = [_name_forms(each["display_name"]) for each in people if each.get("display_name")]
    document = Document(
        id=name,
        found_in=[OpenAlex.name],
        title=title,
        text=text,
        read="abstract",
        url=f"https://openalex.org/{name}",
        doi=(work.get("doi") or "").removeprefix("https://doi.org/") or None,
        pmid=((work.get("ids") or {}).get("pmid") or "").rpartition("/")[2] or None,
        year=work.get("publication_year"),
        authors=[short for short, _ in names],
        venue=venue.get("display_name"),
        design="preprint" if work.get("type") == "preprint" else None,
        # Its "false" means only that no retraction is known.
        retracted=work.get("is_retracted") or titled_retracted(title) or None,
        notices=[] if text else ["title only"],
    )
    place = work.get("biblio") or {}
    pages = dict.fromkeys(filter(None, (place.get("first_page"), place.get("last_page"))))
    details: dict[str, list[str | None]] = {
        "authors": [full for _, full in names],
        "volume": [place.get("volume")],
        "issue": [place.get("issue")],
        "pages": ["-".join(pages)],
        "issn": [venue.get("issn_l")],
        "publication type": [work.get("type")],
        "language": [work.get("language")],
    }
    return with_record(document, details)


def _name_forms(name: str) -> tuple[str, str]:
    """As PubMed cites it, and as a reference manager needs it: "Herger M" and "Herger, Michael".

    Left alone are a name that has its surname first, and a group's with an acronym or many words.
    """
    match = _PERSON.fullmatch(" ".join(name.split()))
    if not match or not match[2].split()[-1][0].isupper() or match[2].isupper():
        return name, name
    given, surname = match[1].strip(), match[2]
    if re.search(r"[A-Z]{4}", given):
        return name, name
    initials = "".join(word[0] for word in re.findall(r"\w+", given))[:3].upper()
    return f"{surname} {initials}", f"{surname}, {given}"


def _abstract(work: dict[str, Any]) -> str:
    index = work.get("abstract_inverted_index") or {}
    placed = sorted((place, word) for word, places in index.items() for place in places)
    return text_of_fragment(" ".join(word for _, word in placed))


SOURCE = OpenAlex
