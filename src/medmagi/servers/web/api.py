"""The HTTP API. A job's reply is the result that --json prints."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel

from medmagi.core.language import speaking
from medmagi.errors import MedmagiError
from medmagi.events import Event, ProgressEvent, SeatEvent, StageEvent
from medmagi.report.events import describe
from medmagi.report.exports import MEDIA_TYPES, Format, exported
from medmagi.results import Answer, Check, Decision, Result, Search
from medmagi.servers.requests import REQUESTS, RemoteRequest
from medmagi.servers.runs import LiveRun
from medmagi.servers.web.state import TheRegistry
from medmagi.servers.web.wording import in_page_words
from medmagi.store import Run


class ErrorReply(BaseModel):
    detail: str


class Started(BaseModel):
    """A job that is still running, and where to find it."""

    id: str
    result: str
    events: str


class Choices(BaseModel):
    """The names that requests to this server may use."""

    models: list[str]
    sources: list[str]
    libraries: list[str]


def _problems(causes: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    # Spelled out, or a route that streams events would claim to send these as events too.
    content = {"application/json": {"schema": ErrorReply.model_json_schema()}}
    return {status: {"description": why, "content": content} for status, why in causes.items()}


_ANY = {
    401: "The access token is missing or wrong.",
    403: "The Host or the Origin is foreign.",
    422: "Bad input.",
    503: "The store of runs cannot be used.",
}
_OF_A_JOB = {
    400: "The body cannot be read.",
    404: "There is no such run to follow up.",
    413: "The body is too large.",
    429: "Too many jobs at once.",
}
_NO_RUN = _problems({404: "There is no such run."})
_ELSEWHERE = _NO_RUN | _problems({409: "The run is under way in another process."})
_RUNNING: dict[int | str, dict[str, Any]] = {202: {"model": Started, "description": "Running."}}
_EVENT_NAMES = {StageEvent: "stage", SeatEvent: "seat", ProgressEvent: "progress"}
# Guard checks the token. This only puts it in the schema.
_BEARER = HTTPBearer(
    auto_error=False, description="The token in the link that the server printed, or MEDMAGI_TOKEN."
)

router = APIRouter(
    prefix="/api/v1",
    responses=_problems(_ANY),
    dependencies=[Depends(_BEARER)],
    generate_unique_id_function=lambda route: route.name,
)
Wait = Annotated[bool, Query(description="False replies at once with 202 and the run's id.")]


def _add_job(kind: type[RemoteRequest]) -> None:
    async def post(
        body: Any, request: Request, registry: TheRegistry, wait: Wait = True
    ) -> Response:
        live = await registry.start(body)
        return _json(await _while_connected(request, live)) if wait else _started(live)

    post.__annotations__["body"] = kind
    router.add_api_route(
        f"/{kind.kind}",
        post,
        methods=["POST"],
        name=kind.kind,
        description=kind.__doc__,
        response_model=kind.returns,
        responses=_RUNNING | _problems(_OF_A_JOB),
    )


for _kind in REQUESTS.values():
    _add_job(_kind)


@router.get("/choices")
async def choices(registry: TheRegistry) -> Choices:
    return Choices(**registry.catalog.names())


@router.get("/runs")
async def list_runs(
    registry: TheRegistry,
    containing: Annotated[str, Query(max_length=1000)] = "",
    limit: Annotated[int, Query(ge=1, le=100_000)] = 100,
) -> list[Run]:
    """Newest first."""
    return registry.runs(containing, limit)


@router.get(
    "/runs/{run_id}",
    response_model=Answer | Search | Check | Decision | Result,
    responses=_RUNNING | _NO_RUN,
)
async def get_run(run_id: str, registry: TheRegistry) -> Response:
    live = registry.live(run_id)
    return _started(live) if live and not live.ended else _json(registry.result(run_id))


async def _known(run_id: str, registry: TheRegistry) -> None:
    """A dependency, because a stream cannot change its status once it has begun."""
    registry.find(run_id)


@router.get(
    "/runs/{run_id}/events",
    response_class=EventSourceResponse,
    responses=_NO_RUN,
    dependencies=[Depends(_known)],
)
async def run_events(
    run_id: str, registry: TheRegistry, last_event_id: Annotated[int, Header(ge=0, le=10**9)] = 0
) -> AsyncIterator[ServerSentEvent]:
    """Events named stage, seat and progress from the start, and then one result or error."""
    if live := registry.live(run_id):
        async for event in live.follow(last_event_id):
            last_event_id += 1
            yield _sent(event, last_event_id)
    try:
        yield ServerSentEvent(event="result", raw_data=registry.result(run_id).model_dump_json())
    except MedmagiError as error:
        yield ServerSentEvent(event="error", raw_data=json.dumps({"detail": str(error)}))


@router.get(
    "/runs/{run_id}/export",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}} | _NO_RUN,
)
async def export_run(run_id: str, registry: TheRegistry, format: Format = "md") -> Response:
    """The report as Markdown or HTML, the result as JSON, or its references as RIS."""
    run = registry.find(run_id)
    attachment = {"Content-Disposition": f'attachment; filename="medmagi-{run.id}.{format}"'}
    result = registry.result(run_id)
    with speaking(result.language):
        worded = result if format == "json" else in_page_words(result, is_shared=True)
        text = exported(run.kind, worded, format)
    return Response(text, headers=attachment, media_type=MEDIA_TYPES[format])


@router.post("/runs/{run_id}/cancel", status_code=204, responses=_ELSEWHERE)
async def cancel_run(run_id: str, registry: TheRegistry) -> None:
    """Stop the calls. The run ends with what it has."""
    await registry.cancel(run_id)


@router.delete("/runs/{run_id}", status_code=204, responses=_ELSEWHERE)
async def delete_run(run_id: str, registry: TheRegistry) -> None:
    """Erase a run, with the cached model replies that it used."""
    await registry.delete(run_id)


async def _while_connected(request: Request, live: LiveRun) -> Result:
    """Calls cost money, so they stop when the caller hangs up."""

    async def stop_on_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        live.stop()

    watcher = asyncio.create_task(stop_on_hang_up())
    try:
        return await live.outcome()
    finally:
        watcher.cancel()


def _json(model: BaseModel, status: int = 200) -> Response:
    return Response(model.model_dump_json(), status, media_type="application/json")


def _started(live: LiveRun) -> Response:
    place = f"{router.prefix}/runs/{live.id}"
    response = _json(Started(id=live.id, result=place, events=f"{place}/events"), 202)
    response.headers["Location"] = place
    return response


def _sent(event: Event, number: int) -> ServerSentEvent:
    data = json.dumps({**asdict(event), "text": describe(event)})
    return ServerSentEvent(event=_EVENT_NAMES[type(event)], id=str(number), raw_data=data)
