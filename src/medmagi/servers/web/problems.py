"""Every refusal in one form: a line of JSON for a program, a page for a person."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError, StoreError
from medmagi.report.lines import printable
from medmagi.servers.core.guard import refuse_in_json
from medmagi.servers.core.limits import RETRY_SOON, Busy, too_large
from medmagi.servers.core.requests import explain
from medmagi.servers.core.run_registry import NoSuchRun
from medmagi.servers.web.rendering import page
from medmagi.servers.web.wording import refusal_in_page_words
from medmagi.store import StillRunning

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
    return page(request, "problem", status, message=refusal_in_page_words(message))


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
