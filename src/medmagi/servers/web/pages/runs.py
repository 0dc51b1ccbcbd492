"""A run's own page: live while it runs, and its result from then on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from medmagi import report
from medmagi.core.language import language_of, speaking
from medmagi.panel.question import lettered
from medmagi.report.decision import terms
from medmagi.report.exports import documents_of
from medmagi.report.text import to_note
from medmagi.results import Answer, Decision, Language, Result
from medmagi.servers.runs import LiveRun, RunRegistry
from medmagi.servers.web.forms import ADDRESSES, Fields, fields_like
from medmagi.servers.web.pages.asking import form_values
from medmagi.servers.web.pages.signin import back_to
from medmagi.servers.web.progress import Progress, final_lights
from medmagi.servers.web.rendering import fragment, language_for, page
from medmagi.servers.web.state import TheForm, TheRegistry
from medmagi.servers.web.views import page_lines, request_rows
from medmagi.servers.web.wording import in_page_words
from medmagi.store import Run, Store

router = APIRouter(prefix="/runs/{run_id}")
# Indexing sends an event a file, and each frame is drawn from all the events so far.
_SECONDS_BETWEEN_FRAMES = 0.1
# The report is one file with its styles inside. The sandbox keeps it apart from the app.
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("")
async def run_page(run_id: str, request: Request, registry: TheRegistry) -> Response:
    run, live = registry.find(run_id), registry.live(run_id)
    if not live:
        with closing(Store(registry.catalog.settings.home)) as store:
            if folder := store.folder_of(run.id):  # a review has pages of its own
                return RedirectResponse(f"/screen/{folder.name}", 303)
    if not run.finished or run.state == "running":
        with speaking(_language_of(live) if live else language_for(language_of(run.title))):
            values = _context(run, registry) | {"terms": _terms(registry.request(run.id).inputs)}
            if live and not live.ended:
                saves = live.kept.settings["save"]
                return page(request, "running", progress=_progress(live), saves=saves, **values)
            error = in_page_words(str(live.error)) if live else ""
            return page(request, "unfinished", error=error, **values)
    result = registry.result(run_id)
    with speaking(language_for(result.language)):
        result = in_page_words(result)
        name, values = _layout(registry, run, result)
        values |= _context(run, registry) | {"lines": page_lines(run, result)}
        return page(request, name, result=result, documents=documents_of(result), **values)


@router.get("/live", response_class=EventSourceResponse)
async def frames(run_id: str, registry: TheRegistry) -> AsyncIterator[ServerSentEvent]:
    """Each frame is the whole picture, so a browser that rejoins has missed nothing."""
    live = registry.live(run_id)
    while live and not live.ended:
        seen = len(live.events)
        with speaking(_language_of(live)):
            frame = fragment("parts/progress", run=live.run, progress=_progress(live))
        yield ServerSentEvent(raw_data=frame)
        await asyncio.sleep(_SECONDS_BETWEEN_FRAMES)
        await live.news_after(seen)
    yield ServerSentEvent(event="ended", raw_data="ended")


@router.get("/state")
async def state(run_id: str, registry: TheRegistry) -> Response:
    """For History, and the page of a run in another process, which get no frames."""
    return PlainTextResponse(registry.find(run_id).state)


@router.get("/note")
async def note(run_id: str, registry: TheRegistry) -> Response:
    if not isinstance(answer := registry.result(run_id), Answer):
        raise HTTPException(404)
    with speaking(answer.language):
        lines = report.outline("ask", in_page_words(answer, is_shared=True))
        return PlainTextResponse(to_note(lines))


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
async def delete(run_id: str, form: TheForm, registry: TheRegistry) -> Response:
    await registry.delete(run_id)
    return back_to(str(form.get("next", "/history")))


def _report(result: Result, store: Store) -> str:
    from medmagi.report.bench import html_report

    with closing(store):
        return html_report(result, store)


def _progress(live: LiveRun) -> Progress:
    choices = lettered(live.kept.inputs.get("choices", []))
    return Progress.of(live.request.kind, choices, live.events)


def _terms(inputs: Fields) -> list[report.Line]:
    """A vote's criteria or a debate's choices, while there is no result to give them."""
    criteria = {side: inputs[side] for side in ("yes", "no") if inputs.get(side)}
    return terms(criteria, lettered(inputs.get("choices", [])), inputs.get("select"))


def _language_of(live: LiveRun) -> Language:
    return language_for(live.request.language or language_of(live.request.title))


def _context(run: Run, registry: RunRegistry) -> Fields:
    """What surrounds a run in any state: its thread, and what was asked."""
    earlier = [each for each in registry.earlier(run) if each.finished]
    request = registry.request(run.id)
    return {
        "run": run,
        "earlier": [(each, in_page_words(registry.result(each.id))) for each in earlier],
        "follow_ups": registry.follow_ups(run),
        "asked": [] if request.is_inferred else request_rows(run.kind, request),
        "can_repeat": run.kind in ADDRESSES,
    }


def _layout(registry: RunRegistry, run: Run, result: Result) -> tuple[str, Fields]:
    """The template for a result, and what it needs besides."""
    if isinstance(result, Answer):
        fields, basis = fields_like(run, registry)
        # A run that came to nothing has nothing to follow up, so its question is offered again.
        if not result.failed and run.state == "finished":
            fields |= {"question": "", "follows": run.id}
        return "answer", form_values("ask", fields, basis, registry)
    return "result", {"lights": final_lights(result)} if isinstance(result, Decision) else {}
