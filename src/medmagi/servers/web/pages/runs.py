"""A run's own page: live while it runs, and its result from then on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from medmagi import report
from medmagi.core.language import language_of, speaking
from medmagi.report.exports import documents_of
from medmagi.results import Answer, Check, Decision, Language, Result, Search
from medmagi.servers.core.live import LiveRun
from medmagi.servers.core.run_registry import RunRegistry
from medmagi.servers.web.forms import Fields, follow_up_fields
from medmagi.servers.web.pages.asking import who_would_see
from medmagi.servers.web.rendering import fragment, language_for, page
from medmagi.servers.web.state import TheRegistry
from medmagi.servers.web.views import highlighted
from medmagi.store import Run, Store

Places = Annotated[tuple[int, ...], Query(max_length=100)]
router = APIRouter(prefix="/runs/{run_id}")
# Indexing sends an event a file, and each frame is drawn from all the events so far.
_SECONDS_BETWEEN_FRAMES = 0.1
# The report is one file with its styles inside. The sandbox keeps it apart from the app.
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("")
async def run_page(run_id: str, request: Request, registry: TheRegistry) -> Response:
    run, live = registry.find(run_id), registry.live(run_id)
    if live and not live.ended:
        with speaking(_language_of(live)):
            return page(request, "running", run=run, events=live.events)
    result = registry.result(run_id)
    with speaking(language_for(result.language)):
        name, values = _layout(registry, run, result)
        shown = {"documents": documents_of(result), "cancelled": bool(live and live.stopped)}
        return page(request, name, run=run, result=result, **shown, **values)


@router.get("/live", response_class=EventSourceResponse)
async def frames(run_id: str, registry: TheRegistry) -> AsyncIterator[ServerSentEvent]:
    """Each frame is the whole picture, so a browser that rejoins has missed nothing."""
    live = registry.live(run_id)
    while live and not live.ended:
        seen = len(live.events)
        with speaking(_language_of(live)):
            frame = fragment("parts/progress", run=live.run, events=live.events)
        yield ServerSentEvent(raw_data=frame)
        await asyncio.sleep(_SECONDS_BETWEEN_FRAMES)
        await live.news_after(seen)
    yield ServerSentEvent(event="ended", raw_data="ended")


@router.get("/references/{number}")
async def reference_page(
    run_id: str,
    number: int,
    request: Request,
    registry: TheRegistry,
    start: Places = (),
    end: Places = (),
) -> Response:
    run, result = registry.find(run_id), registry.result(run_id)
    numbered = {getattr(d, "number", n): d for n, d in enumerate(documents_of(result), 1)}
    if (document := numbered.get(number)) is None:
        raise HTTPException(404)
    pieces = highlighted(document.text, zip(start, end, strict=False))
    with speaking(language_for(result.language)):
        return page(request, "reference", run=run, number=number, document=document, pieces=pieces)


@router.get("/report")
async def bench_report(run_id: str, registry: TheRegistry) -> Response:
    if registry.find(run_id).kind != "bench":
        raise HTTPException(404)
    html = await asyncio.to_thread(
        _report, registry.result(run_id), Store(registry.catalog.settings.home)
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.post("/cancel")
async def cancel(run_id: str, registry: TheRegistry) -> Response:
    await registry.cancel(run_id)
    return RedirectResponse(f"/runs/{run_id}", 303)


@router.post("/delete")
async def delete(run_id: str, registry: TheRegistry) -> Response:
    await registry.delete(run_id)
    return RedirectResponse("/history", 303)


def _report(result: Result, store: Store) -> str:
    from medmagi.report.bench import html_report

    with closing(store):
        return html_report(result, store)


def _language_of(live: LiveRun) -> Language:
    return language_for(live.request.language or language_of(live.request.title))


def _layout(registry: RunRegistry, run: Run, result: Result) -> tuple[str, Fields]:
    """The template for a result, and what it needs besides."""
    if isinstance(result, Answer):
        live = registry.live(run.id)
        fields = follow_up_fields(run.id, result, live.request if live else None, registry.catalog)
        seen_by = who_would_see("ask", fields, registry.catalog)
        return "answer", {"fields": fields, "catalog": registry.catalog, **seen_by}
    if isinstance(result, Decision):
        return "decision", {}
    name = run.kind if isinstance(result, Check | Search) else "outline"
    return name, {"lines": report.outline(run.kind, result)}
