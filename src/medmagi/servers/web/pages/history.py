"""The list of runs, each with its verdict, and follow-ups beneath the question that they follow."""

import math
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from medmagi import report
from medmagi.errors import InputError
from medmagi.report import steps
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web.forms import Fields
from medmagi.servers.web.rendering import page
from medmagi.servers.web.state import TheRegistry
from medmagi.servers.web.wording import in_page_words
from medmagi.store import Run

router = APIRouter()
RUNS_PER_PAGE = 50


@router.get("/history")
async def history_page(
    request: Request,
    registry: TheRegistry,
    q: str = "",
    number: Annotated[int, Query(alias="page", ge=1, le=100_000)] = 1,
) -> Response:
    saves, first = registry.catalog.settings.save, (number - 1) * RUNS_PER_PAGE
    runs = registry.runs(q, first + RUNS_PER_PAGE + 1)[first:] if saves else []
    if saves and not runs and (earlier := registry.runs(q, first)):  # its last row was deleted
        last = math.ceil(len(earlier) / RUNS_PER_PAGE)
        return RedirectResponse(f"/history?{urlencode({'q': q, 'page': last})}", 303)
    threads = _threads(runs[:RUNS_PER_PAGE], registry)
    return page(
        request,
        "history",
        threads=[[_entry(run, registry) for run in thread] for thread in threads],
        has_more=len(runs) > RUNS_PER_PAGE,
        number=number,
        q=q,
        saves=saves,
    )


def _threads(newest_first: list[Run], registry: RunRegistry) -> list[list[Run]]:
    """The one last added to comes first. Within one, each run comes after what it follows."""
    by_first: dict[str, list[list[Run]]] = {}
    for run in newest_first:
        chain = [*registry.earlier(run), run]
        by_first.setdefault(chain[0].id, []).insert(0, chain)
    return [
        list({run.id: run for chain in chains for run in chain}.values())
        for chains in by_first.values()
    ]


def _entry(run: Run, registry: RunRegistry) -> Fields:
    try:
        result = registry.result(run.id) if run.finished and run.state != "running" else None
        gist = report.gist(run.kind, in_page_words(result)) if result else []
    except InputError as error:  # one damaged run must not hide the others, or its Delete button
        result, gist = None, [report.Line("warning", str(error))]
    return {
        "run": run,
        "labels": steps.labels(result) if result else [],
        "read_as": getattr(result, "searched_as", None),
        "verdict": [line for line in gist if line.kind != "warning"],
        "warnings": [in_page_words(line.text) for line in gist if line.kind == "warning"],
        "is_elsewhere": run.state == "running" and not registry.live(run.id),
    }
