"""The list of runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from medmagi.web.rendering import page
from medmagi.web.state import TheDesk

router = APIRouter()
RUNS_PER_PAGE = 50


@router.get("/history")
async def history_page(
    request: Request,
    desk: TheDesk,
    q: str = "",
    number: Annotated[int, Query(alias="page", ge=1, le=100_000)] = 1,
) -> Response:
    first = (number - 1) * RUNS_PER_PAGE
    runs = desk.runs(q, first + RUNS_PER_PAGE + 1)[first:]
    return page(
        request,
        "history",
        runs=runs[:RUNS_PER_PAGE],
        running={run.id for run in runs if (live := desk.live(run.id)) and not live.ended},
        has_more=len(runs) > RUNS_PER_PAGE,
        number=number,
        q=q,
        saves=desk.menu.settings.save,
    )
