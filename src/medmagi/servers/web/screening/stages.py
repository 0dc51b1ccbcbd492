"""What the pages of a review's stages share: their frame, the paper's pane, and undo."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from medmagi.batch import Estimate
from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.files.output import checksum_of
from medmagi.job import Job
from medmagi.panel.seating import seat_panel
from medmagi.review.decisions.choice import Choice
from medmagi.review.full_text.folder import PaperFile
from medmagi.review.full_text.state import Papers
from medmagi.review.screening.reviewers import ModelMoved
from medmagi.servers.web.rendering import page, status_of
from medmagi.servers.web.screening.forms import WORDING, for_a_page, typed
from medmagi.servers.web.screening.workspace import Stage, TheWorkspace, Workspace
from medmagi.servers.web.state import TheForm

router = APIRouter(prefix="/screen/{screening_id}")


@router.post("/{stage}/undo")
async def take_back(form: TheForm, workspace: TheWorkspace, stage: Stage) -> Response:
    def undo() -> str:
        steps = workspace.to_undo[stage]
        if not steps or typed(form, "steps") != str(len(steps)):
            raise InputError(say("That is no longer the last decision. Reload the page."))
        name, restore = steps[-1]
        restore()
        steps.pop()
        return name

    return to(workspace, f"{stage}/{await workspace.edit(undo)}?undone=1")


def to(workspace: Workspace, path: str = "") -> Response:
    return RedirectResponse(f"/screen/{workspace.id}/{path}".rstrip("/"), 303)


async def stage_page(
    request: Request,
    workspace: Workspace,
    name: str,
    values: Callable[[], dict[str, Any]],
    error: MedmagiError | None = None,
) -> Response:
    """`values` are read in a thread. `name` is that of the template."""
    is_running = workspace.is_running
    notes = [workspace.problem, *workspace.notes] if workspace.stage == name else []
    given = {
        "workspace": workspace,
        "home": f"/screen/{workspace.id}",
        "is_running": is_running,
        "error": for_a_page(error or "", workspace.folder),
        "notes": [for_a_page(note, workspace.folder) for note in dict.fromkeys(notes) if note],
        **WORDING,
    }
    given |= await asyncio.to_thread(values)
    return page(request, f"screening/{name}", status_of(error) if error else 200, **given)


def forecast(workspace: Workspace, estimate: Callable[[Job], Estimate]) -> dict[str, Any]:
    """What the rest of a stage will take, and the hosts that its papers go to."""
    try:
        job = workspace.new_job()
        hosts = (job.models.model(member.model).host for member in seat_panel(job.caller))
        return {"estimate": estimate(job), "hosts": list(dict.fromkeys(hosts))}
    except ModelMoved:  # the page asks about it
        return {}
    except InputError as error:
        return {"notes": [for_a_page(error, workspace.folder)]}


def pdf_of(papers: Papers, file: PaperFile) -> Path | None:
    """Only while it is the file that was read: the wrong page is worse than none."""
    path = papers.folder / file.name
    with suppress(OSError):
        if path.suffix.lower() == ".pdf" and checksum_of(path) == file.checksum:
            return path
    return None


def neighbours(order: Sequence[object], here: object) -> dict[str, Any]:
    place = order.index(here)
    after = order[place + 1] if place + 1 < len(order) else None
    return {"before": order[place - 1] if place else None, "after": after}


def check_unchanged(form: FormData, state: str) -> None:
    if typed(form, "state") != state:
        raise InputError(say("Not saved: this was changed elsewhere. Reload the page to see how."))


def note_in(form: FormData, saved: str) -> str:
    """A note that this page did not change may have been changed in another."""
    note, shown = (Choice(note=typed(form, name)).note for name in ("note", "note_shown"))
    if note != shown and Choice(note=saved).note not in (shown, note):
        raise InputError(say("Not saved: this was changed elsewhere. Reload the page to see how."))
    return saved if note == shown else note
