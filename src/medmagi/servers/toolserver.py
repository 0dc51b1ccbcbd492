"""Serves web or PubMed search over POST /execute, which evidence/toolserver.py reads."""

import json
from typing import Any

from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from medmagi.core.language import say, speaking
from medmagi.core.limits import JOBS_AT_ONCE, checked_text
from medmagi.core.redaction import redact
from medmagi.core.settings import Settings
from medmagi.errors import InputError, MedmagiError
from medmagi.evidence.registry import open_source
from medmagi.evidence.source import Found, Query
from medmagi.evidence.toolserver import HINTS_HEADER, SERVER_NAMES, Hints
from medmagi.job import Job
from medmagi.results import Document
from medmagi.servers.access import RETRY_SOON, Busy, Guard, too_large

PORTS = {"web": 8001, "pubmed": 8002}
_HOW_TO_ASK = 'Send POST /execute with JSON like {{"query": "..."}}.'


class _Body(BaseModel):
    query: str


def tool_server(
    source: str, settings: Settings, token: str | None = None, max_jobs: int = JOBS_AT_ONCE
) -> ASGIApp:
    open_source(Job(settings), source)  # a bad address or key is refused at the start
    tool = _Endpoint(source, settings, max_jobs)
    routes = [Route("/execute", tool.execute, methods=["POST"])]
    handlers: dict[Any, Any] = {HTTPException: tool.refuse}
    app = Starlette(routes=routes, exception_handlers=handlers)
    return Guard(app, token, lambda _request, status, message: tool.error(status, message))


class _Endpoint:
    def __init__(self, source: str, settings: Settings, max_jobs: int) -> None:
        self._source, self._settings, self._max_jobs = source, settings, max_jobs
        self._running = 0

    async def execute(self, request: Request) -> Response:
        try:
            # Unlike pydantic, json honours the byte-order mark of a body written on Windows.
            body = _Body.model_validate(json.loads(await request.body()))
            text = checked_text(body.query, say("query"))
            hints = Hints.model_validate_json(request.headers.get(HINTS_HEADER, "{}"))
            settings = self._settings.changed(since=hints.since, types=hints.types)
        except (ValueError, RecursionError):
            return self.error(400, f"{say('The request cannot be read.')} {say(_HOW_TO_ASK)}")
        except InputError as error:
            return self.error(400, str(error))
        if self._running >= self._max_jobs:
            return self.error(429, str(Busy(self._max_jobs)))
        with speaking(hints.language):
            return await self._search(
                Job(settings), hints.query(text), hints.limit or settings.limit
            )

    async def refuse(self, _request: Request, error: HTTPException) -> Response:
        message = too_large() if error.status_code == 413 else f"{error.detail}. {say(_HOW_TO_ASK)}"
        response = self.error(error.status_code, message)
        response.headers.update(error.headers or {})
        return response

    def error(self, status: int, message: str, **extras: object) -> Response:
        reply = {"source": SERVER_NAMES[self._source], "status": "error", "error_message": message}
        return JSONResponse(reply | extras, status, RETRY_SOON if status == 429 else None)

    async def _search(self, job: Job, query: Query, limit: int) -> Response:
        self._running += 1
        try:
            found = await open_source(job, self._source).search(query, limit)
        except MedmagiError as error:
            # Status 200: the retries are already spent, and a client should not add its own.
            return self.error(200, str(error), hosts=sorted(job.meter.hosts))
        finally:
            self._running -= 1
            await job.close()
        reply = json.dumps({**self._success(found), "hosts": sorted(job.meter.hosts)})
        return Response(redact(reply), media_type="application/json")

    def _success(self, found: Found) -> dict[str, Any]:
        return {
            "source": SERVER_NAMES[self._source],
            "status": "success",
            "results": [self._hit(document) for document in found.documents],
            "related": [self._hit(document) for document in found.related],
            "query": found.query,
            "queries": found.queries,
            "translation": found.translation,
            "count": found.count,
            "notes": found.notes,
        }

    def _hit(self, document: Document) -> dict[str, Any]:
        key = {"url": document.url} if self._source == "web" else {"id": document.id}
        extras = document.model_dump(exclude={"id", "url", "title", "text", "found_in"})
        return {"title": document.title, "snippet": document.text, **key, **extras}
