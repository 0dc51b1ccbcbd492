"""Every refusal in one form: a line of JSON for a program, a page for a person."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from medmagi.errors import InputError, MedmagiError, StoreError
from medmagi.language import say
from medmagi.report.lines import printable
from medmagi.serving.desk import NoSuchRun
from medmagi.serving.guard import refuse_in_json
from medmagi.serving.limits import RETRY_SOON, Busy
from medmagi.serving.requests import explain
from medmagi.web.rendering import page

_STATUSES = ((NoSuchRun, 404), (Busy, 429), (StoreError, 503), (InputError, 422))


def status_of(error: MedmagiError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def refuse(request: Request, status: int, message: str) -> Response:
    if request.scope["path"].startswith(("/api/", "/openapi.json")):
        return refuse_in_json(request, status, printable(message))
    if status == 401:
        return page(request, "signin", status, next=request.scope["path"])
    return page(request, "problem", status, message=message)


async def _ours(request: Request, error: MedmagiError) -> Response:
    response = refuse(request, status_of(error), str(error))
    response.headers.update(RETRY_SOON if isinstance(error, Busy) else {})
    return response


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    return refuse(request, 422, explain(error.errors()))


async def _http(request: Request, error: HTTPException) -> Response:
    missing = error.status_code == 404
    message = say("There is nothing at this address.") if missing else error.detail
    response = refuse(request, error.status_code, message)
    response.headers.update(error.headers or {})
    return response


HANDLERS: dict[Any, Any] = {
    MedmagiError: _ours,
    RequestValidationError: _invalid,
    HTTPException: _http,
}
