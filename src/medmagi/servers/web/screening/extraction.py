"""The pages of a review's extraction: what to take, the models' run, and a person's checking."""

import os
import secrets
import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from medmagi.batch import Estimate, Progress, digest
from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.files.output import Writer, replacing
from medmagi.files.tables.rows import cell_text
from medmagi.job import Job
from medmagi.models.naming import split_spec
from medmagi.results import Document
from medmagi.review.extraction.entries import ARMS, Entry
from medmagi.review.extraction.job import ExtractJob
from medmagi.review.extraction.request import ExtractRequest
from medmagi.review.extraction.sheet import in_brief, write_table
from medmagi.review.synthesis import Synthesis
from medmagi.servers.web.pages.references import PageNumber, Places, printed_page, source_view
from medmagi.servers.web.screening import forms, stages
from medmagi.servers.web.screening.checklist import Checklist
from medmagi.servers.web.screening.forms import for_a_page, typed
from medmagi.servers.web.screening.workspace import TheWorkspace, Work, Workspace
from medmagi.servers.web.state import TheForm

router = APIRouter(prefix="/screen")
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_LISTS = ("outcome", "field")
_PAGE = 100
_UPLOADED = "uploaded-extraction"
"""In the review's folder: the latest upload, for the columns and sheets that a person added."""


@router.get("/{screening_id}/extraction")
async def extraction_page(
    request: Request,
    workspace: TheWorkspace,
    taken: int | None = None,
    outdated: int = 0,
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    return await _page(request, workspace, taken=taken, outdated=outdated, start=start)


@router.post("/{screening_id}/extraction")
async def ask(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    fields = {name: typed(form, name) for name in (*_LISTS, *ARMS)}

    def change() -> None:
        workspace.require_idle()
        lists = {name: list(filter(str.strip, fields[name].splitlines())) for name in _LISTS}
        wanted = ExtractRequest.checked(review=workspace.id, **fields | lists)
        wanted.check_questions()
        Synthesis(workspace.review).ask(wanted.questions)

    try:
        await workspace.edit(change)
    except MedmagiError as error:
        return await _page(request, workspace, error, fields=fields)
    return stages.to(workspace, "extraction")


@router.post("/{screening_id}/extract")
async def start(request: Request, workspace: TheWorkspace) -> Response:
    def prepare(job: Job) -> Work:
        extraction = ExtractJob(job, ExtractRequest(), workspace.review)

        async def work() -> Progress:
            with closing(extraction):
                return await extraction.read()

        return work

    try:
        await workspace.start_stage("extraction", prepare)
    except MedmagiError as error:
        return await _page(request, workspace, error)
    return stages.to(workspace, "extraction")


@router.get("/{screening_id}/extraction.xlsx")
def download(workspace: TheWorkspace) -> Response:
    stage = Synthesis(workspace.review.snapshot())
    with tempfile.TemporaryDirectory() as scratch:
        out, encoding = Path(scratch, "extraction.xlsx"), workspace.catalog.settings.encoding
        with suppress(FileNotFoundError):
            shutil.copyfile(workspace.folder / _UPLOADED, out)
        writer = Writer(Path(scratch), "extract", lambda _: None, encoding)
        write_table(out, stage.table, writer, stage.own_rows, secrets.token_hex(4))
        return Response(out.read_bytes(), media_type=_XLSX)


@router.post("/upload/{screening_id}/extraction")
async def take_edits(request: Request, workspace: TheWorkspace) -> Response:
    def change() -> str:
        if not (paths := forms.uploads_in(form, Path(scratch))):
            raise InputError(say("Choose a file under “Edited table”."))
        if (saved := typed(form, "saved")).isdecimal() and len(saved) < 14:  # in milliseconds
            os.utime(paths[0], ns=(int(saved) * 10**6,) * 2)
        edits = Synthesis(workspace.review).take_file(paths[0], workspace.catalog.settings.encoding)
        with replacing(workspace.folder / _UPLOADED) as kept, paths[0].open("rb") as given:
            shutil.copyfileobj(given, kept)
        workspace.to_undo["extraction"].clear()
        taken = len(edits.cells) + len(edits.studies) + len(edits.own_rows)
        return f"extraction?taken={taken}&outdated={edits.outdated}"

    async with request.form(max_files=1) as form:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                return stages.to(workspace, await workspace.edit(change))
            except InputError as error:
                return await _page(request, workspace, InputError(for_a_page(error, scratch)))


@router.get("/{screening_id}/extraction/{entry_id}")
async def entry_page(
    request: Request,
    workspace: TheWorkspace,
    entry_id: str,
    last: str = "",
    undone: bool = False,
    whole: bool = False,
) -> Response:
    def values() -> dict[str, Any]:
        checklist = Checklist.of(workspace)
        stage, entry = checklist.stage, checklist.entry(entry_id)
        document, pdf = _paper_of(stage, entry)
        # The page of the count or the mean comes before that of the number analysed.
        quoted = [entry.values[n].quotation for n in entry.question.cells if n in entry.values]
        for reading in entry.readings:
            quoted += [*(value.quotation for value in reading.values.values()), *reading.context]
        spans = list(dict.fromkeys((each.start, each.end) for each in quoted if each))
        return {
            "entry": entry,
            "record": stage.files[entry.paper.key][0],
            "state": _state_of(entry),
            "passage": next((each.text for each in quoted if each), ""),
            "last": stage.table.entry(last),
            "undone": undone,
            "left": len(checklist.unconfirmed),
            **_WORDING,
            **stages.neighbours(checklist.order, entry.id),
            **source_view(request.url.path, document, pdf, spans, whole),
        }

    return await stages.stage_page(request, workspace, "entry", values)


@router.get("/{screening_id}/extraction/{entry_id}/page.png")
def page_image(
    workspace: TheWorkspace,
    entry_id: str,
    start: Places = (),
    end: Places = (),
    at: PageNumber = None,
) -> Response:
    checklist = Checklist.of(workspace)
    document, pdf = _paper_of(checklist.stage, checklist.entry(entry_id))
    return printed_page(document, pdf, list(zip(start, end, strict=False)), at)


@router.post("/{screening_id}/extraction/{entry_id}")
async def confirm(form: TheForm, workspace: TheWorkspace, entry_id: str) -> Response:
    def change() -> str:
        entry, said = (checklist := Checklist.of(workspace)).entry(entry_id), typed(form, "said")
        note = stages.note_in(form, entry.person.note if entry.person else "")
        if said == "note":
            checklist.confirm(entry, {}, confirmed=entry.confirmed, note=note)
            return entry.id
        stages.check_unchanged(form, _state_of(entry))
        readings = {f"reading-{n}": each for n, each in enumerate(entry.readings, 1)}
        if said not in ("confirm", "withdraw", *readings):
            raise InputError(say("Press Confirm."))
        cells = {name: typed(form, name) for name in entry.question.cells if name in form}
        chosen, cells = (
            (entry.as_read_in(readings[said]), {}) if said in readings else (entry, cells)
        )
        order = [each for each in checklist.order if checklist.unconfirmed.get(each)]
        checklist.confirm(chosen, cells, confirmed=said != "withdraw", note=note)
        step = entry.id, lambda: Synthesis(workspace.review).table.restore(entry)
        workspace.to_undo["extraction"].append(step)
        place = order.index(entry.id) if entry.id in order else -1
        ahead = [*order[place + 1 :], *order[: max(place, 0)], entry.id]
        return entry.id if said == "withdraw" else f"{ahead[0]}?last={entry.id}"

    return stages.to(workspace, f"extraction/{await workspace.edit(change, is_one_of_many=True)}")


def _paper_of(stage: Synthesis, entry: Entry) -> tuple[Document, Path | None]:
    _, file = stage.files[entry.paper.key]
    document = stage.table.document(entry.paper.key) or stage.papers.text_of(file)
    return document, stages.pdf_of(stage.papers, file)


def _state_of(entry: Entry) -> str:
    return digest([entry.confirmed, {name: each.value for name, each in entry.values.items()}])


def _status_in_words(status: str) -> str:
    return {
        "found": say("To check"),
        "incomplete": say("A number is missing"),
        "not reported": say("Not reported"),
        "not found": say("Not found in what could be read"),
        "failed": say("The reading failed"),
        "not read": say("Not read yet"),
        "edited": say("Edited, not confirmed"),
        "confirmed": say("Confirmed"),
        "corrected": say("Corrected and confirmed"),
    }[status]


_WORDING = {
    "status_in_words": _status_in_words,
    "briefly": in_brief,
    "cell_text": cell_text,
    "split_spec": split_spec,
}


async def _page(
    request: Request, workspace: Workspace, error: MedmagiError | None = None, **given: Any
) -> Response:
    def estimate(job: Job) -> Estimate:
        with closing(ExtractJob(job, ExtractRequest(), workspace.review.snapshot())) as extraction:
            return extraction.estimate()

    def values() -> dict[str, Any]:
        stage = Synthesis(workspace.review.snapshot())
        asked = stage.table.asked.questions
        fields = {name: "\n".join(q.text for q in asked if q.kind == name) for name in _LISTS}
        fields |= {arm: getattr(asked[0], arm) if asked else "" for arm in ARMS}
        shown = {"stage": stage, "entries": stage.table.in_order(), "fields": fields, **_WORDING}
        shown |= {"estimate": None, "taken": None, "outdated": 0, "start": 0, "size": _PAGE}
        if asked and stage.files and not workspace.is_running:
            shown |= stages.forecast(workspace, estimate)
        return shown | given

    return await stages.stage_page(request, workspace, "extraction", values, error)
