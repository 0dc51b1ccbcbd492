"""The pages of the full-text stage: upload, the panel's reading, and a person's decisions."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from starlette.datastructures import FormData

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.job import Job
from medmagi.review.full_text.folder import copy_into
from medmagi.review.full_text.job import FullTextJob
from medmagi.review.full_text.judging import paper_doubt_in_words
from medmagi.review.full_text.results import SoughtReport
from medmagi.review.full_text.state import NO_FILE, PaperChoice, Papers
from medmagi.review.screening.brief import Criteria
from medmagi.servers.access import UPLOAD_BYTES
from medmagi.servers.web.pages.references import PageNumber, Places, printed_page, source_view
from medmagi.servers.web.screening import forms, stages
from medmagi.servers.web.screening.forms import for_a_page, typed
from medmagi.servers.web.screening.workspace import TheWorkspace, Work, Workspace
from medmagi.servers.web.state import TheForm
from medmagi.store import StillRunning

router = APIRouter(prefix="/screen")
_ORDER = ("review", "exclude", "include", "not retrieved")
_LONGEST_TEXT = 300


@router.get("/{screening_id}/papers")
async def papers_page(request: Request, workspace: TheWorkspace) -> Response:
    return await _page(request, workspace)


@router.post("/upload/{screening_id}/papers")
async def upload(request: Request, workspace: TheWorkspace) -> Response:
    def prepare(job: Job) -> Work:
        folder, reviewers = Papers(workspace.review).upload_folder(), workspace.reviewers(job)
        with tempfile.TemporaryDirectory() as scratch:
            copy_into(folder, forms.uploads_in(form, Path(scratch)))
        return FullTextJob(reviewers, folder.parent).match

    async with request.form(max_files=forms.MOST_FILES) as form:
        try:
            await workspace.start_stage("papers", prepare)
        except MedmagiError as error:
            return await _page(request, workspace, error)
    return stages.to(workspace, "papers")


@router.post("/{screening_id}/papers")
async def read(request: Request, workspace: TheWorkspace) -> Response:
    try:
        await workspace.start_stage("papers", lambda j: FullTextJob(workspace.reviewers(j)).vote)
    except MedmagiError as error:
        return await _page(request, workspace, error)
    return stages.to(workspace, "papers")


@router.post("/{screening_id}/remove-paper")
async def remove(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    def change() -> None:
        workspace.require_idle()
        if workspace.saved.is_running:
            raise StillRunning(workspace.saved.run_id)
        Papers(workspace.review).remove_upload(typed(form, "name"))

    try:
        await workspace.edit(change)
    except MedmagiError as error:
        return await _page(request, workspace, error)
    return stages.to(workspace, "papers")


@router.get("/{screening_id}/papers/{number}")
async def paper_page(
    request: Request,
    workspace: TheWorkspace,
    number: int,
    last: int = 0,
    undone: bool = False,
    whole: bool = False,
) -> Response:
    def values() -> dict[str, Any]:
        papers, index = _sought(workspace, number)
        reports, ballots, choice = papers.reports(), papers.ballots(index), papers.choice(index)
        files = papers.inventory.files if papers.inventory else []
        given: dict[str, Any] = {
            "report": reports[index],
            "doubt": (doubt := papers.panel(index).doubt) and paper_doubt_in_words(doubt),
            "ballots": ballots,
            "choice": choice,
            "state": _state_of(papers, index),
            "last": reports.get(last - 1),
            "undone": undone,
            "left": sum(bool(each.file) and not each.by_person for each in reports.values()),
            "record": number,
            "passage": reports[index].passage,
            "files": [file.name for file in files if file.checksum],
            "no_file": NO_FILE,
            "studies": sorted({study for report in reports.values() for study in report.studies}),
            "longest": _LONGEST_TEXT,
            "document": None,
        }
        with suppress(InputError):  # the page then says that there is no text
            if file := papers.file(index):
                noes_first = sorted(ballots, key=lambda ballot: ballot.answer != "no")
                spans = [(a, b) for each in noes_first for a, b in each.details.get("spans", ())]
                pdf = stages.pdf_of(papers, file)
                given |= source_view(request.url.path, papers.text_of(file), pdf, spans, whole)
        return given | stages.neighbours([each.record for each in _in_order(reports)], number)

    return await stages.stage_page(request, workspace, "paper", values)


@router.get("/{screening_id}/papers/{number}/page.png")
def page_image(
    workspace: TheWorkspace,
    number: int,
    start: Places = (),
    end: Places = (),
    at: PageNumber = None,
) -> Response:
    papers, index = _sought(workspace, number)
    if not (file := papers.file(index)):
        raise HTTPException(404)
    spans = list(zip(start, end, strict=False))
    return printed_page(papers.text_of(file), stages.pdf_of(papers, file), spans, at)


@router.get("/{screening_id}/papers/{number}/paper.pdf")
def original(workspace: TheWorkspace, number: int) -> Response:
    """For its figures, and the pages that no model quoted."""
    papers, index = _sought(workspace, number)
    if not ((file := papers.file(index)) and (pdf := stages.pdf_of(papers, file))):
        raise HTTPException(404)
    return FileResponse(pdf, media_type="application/pdf", filename=pdf.name)


@router.post("/{screening_id}/papers/{number}")
async def decide(form: TheForm, workspace: TheWorkspace, number: int) -> Response:
    def change() -> str:
        papers, index = _sought(workspace, number)
        key, earlier = workspace.review.stored.cards[index].key, papers.choice(index)
        said, reports, state = typed(form, "said"), papers.reports(), _state_of(papers, index)
        edit: dict[str, str | None] = {"note": stages.note_in(form, earlier.note)}
        if said != "note":
            stages.check_unchanged(form, state)
            edit |= _edit_in(form, said, earlier, workspace.review.criteria)
        papers.decide({key: edit})
        if _state_of(papers, index) != state:
            back = {key: earlier.model_dump(exclude={"note"})}
            step = str(number), lambda: Papers(workspace.review).decide(back)
            workspace.to_undo["papers"].append(step)
        if said not in _ORDER:
            return f"{number}"
        order = _in_order(reports)
        place = order.index(reports[index])
        ahead = [*order[place + 1 :], *(each for each in order[:place] if each.doubt)]
        waiting = (each.record for each in ahead if each.file and not each.by_person)
        return f"{next(waiting, number)}?last={number}"

    return stages.to(workspace, f"papers/{await workspace.edit(change)}")


def _edit_in(
    form: FormData, said: str, earlier: PaperChoice, criteria: Criteria
) -> dict[str, str | None]:
    """The study is the person's only if they changed it."""
    if said not in ("include", "exclude", "review", "undo", "save"):
        raise InputError(say("Press Include, Exclude or Unsure."))
    reason, study = (" ".join(typed(form, n).split())[:_LONGEST_TEXT] for n in ("reason", "study"))
    decision = {"undo": None, "save": earlier.decision}.get(said, said)
    if said == "save" and not decision and reason != typed(form, "reason_shown"):
        raise InputError(say("A reason of your own needs your decision. Press Exclude."))
    if decision == "exclude" and not reason:
        raise InputError(say("Give a reason under “Reason for excluding”, as PRISMA counts it."))
    # As the criterion itself, so that it is counted with the panel's in either language.
    reason = next((own for own, ground in criteria.grounds.items() if ground == reason), reason)
    return {
        "decision": decision,
        "reason": reason if decision in ("exclude", "review") else "",
        "study": earlier.study if typed(form, "study") == typed(form, "study_shown") else study,
        "file": typed(form, "file"),
    }


def _state_of(papers: Papers, index: int) -> str:
    """With the record's key, since its number shifts when an export is changed or removed."""
    choice, key = papers.choice(index), papers.review.stored.cards[index].key
    return digest([key, choice.decision, choice.reason, choice.study, choice.file])


def _sought(workspace: Workspace, number: int) -> tuple[Papers, int]:
    papers = Papers(workspace.review.snapshot())
    if not (papers.inventory and number - 1 in papers.sought):
        raise HTTPException(404)
    workspace.review.mark_shown([number - 1])
    return papers, number - 1


def _in_order(reports: Mapping[int, SoughtReport]) -> list[SoughtReport]:
    """By the panel's word, so that the list does not shift under a person's hands."""
    return sorted(reports.values(), key=lambda report: _ORDER.index(report.panel_decision))


async def _page(
    request: Request, workspace: Workspace, error: MedmagiError | None = None
) -> Response:
    def values() -> dict[str, Any]:
        papers = Papers(review := workspace.review.snapshot())
        review.mark_shown(papers.sought)  # to be listed is to have been included
        result = papers.summary()
        given = {
            "reports": _in_order(papers.reports()),
            "result": result,
            "uploads": papers.uploads,
            "undecided": sum(review.final(i).decision == "review" for i in review.everything),
            "limits": {"files": forms.MOST_FILES, "megabytes": UPLOAD_BYTES // 1_000_000},
            "doubt_in_words": paper_doubt_in_words,
            "for_a_page": partial(for_a_page, folder=papers.folder.resolve()),
            "estimate": None,
        }
        if result and not workspace.is_running:
            given |= stages.forecast(
                workspace, lambda job: FullTextJob(workspace.reviewers(job, review)).estimate()
            )
        return given

    return await stages.stage_page(request, workspace, "papers", values, error)
