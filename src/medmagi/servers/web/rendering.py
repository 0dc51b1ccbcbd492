"""Renders pages in the visitor's language, and errors as a page or as JSON."""

import re
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, cast, get_args

import jinja2
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from medmagi.core.language import current_language, say, speaking
from medmagi.errors import InputError, MedmagiError, StoreError
from medmagi.report import cautions, decision, html, words
from medmagi.report.lines import printable
from medmagi.results import Design, Language
from medmagi.servers.access import RETRY_SOON, Busy, cookie_name, refuse_in_json, too_large
from medmagi.servers.requests import explain
from medmagi.servers.runs import NoSuchRun
from medmagi.servers.web import views
from medmagi.servers.web.wording import in_page_words
from medmagi.store import StillRunning
from medmagi.text.paper_ids import web_link

LANGUAGE_COOKIE = "medmagi_language"
_HOST = re.compile(r"^https?://[^/]*")
_OUR_PAGE = re.compile(
    r"/(?:council|debate|history|setup|screen(?:/[\w-]+)*|runs/[\w-]+(?:/[a-z]+)?(?:/\d+)?)?"
    r"(?:\?.*)?"
)
_chosen: ContextVar[Language | None] = ContextVar("chosen_language", default=None)


def _shown(value: object) -> object:
    """In a page's words, and without the characters that reverse the direction of a dose."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable(in_page_words(value))
    return "" if value is None else value


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("medmagi.servers.web"),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    say=say,
    language=current_language,
    web_link=web_link,
    html=html,
    words=words,
    cautions=cautions,
    DESIGNS=get_args(Design),
    panel_report=decision,
    views=views,
)


def fragment(name: str, /, **values: Any) -> str:
    return _templates.get_template(f"{name}.html").render(values)


def page(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    is_posted = request.method == "POST"
    query = request.scope["query_string"].decode(errors="replace")
    address = request.scope["path"] + (f"?{query}" if query else "")
    if is_posted:  # that address cannot be opened again, but the page with the form can
        address = _HOST.sub("", request.headers.get("referer", ""))
    # A request that the guard refuses has not reached the app.
    token = "app" in request.scope and request.app.state.token
    signed_in = bool(token and status != 401 and request.cookies.get(cookie_name(token)))
    values["address"] = our_page(values.get("address", address))
    return HTMLResponse(fragment(name, signed_in=signed_in, is_posted=is_posted, **values), status)


def our_page(path: str) -> str:
    """The path, if it is of a page of this app that can be opened again."""
    return path if _OUR_PAGE.fullmatch(path) else "/"


def language_for(content: Language) -> Language:
    """A Japanese question gets a Japanese page, unless the visitor has picked a language."""
    return _chosen.get() or ("ja" if content == "ja" else current_language())


@dataclass(frozen=True)
class InVisitorsLanguage:
    """Their own pick first, then the server's setting, then their browser's."""

    app: ASGIApp
    configured: Language | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope) if scope["type"] == "http" else None
        picked = request.cookies.get(LANGUAGE_COOKIE) if request else None
        _chosen.set(cast(Language, picked) if picked in get_args(Language) else None)
        accepted = request.headers.get("accept-language", "") if request else ""
        usual: Language = "ja" if accepted.lower().startswith("ja") else "en"
        with speaking(_chosen.get() or self.configured or usual):
            await self.app(scope, receive, send)


_STATUSES = (
    (NoSuchRun, 404),
    (StillRunning, 409),
    (Busy, 429),
    (StoreError, 503),
    (InputError, 422),
)


def status_of(error: MedmagiError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def refuse(request: Request, status: int, message: str) -> Response:
    if request.scope["path"].startswith(("/api/", "/openapi.json")):
        return refuse_in_json(request, status, printable(message))
    if status == 401:
        return page(request, "signin", status)
    return page(request, "problem", status, message=message)


async def _ours(request: Request, error: MedmagiError) -> Response:
    response = refuse(request, status_of(error), str(error))
    response.headers.update(RETRY_SOON if isinstance(error, Busy) else {})
    return response


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    # FastAPI starts each place with "body", "query" or "path".
    return refuse(request, 422, explain({**problem, "loc": problem["loc"][1:]}))


async def _http(request: Request, error: HTTPException) -> Response:
    message = {
        400: say("The body cannot be read. Send it in UTF-8."),
        404: say("There is nothing at this address."),
        405: say("This address does not take {method} requests.", method=request.method),
        413: too_large(),
    }.get(error.status_code, error.detail)
    response = refuse(request, error.status_code, message)
    response.headers.update(error.headers or {})
    return response


HANDLERS: dict[Any, Any] = {
    MedmagiError: _ours,
    RequestValidationError: _invalid,
    HTTPException: _http,
}
