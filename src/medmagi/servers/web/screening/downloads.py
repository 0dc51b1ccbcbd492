"""What leaves a screening: its records, its diagram and its methods paragraph."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.background import BackgroundTask

from medmagi.review.screening.likeness import ranks_of
from medmagi.review.screening.outcomes import selected, write_outcomes
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import Decided
from medmagi.servers.web.screening.workspaces import TheWorkspace

router = APIRouter(prefix="/screen/{screening_id}")


@router.get("/prisma.svg")
async def diagram(workspace: TheWorkspace) -> Response:
    result = await asyncio.to_thread(workspace.summary)
    return Response(result.to_svg(), media_type="image/svg+xml")


@router.get("/methods.txt")
async def methods(workspace: TheWorkspace) -> Response:
    return PlainTextResponse((await asyncio.to_thread(workspace.summary)).methods)


@router.get("/download")
async def records(
    workspace: TheWorkspace,
    kind: Literal["xlsx", "csv", "ris", "nbib", "jsonl"] = "xlsx",
    only: Decided | Literal[""] = "",
    ranked: bool = False,
) -> Response:
    folder = tempfile.mkdtemp()
    out = Path(folder, f"{only or 'screened'}.{kind}")
    try:
        await asyncio.to_thread(_write, out, workspace.review.snapshot(), only, ranked=ranked)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(out, filename=out.name, background=BackgroundTask(shutil.rmtree, folder))


def _write(out: Path, review: Review, only: str, *, ranked: bool) -> None:
    ranks = ranks_of(review, review.everything)
    indexes = selected(review, review.everything, only.split(), ranks if ranked else None)
    write_outcomes(out, review, indexes, ranks)
