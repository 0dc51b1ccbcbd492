"""The web: SearXNG when MEDMAGI_WEB_URL is set, and otherwise ddgs."""

import asyncio
import json
import re
import ssl
from collections.abc import Iterable
from typing import Any

from medmagi.core.language import language_of, say
from medmagi.core.network import causes, certificate_file, host_of, obstacle, proxy_for
from medmagi.errors import SourceError
from medmagi.evidence.pacing import wait_turn
from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.results import Document
from medmagi.text.paper_ids import identifiers_in, titled_retracted, web_link

# Named outright: left to itself, ddgs would also ask Wikipedia and Grokipedia.
ENGINES = {"duckduckgo": "html.duckduckgo.com", "brave": "search.brave.com"}
_ENGINE_URL = f"https://{ENGINES['duckduckgo']}"
_DDGS_SECONDS_APART = 1.0
_BROWSER_CHECK = re.compile(
    r"^just a moment\W*$|^attention required|^access denied|checking your browser"
    r"|enable javascript and cookies|verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|are you a robot|complete the (?:re)?captcha",
    re.I | re.M,
)


class Web:
    name = "web"

    def __init__(self, job: Context) -> None:
        self._job = job
        self._searxng = None
        if job.settings.variable("MEDMAGI_WEB_URL"):
            advice = {403: say("add json to search.formats in SearXNG's settings.yml")}
            url = base_url(job, self.name, "").removesuffix("/search")
            self._searxng = Service(job, "SearXNG", url, advice=advice)

    async def search(self, query: Query, limit: int) -> Found:
        text, language = query.text, language_of(query.text)
        if self._searxng:
            parameters = {"q": text, "format": "json", "language": language}
            pages, notes = await self._searxng.fetch(
                "/search", self._read_searxng, params=parameters
            )
        else:
            pages, notes = await self._ddgs(text, language, limit), []
        readable = [p for p in pages if not _BROWSER_CHECK.search(f"{p.title}\n{p.text}")]
        if pages and not readable:
            message = say("Every web result was a browser check, not a page. Try again later.")
            raise SourceError("rejected", message)
        return Found(text, readable[:limit], notes=notes)

    def _read_searxng(self, body: bytes) -> tuple[list[Document], list[str]]:
        assert self._searxng
        reply = json.loads(body)
        pages = _pages(reply["results"], "url", "content")
        silent = ", ".join(": ".join(map(str, e)) for e in reply.get("unresponsive_engines", ()))
        note = say("Some search engines did not answer ({engines}).", engines=silent)
        if silent and not pages:
            raise self._searxng.error("rejected", note)
        return pages, [note] if silent else []

    async def _ddgs(self, text: str, language: str, limit: int) -> list[Document]:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException

        await wait_turn(self._job.settings.home, "ddgs", _DDGS_SECONDS_APART)
        for host in ENGINES.values():
            self._job.meter.add_host(host)
        seconds = max(1, round(self._job.settings.source_timeout / 2))
        try:
            results = await asyncio.to_thread(
                DDGS(timeout=seconds, **_way_out()).text,
                text,
                region="jp-jp" if language == "ja" else "us-en",
                max_results=limit,
                backend=",".join(ENGINES),
            )
        except DDGSException as error:
            # With no error beneath it, the engines were reached and gave nothing.
            if isinstance(beneath := next(iter(error.args), None), Exception):
                raise _unreachable(beneath) from None
            results = []
        if not (pages := _pages(results, "href", "body")):
            message = say(
                "Web search gave no results or was blocked; it cannot tell which. "
                "Try again later, or set MEDMAGI_WEB_URL to a SearXNG server."
            )
            raise SourceError("unreachable", message)
        return pages


def _way_out() -> dict[str, Any]:
    settings = {"proxy": proxy_for(_ENGINE_URL), "verify": certificate_file()}
    return {name: value for name, value in settings.items() if value}


def _unreachable(error: Exception) -> SourceError:
    # The client beneath ddgs is not Python's, and tells of a certificate only in words.
    if re.search("certificate|UnknownIssuer", " ".join(map(repr, causes(error))), re.I):
        error = ssl.SSLCertVerificationError()
        error.verify_message = "verification failed"
    plainly = say("{host} is unreachable; check the connection", host=host_of(_ENGINE_URL))
    cause = obstacle(error, _ENGINE_URL) or plainly
    message = say("{source} could not be searched: {cause}.", source=say("Web"), cause=cause)
    return SourceError("unreachable", message)


def _pages(results: Iterable[dict[str, Any]], link_key: str, text_key: str) -> list[Document]:
    return [
        web_page(
            url, str(hit.get("title") or ""), str(hit.get(text_key) or ""), hit.get("publishedDate")
        )
        for hit in results
        if (url := web_link(hit.get(link_key)))
    ]


def web_page(url: str, title: str, snippet: str, published: object = None) -> Document:
    year = re.match(r"\d{4}", str(published))
    # Engines put the page's date in front of its first sentence.
    text = re.sub(r"^(?:\w{3,9}\.? \d{1,2}, \d{4}|\d{4}/\d\d?/\d\d?) [·—-] ", "", snippet.strip())
    return Document.model_validate(
        {
            "id": url,
            "found_in": ["web"],
            "title": title,
            "text": text,
            "read": "parts",
            "url": url,
            "year": int(year[0]) if year else None,
            "design": "web page",
            "retracted": titled_retracted(title) or None,
            "notices": [] if text else ["title only"],
            **identifiers_in(url),
        }
    )


SOURCE = Web
