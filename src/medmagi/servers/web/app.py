"""Builds the web app from the API, the pages and the access checks."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medmagi.report.html import STYLES
from medmagi.servers.access import Guard
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import api, screening
from medmagi.servers.web.pages import asking, history, references, runs, signin
from medmagi.servers.web.rendering import HANDLERS, InVisitorsLanguage, refuse

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Not no-referrer, under which a browser sends our own forms with the Origin "null".
    "Referrer-Policy": "same-origin",
    # Questions may be about patients, and a deleted run must not linger in a browser's cache.
    "Cache-Control": "no-store",
}
_OPEN_PATHS = ("/static/", "/sign-in", "/sign-out", "/language/")
# Windows' registry may give these other types, and a browser then refuses the files.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def web_app(registry: RunRegistry, token: str | None = None, *, is_local: bool = False) -> ASGIApp:
    app = FastAPI(
        title="medmagi",
        version=version("medmagi"),
        summary="Cited, checked answers to medical questions from a panel of language models.",
        # Both of FastAPI's documentation pages load scripts from another host.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=HANDLERS,
    )
    app.state.registry, app.state.token = registry, token
    app.include_router(api.router)
    for pages in (asking, runs, references, history, signin, screening):
        app.include_router(pages.router, include_in_schema=False)
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static/report", StaticFiles(directory=STYLES))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    guarded = Guard(
        app,
        token,
        refuse,
        _OPEN_PATHS,
        upload_paths=("/screen/upload",),
        is_local=is_local,
    )
    return _with_headers(InVisitorsLanguage(guarded, registry.catalog.settings.language))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-cache"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped
