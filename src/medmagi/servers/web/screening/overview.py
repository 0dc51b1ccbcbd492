"""A screening's own page: its cost, its progress, what is left to decide, and its results."""

import asyncio
import tempfile
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.report.events import describe
from medmagi.report.screen import human_lines, pilot_lines
from medmagi.review.decisions.reading import read_decisions
from medmagi.review.prisma import in_words
from medmagi.servers.web.rendering import fragment, page, status_of
from medmagi.servers.web.screening import controls, queues
from medmagi.servers.web.screening.setup import Trial
from medmagi.servers.web.screening.workspace import Workspace
from medmagi.servers.web.screening.workspaces import TheWorkspace, TheWorkspaces, keep_upload
from medmagi.servers.web.state import TheForm

router = APIRouter(prefix="/screen")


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
        await workspace.start(controls.trial_in(form) if "pilot" in form else None)
    except MedmagiError as error:
        typed = {name: controls.typed(form, name) for name in Trial.model_fields}
        return await _page(
            request, workspace, error, **({"trial": typed} if "pilot" in form else {})
        )
    return _back_to(workspace)


@router.post("/{screening_id}/stop")
async def stop(workspace: TheWorkspace) -> Response:
    await workspace.stop()
    return _back_to(workspace)


@router.post("/{screening_id}/criteria")
async def change(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    setup = controls.with_panel(workspace.setup, form)
    try:
        controls.check(setup, workspace.catalog)
        await workspace.change(setup)
    except MedmagiError as error:
        return await _page(request, workspace, error, fields=setup)
    return _back_to(workspace)


@router.post("/{screening_id}/blind")
async def hide_votes(form: TheForm, workspace: TheWorkspace) -> Response:
    workspace.hide_votes(controls.typed(form, "blind") == "on")
    return _back_to(workspace)


@router.post("/upload/{screening_id}")
async def take_decisions(request: Request, workspace: TheWorkspace) -> Response:
    async with request.form(max_files=1) as form:
        with tempfile.TemporaryDirectory() as folder:
            try:
                if not (uploads := controls.uploads_in(form)):
                    raise InputError(say("Choose a file under “Decisions from a file”."))
                path = await asyncio.to_thread(keep_upload, uploads[0], Path(folder))
                choices = await asyncio.to_thread(
                    read_decisions, path, workspace.review, workspace.setup.encoding or None
                )
            except InputError as error:
                return await _page(
                    request, workspace, InputError(controls.for_a_page(error, Path(folder)))
                )
    await workspace.decide(choices)
    return RedirectResponse(f"/screen/{workspace.id}?taken={len(choices)}", 303)


@router.post("/{screening_id}/delete")
async def delete(screening_id: str, workspaces: TheWorkspaces) -> Response:
    await workspaces.delete(screening_id)
    return RedirectResponse("/screen", 303)


def _back_to(workspace: Workspace) -> Response:
    return RedirectResponse(f"/screen/{workspace.id}", 303)


async def _page(
    request: Request, workspace: Workspace, error: MedmagiError | None = None, **given: Any
) -> Response:
    values = await asyncio.to_thread(_standing, workspace)
    values["error"] = controls.for_a_page(error or "", workspace.folder)
    # A change of language leads back to this address, which a form's own does not serve.
    request.scope.update(path=f"/screen/{workspace.id}", query_string=b"")
    return page(request, "screening/overview", status_of(error) if error else 200, **values | given)


def _standing(workspace: Workspace) -> dict[str, Any]:
    is_running, result, setup = workspace.is_running, workspace.summary(), workspace.setup
    assert result.flow
    values: dict[str, Any] = {
        "workspace": workspace,
        "is_running": is_running,
        "catalog": workspace.catalog,
        "fields": setup,
        "trial": setup.trial or Trial(),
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
    values["problem"] = controls.for_a_page(values["problem"], workspace.folder)
    return values
