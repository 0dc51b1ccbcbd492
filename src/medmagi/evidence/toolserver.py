"""Any server that speaks POST /execute, as a source. docs/servers.md gives the protocol."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from medmagi.core import limits
from medmagi.core.language import current_language, has_japanese, say
from medmagi.core.network import checked_url, host_of
from medmagi.core.settings import Settings
from medmagi.errors import SourceError
from medmagi.evidence.queries import query_from
from medmagi.evidence.service import Service
from medmagi.evidence.source import Context, Found, Query
from medmagi.evidence.sources.web import web_page
from medmagi.results import Document, Language
from medmagi.text.paper_ids import identifiers_in, titled_retracted, web_link

SERVER_NAMES = {"web": "WebSearchServer", "pubmed": "PubMedServer"}
# In a header, so that the body is exactly what older servers expect.
HINTS_HEADER = "Medmagi-Hints"
_LONGEST_HEADER = 6000
_EXTRA_FIELDS = Document.model_fields.keys() - {"id", "found_in", "title", "text", "url"}


class Hints(BaseModel):
    """What our own servers need in order to search just as one process would."""

    limit: int | None = Field(None, ge=1, le=2 * limits.RESULTS_PER_SOURCE)
    """Above a user's limit, since the caller fetches extra hits to choose from."""
    since: int | None = None
    types: list[str] | None = None
    language: Language = "en"
    key_terms: tuple[str, ...] = ()
    other_terms: tuple[str, ...] = ()
    synonyms: dict[str, tuple[str, ...]] = {}
    japanese: str | None = None
    """The Japanese terms, which the web is searched with in place of the English ones."""

    def query(self, text: str) -> Query:
        """Terms that come with hints have had their identifiers left out already."""
        if not self.key_terms:
            return query_from(text)
        return Query(self.japanese or "", self.key_terms, self.other_terms, synonyms=self.synonyms)


class ToolServer:
    def __init__(self, job: Context, url: str) -> None:
        address = checked_url(url, say("The tool server's address")).removesuffix("/execute")
        self.name = url
        self._job = job
        self._token = job.settings.key("MEDMAGI_TOOLSERVER_TOKEN")
        self._service = _ToolService(job, host_of(address), address)

    async def search(self, query: Query, limit: int) -> Found:
        text = query.text if query.verbatim else " ".join(query.terms)
        headers = {HINTS_HEADER: _hints(query, limit, self._job.settings)}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        return await self._service.fetch(
            "/execute",
            lambda body: self._read(json.loads(body), text, limit),
            "POST",
            json={"query": text},
            headers=headers,
        )

    def _read(self, reply: dict[str, Any], asked: str, limit: int) -> Found:
        extras = _extras(reply)
        for host in extras.hosts:
            self._job.meter.add_host(host)
        if reply["status"] != "success":
            raise self._service.error("rejected", _text(reply.get("error_message") or "no reason"))
        if not isinstance(reply["results"], list):
            raise TypeError("results")
        documents, related = (
            [self._document(hit, reply.get("source")) for hit in hits[:limit]]
            for hits in (reply["results"], extras.related)
        )
        ran = extras.query or asked
        details = extras.model_dump(include={"notes", "translation", "count", "queries"})
        return Found(ran, documents, related, **details)

    def _document(self, hit: dict[str, Any], server: object) -> Document:
        fields = {**dict(_basic_document(hit, server)), "found_in": [self.name]}
        for name in _EXTRA_FIELDS & hit.keys():
            # Another server may use one of these names for something else.
            if hit[name] is not None and _fits(fields, name, hit[name]):
                fields[name] = hit[name]
        return Document.model_validate(fields)


class _ToolService(Service):
    def _refusal(self, status: int, body: bytes, headers: Mapping[str, str]) -> SourceError:
        """Some servers send the protocol's error with a 4xx or 5xx. Their words say the most."""
        usual = super()._refusal(status, body, headers)
        try:
            said = _text(json.loads(body)["error_message"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return usual
        return self.error(usual.failure, f"HTTP {status}, {said}", usual.retry_after)


class _Extras(BaseModel):
    query: str | None = None
    queries: list[str] = []
    translation: str | None = None
    count: int | None = None
    notes: list[str] = []
    hosts: list[str] = []
    related: list[dict[str, Any]] = []


def _extras(reply: dict[str, Any]) -> _Extras:
    try:
        return _Extras.model_validate_json(json.dumps(reply))
    except ValidationError:
        return _Extras()


def _hints(query: Query, limit: int, settings: Settings) -> str:
    filters = {"since": settings.since, "types": settings.types}
    brief: dict[str, Any] = {"limit": limit, "language": current_language(), **filters}
    terms = {name: getattr(query, name) for name in ("key_terms", "other_terms", "synonyms")}
    japanese = {"japanese": query.text} if has_japanese(query.text) else {}
    whole = json.dumps(brief | terms | japanese)
    return json.dumps(brief) if query.verbatim or len(whole) > _LONGEST_HEADER else whole


def _basic_document(hit: dict[str, Any], server: object) -> Document:
    """From the three fields that every server sends."""
    title, text, own_id = (_text(hit.get(name)) for name in ("title", "snippet", "id"))
    url = web_link(_text(hit.get("url")))
    if not title and not text:
        raise ValueError("a result with no words")
    if url and not own_id:
        return web_page(url, title, text)
    if server == SERVER_NAMES["pubmed"] and own_id.isascii() and own_id.isdigit():
        url = f"https://pubmed.ncbi.nlm.nih.gov/{own_id}/"
    known = {"retracted": titled_retracted(title) or None, **identifiers_in(url)}
    notices = [] if text else ["title only"]
    fields = {"id": own_id or title, "title": title, "text": text, "url": url, "notices": notices}
    return Document.model_validate({**fields, **known, "found_in": []})


def _fits(fields: dict[str, Any], name: str, value: object) -> bool:
    try:
        Document.model_validate_json(json.dumps({**fields, name: value}))
    except ValidationError:
        return False
    return True


def _text(value: object) -> str:
    """JSON can spell half a surrogate pair, which no file or page can hold."""
    return "" if value is None else str(value).encode(errors="replace").decode().strip()
