"""The first page: the screenings so far, and the form that begins another."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.servers.web.rendering import page, status_of
from medmagi.servers.web.screening import controls
from medmagi.servers.web.screening.setup import Setup
from medmagi.servers.web.screening.workspaces import TheWorkspaces, Workspaces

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
    async with request.form(max_files=controls.MOST_FILES) as form:
        reading = {
            n: controls.typed(form, n) for n in ("title_column", "abstract_column", "encoding")
        }
        ticks = {name: name in form for name in ("blind", "titles_alone")}
        setup = controls.with_panel(Setup.model_validate(reading | ticks), form)
        try:
            if not workspaces.catalog.settings.save:
                raise InputError(
                    say("This server saves nothing, so it cannot keep your decisions.")
                )
            if not (uploads := controls.uploads_in(form)):
                raise InputError(say("Choose a file under “Search exports”."))
            controls.check(setup, workspaces.catalog)
            workspace = await workspaces.create(uploads, setup)
        except MedmagiError as error:
            return _form(request, workspaces, setup, error)
    return RedirectResponse(f"/screen/{workspace.id}", 303)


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
        error=controls.for_a_page(error or "", workspaces.home),
    )
