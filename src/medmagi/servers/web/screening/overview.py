"""The pages of a screening as a whole: upload, cost, progress, results and downloads."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.background import BackgroundTask
from starlette.datastructures import FormData

from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.report.events import describe
from medmagi.report.screen import failure_lines, human_lines, pilot_lines
from medmagi.review.decisions.reading import read_decisions
from medmagi.review.prisma import in_words
from medmagi.review.screening.counting import failed_votes
from medmagi.review.screening.output import write_screened
from medmagi.review.screening.pilot import Draw
from medmagi.review.screening.ranking import ranks_of
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.reviewers import ModelMoved
from medmagi.review.screening.saved import Setup
from medmagi.review.screening.verdicts import Decided
from medmagi.servers.web.rendering import fragment, page, status_of
from medmagi.servers.web.screening import forms, queues, stages
from medmagi.servers.web.screening.forms import PilotForm, for_a_page, typed
from medmagi.servers.web.screening.workspace import (
    NeedsNewVotes,
    TheWorkspace,
    TheWorkspaces,
    Workspace,
    Workspaces,
)
from medmagi.servers.web.state import TheForm

router = APIRouter(prefix="/screen")


@router.get("")
async def start_page(request: Request, workspaces: TheWorkspaces) -> Response:
    return _form(request, workspaces, Setup(models=tuple(workspaces.catalog.models)))


@router.get("/upload")
async def back_to_the_form() -> Response:
    """Where a refused upload leaves the browser, and so where a change of language leads."""
    return RedirectResponse("/screen", 303)


@router.post("/upload")
async def upload(request: Request, workspaces: TheWorkspaces) -> Response:
    settings = workspaces.catalog.settings
    async with request.form(max_files=forms.MOST_FILES) as form:
        setup = forms.with_panel(Setup(blind="blind" in form), form)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                if not settings.save:
                    raise InputError(
                        say("This server saves nothing, so it cannot keep your decisions.")
                    )
                exports = await asyncio.to_thread(forms.exports_in, form, Path(scratch), settings)
                forms.check_panel(setup, workspaces.catalog)
                workspace = await workspaces.create(exports, setup)
            except MedmagiError as error:
                problem = for_a_page(error, scratch)
                return _form(request, workspaces, setup, status_of(error), problem, _reading(form))
    return stages.to(workspace)


@router.post("/upload/{screening_id}/exports")
async def add_exports(request: Request, workspace: TheWorkspace) -> Response:
    settings, before = workspace.catalog.settings, len(workspace.review.everything)
    async with request.form(max_files=forms.MOST_FILES) as form:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                exports = await asyncio.to_thread(forms.exports_in, form, Path(scratch), settings)
                await workspace.add(exports)
            except InputError as error:
                problem = InputError(for_a_page(error, scratch))
                return await _page(request, workspace, problem, reading=_reading(form))
    return RedirectResponse(f"/screen/{workspace.id}?added={before + 1}", 303)


@router.get("/{screening_id}")
async def overview(
    request: Request, workspace: TheWorkspace, taken: int | None = None, added: int | None = None
) -> Response:
    """`added` is the number of the first record that was just added."""
    review, news = workspace.review, ""
    if taken is not None:
        news = say("New decisions taken from the file: {n:,}.", n=taken)
    if added and (new := review.everything[added - 1 :]):
        copies = sum(index in review.duplicates.merged for index in new)
        news = say(
            "Records added: {n:,}. Duplicates among them: {copies:,}.", n=len(new), copies=copies
        )
    return await _page(request, workspace, news=news)


@router.get("/{screening_id}/progress")
async def progress(workspace: TheWorkspace) -> Response:
    """With no content once the run has ended."""
    if not workspace.is_running:
        return Response(status_code=204)
    if workspace.stage:
        return HTMLResponse(fragment("screening/count", workspace=workspace, describe=describe))
    return HTMLResponse(fragment("screening/progress", **_votes_so_far(workspace)))


@router.post("/{screening_id}/start")
async def start(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    try:
        await workspace.start(PilotForm.of(form) if "pilot" in form else None)
    except MedmagiError as error:
        given = {name: typed(form, name) for name in PilotForm.model_fields}
        return await _page(
            request, workspace, error, **({"trial": given} if "pilot" in form else {})
        )
    return stages.to(workspace)


@router.post("/{screening_id}/stop")
async def stop(workspace: TheWorkspace) -> Response:
    await workspace.stop()
    return stages.to(workspace, workspace.stage or "")


@router.post("/{screening_id}/criteria")
async def change(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    setup = forms.with_panel(workspace.setup, form)
    try:
        forms.check_panel(setup, workspace.catalog)
        await workspace.change(setup, is_confirmed="confirmed" in form)
    except MedmagiError as error:
        asks = isinstance(error, NeedsNewVotes)
        return await _page(request, workspace, error, fields=setup, asks=asks)
    return stages.to(workspace)


@router.post("/{screening_id}/moved")
async def settle_move(form: TheForm, workspace: TheWorkspace) -> Response:
    await workspace.settle_move(is_same=typed(form, "moved") == "same")
    return stages.to(workspace)


@router.post("/{screening_id}/remove-export")
async def remove_export(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    try:
        await workspace.remove(typed(form, "name"))
    except MedmagiError as error:
        return await _page(request, workspace, error)
    return stages.to(workspace)


@router.post("/{screening_id}/blind")
async def hide_votes(form: TheForm, workspace: TheWorkspace) -> Response:
    await workspace.hide_votes(typed(form, "blind") == "on")
    return stages.to(workspace)


@router.post("/upload/{screening_id}")
async def take_decisions(request: Request, workspace: TheWorkspace) -> Response:
    encoding = workspace.setup.exports[0].encoding
    async with request.form(max_files=1) as form, workspace.turn:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                if not (paths := await asyncio.to_thread(forms.uploads_in, form, Path(scratch))):
                    raise InputError(say("Choose a file under “Decisions from a file”."))
                review = workspace.review
                choices = await asyncio.to_thread(read_decisions, paths[0], review, encoding)
            except InputError as error:
                return await _page(request, workspace, InputError(for_a_page(error, scratch)))
        await workspace.decide(choices)
        workspace.undoable.clear()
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


def _reading(form: FormData) -> dict[str, str]:
    return {name: typed(form, name) for name in forms.READING}


def _form(
    request: Request,
    workspaces: Workspaces,
    setup: Setup,
    status: int = 200,
    error: str = "",
    reading: dict[str, str] | None = None,
) -> Response:
    return page(
        request,
        "screening/start",
        status,
        fields=setup,
        reading=reading or {},
        catalog=workspaces.catalog,
        screenings=workspaces.listed(),
        error=error,
    )


async def _page(
    request: Request, workspace: Workspace, error: MedmagiError | None = None, **given: Any
) -> Response:
    return await stages.stage_page(
        request, workspace, "overview", lambda: _overview_values(workspace) | given, error
    )


def _votes_so_far(workspace: Workspace) -> dict[str, Any]:
    """A record counts as voted on only when every seat has given a vote."""
    review = workspace.review.snapshot()
    wanted = review.to_vote(workspace.chosen)
    whole = (wanted & review.verdicts.keys()) - review.unasked.keys() - review.failures.keys()
    failures = [line.text for line in failure_lines(failed_votes(review, wanted))]
    if failures and (error := review.first_error):
        failures.append(for_a_page(error, workspace.folder))
    waits = [describe(event) for event in workspace.waits.values()] if workspace.is_running else []
    return {"voted": len(whole), "total": len(wanted), "failures": failures, "waits": waits}


def _overview_values(workspace: Workspace) -> dict[str, Any]:
    is_running, result, review = workspace.is_running, workspace.summary(), workspace.review
    assert result.flow
    drawn, pilot = Draw.saved_in(review), result.pilot
    if pilot:
        review.mark_shown(missed.record - 1 for missed in pilot.missed)
    values: dict[str, Any] = {
        "catalog": workspace.catalog,
        "fields": workspace.setup,
        "trial": PilotForm.like(drawn, review) if drawn else PilotForm(),
        "result": result,
        "progress": result.progress,
        "has_new": any(map(review.seats_to_ask, review.to_vote(review.added))),
        "diagram": in_words(result.flow),
        "human": list(human_lines(result.human)) if result.human else [],
        "pilot": list(pilot_lines(pilot)) if pilot and pilot.records else [],
        "unreadable": result.review_because.get("no_abstract", 0),
        "lists": queues.sizes(workspace),
        "forecast": None,
        "reading": {},
        "news": "",
        "asks": False,
        **_votes_so_far(workspace),
    }
    problem = "" if workspace.stage else workspace.problem
    if not (is_running or workspace.is_elsewhere or result.progress.complete):
        try:
            values["forecast"] = workspace.forecast()
        except InputError as error:
            problem = "" if isinstance(error, ModelMoved) else str(error)
    return values | {"problem": for_a_page(problem, workspace.folder)}
