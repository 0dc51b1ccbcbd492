"""The pages of a screening as a whole: upload, cost, progress, results and downloads."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.background import BackgroundTask
from starlette.datastructures import FormData, UploadFile

from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.report.events import describe
from medmagi.report.screen import human_lines, pilot_lines
from medmagi.review.decisions.reading import read_decisions
from medmagi.review.prisma import in_words
from medmagi.review.screening.output import write_screened
from medmagi.review.screening.ranking import ranks_of
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.verdicts import Decided
from medmagi.servers.web.rendering import fragment, page, status_of
from medmagi.servers.web.screening import queues
from medmagi.servers.web.screening.setup import PilotForm, Setup, for_a_page, typed
from medmagi.servers.web.screening.workspace import (
    TheWorkspace,
    TheWorkspaces,
    Workspace,
    Workspaces,
    keep_upload,
)
from medmagi.servers.web.state import TheForm

router = APIRouter(prefix="/screen")
_MOST_FILES = 200


@router.get("")
async def start_page(request: Request, workspaces: TheWorkspaces) -> Response:
    return _form(request, workspaces, Setup(models=tuple(workspaces.catalog.models)))


@router.get("/upload")
async def back_to_the_form() -> Response:
    """Where a refused upload leaves the browser, and so where a change of language leads."""
    return RedirectResponse("/screen", 303)


@router.post("/upload")
async def upload(request: Request, workspaces: TheWorkspaces) -> Response:
    async with request.form(max_files=_MOST_FILES) as form:
        reading = {n: typed(form, n) for n in ("title_column", "abstract_column", "encoding")}
        ticks = {name: name in form for name in ("blind", "titles_alone")}
        setup = Setup.model_validate(reading | ticks).with_panel(form)
        try:
            if not workspaces.catalog.settings.save:
                raise InputError(
                    say("This server saves nothing, so it cannot keep your decisions.")
                )
            if not (uploads := _uploads_in(form)):
                raise InputError(say("Choose a file under “Search exports”."))
            setup.check_form(workspaces.catalog)
            workspace = await workspaces.create(uploads, setup)
        except MedmagiError as error:
            return _form(request, workspaces, setup, error)
    return RedirectResponse(f"/screen/{workspace.id}", 303)


@router.get("/{screening_id}")
async def overview(request: Request, workspace: TheWorkspace, taken: int | None = None) -> Response:
    return await _page(request, workspace, taken=taken)


@router.get("/{screening_id}/progress")
async def progress(workspace: TheWorkspace) -> Response:
    """With no content once the run has ended."""
    if not workspace.is_running:
        return Response(status_code=204)
    waits = [describe(event) for event in workspace.waits.values()]
    return HTMLResponse(fragment("screening/progress", progress=workspace.progress(), waits=waits))


@router.post("/{screening_id}/start")
async def start(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    try:
        await workspace.start(PilotForm.of(form) if "pilot" in form else None)
    except MedmagiError as error:
        given = {name: typed(form, name) for name in PilotForm.model_fields}
        return await _page(
            request, workspace, error, **({"trial": given} if "pilot" in form else {})
        )
    return _back_to(workspace)


@router.post("/{screening_id}/stop")
async def stop(workspace: TheWorkspace) -> Response:
    await workspace.stop()
    return _back_to(workspace)


@router.post("/{screening_id}/criteria")
async def change(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    setup = workspace.setup.with_panel(form)
    try:
        setup.check_form(workspace.catalog)
        await workspace.change(setup)
    except MedmagiError as error:
        return await _page(request, workspace, error, fields=setup)
    return _back_to(workspace)


@router.post("/{screening_id}/blind")
async def hide_votes(form: TheForm, workspace: TheWorkspace) -> Response:
    workspace.hide_votes(typed(form, "blind") == "on")
    return _back_to(workspace)


@router.post("/upload/{screening_id}")
async def take_decisions(request: Request, workspace: TheWorkspace) -> Response:
    async with request.form(max_files=1) as form:
        with tempfile.TemporaryDirectory() as folder:
            try:
                if not (uploads := _uploads_in(form)):
                    raise InputError(say("Choose a file under “Decisions from a file”."))
                path = await asyncio.to_thread(keep_upload, uploads[0], Path(folder))
                choices = await asyncio.to_thread(
                    read_decisions, path, workspace.review, workspace.setup.encoding or None
                )
            except InputError as error:
                return await _page(request, workspace, InputError(for_a_page(error, Path(folder))))
    await workspace.decide(choices)
    return RedirectResponse(f"/screen/{workspace.id}?taken={len(choices)}", 303)


@router.post("/{screening_id}/delete")
async def delete(screening_id: str, workspaces: TheWorkspaces) -> Response:
    await workspaces.delete(screening_id)
    return RedirectResponse("/screen", 303)


@router.get("/{screening_id}/prisma.svg")
async def diagram(workspace: TheWorkspace) -> Response:
    result = await asyncio.to_thread(workspace.summary)
    return Response(result.to_svg(), media_type="image/svg+xml")


@router.get("/{screening_id}/methods.txt")
async def methods(workspace: TheWorkspace) -> Response:
    return PlainTextResponse((await asyncio.to_thread(workspace.summary)).methods)


@router.get("/{screening_id}/download")
async def download(
    workspace: TheWorkspace,
    kind: Literal["xlsx", "csv", "ris", "nbib", "jsonl"] = "xlsx",
    only: Decided | Literal[""] = "",
    ranked: bool = False,
) -> Response:
    review, folder = workspace.review.snapshot(), tempfile.mkdtemp()
    wanted, records = ScreenRequest(only=[only], ranked=ranked), review.everything
    out = Path(folder, f"{only or 'screened'}.{kind}")
    try:
        ranks = await asyncio.to_thread(ranks_of, review, records)
        await asyncio.to_thread(write_screened, out, review, wanted, records, ranks)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(out, filename=out.name, background=BackgroundTask(shutil.rmtree, folder))


def _uploads_in(form: FormData) -> list[UploadFile]:
    return [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]


def _form(
    request: Request, workspaces: Workspaces, setup: Setup, error: MedmagiError | None = None
) -> Response:
    return page(
        request,
        "screening/start",
        status_of(error) if error else 200,
        fields=setup,
        catalog=workspaces.catalog,
        screenings=workspaces.listed(),
        error=for_a_page(error or "", workspaces.home),
    )


def _back_to(workspace: Workspace) -> Response:
    return RedirectResponse(f"/screen/{workspace.id}", 303)


async def _page(
    request: Request, workspace: Workspace, error: MedmagiError | None = None, **given: Any
) -> Response:
    values = await asyncio.to_thread(_overview_values, workspace)
    values["error"] = for_a_page(error or "", workspace.folder)
    # A change of language leads back to this address, which a form's own does not serve.
    request.scope.update(path=f"/screen/{workspace.id}", query_string=b"")
    return page(request, "screening/overview", status_of(error) if error else 200, **values | given)


def _overview_values(workspace: Workspace) -> dict[str, Any]:
    is_running, result, setup = workspace.is_running, workspace.summary(), workspace.setup
    assert result.flow
    values: dict[str, Any] = {
        "workspace": workspace,
        "is_running": is_running,
        "catalog": workspace.catalog,
        "fields": setup,
        "trial": setup.trial or PilotForm(),
        "result": result,
        "progress": result.progress,
        "diagram": in_words(result.flow),
        "human": list(human_lines(result.human)) if result.human else [],
        "unreadable": result.review_because.get("no_abstract", 0),
        "lists": queues.sizes(workspace),
        "problem": workspace.problem,
        "forecast": None,
        "pilot": [],
        "waits": [],
        "taken": None,
    }
    # A pilot may have reached every record of a small file.
    if not is_running and (setup.trial or not result.progress.complete):
        try:
            values["forecast"] = workspace.forecast()
            if (trial := workspace.trial()) and (pilot := trial.pilot()):
                values["pilot"] = list(pilot_lines(pilot))
        except InputError as error:
            values["problem"] = str(error)
        values["problem"] = values["problem"] or workspace.review.first_error or ""
    values["problem"] = for_a_page(values["problem"], workspace.folder)
    return values
