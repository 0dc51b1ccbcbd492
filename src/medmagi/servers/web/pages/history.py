"""The list of runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from medmagi.servers.web.rendering import page
from medmagi.servers.web.state import TheRegistry

router = APIRouter()
RUNS_PER_PAGE = 50


@router.get("/history")
async def history_page(
    request: Request,
    registry: TheRegistry,
    q: str = "",
    number: Annotated[int, Query(alias="page", ge=1, le=100_000)] = 1,
) -> Response:
    first = (number - 1) * RUNS_PER_PAGE
    runs = registry.runs(q, first + RUNS_PER_PAGE + 1)[first:]
    return page(
        request,
        "history",
        runs=runs[:RUNS_PER_PAGE],
        running={run.id for run in runs if (live := registry.live(run.id)) and not live.ended},
        has_more=len(runs) > RUNS_PER_PAGE,
        number=number,
        q=q,
        saves=registry.catalog.settings.save,
    )
