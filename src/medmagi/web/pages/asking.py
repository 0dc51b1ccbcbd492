"""The three forms that start a job: Ask, Council and Debate."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from medmagi import samples
from medmagi.errors import InputError, MedmagiError
from medmagi.language import say
from medmagi.serving.audience import audience, calls_expected
from medmagi.serving.menu import SAMPLE, Menu
from medmagi.web.forms import Fields, posted_fields, request_from, usual_fields
from medmagi.web.problems import status_of
from medmagi.web.rendering import fragment, page
from medmagi.web.state import TheDesk, TheForm

Kind = Literal["ask", "vote", "debate"]
router = APIRouter()


@router.get("/")
async def ask_page(request: Request, desk: TheDesk, sample: int | None = None) -> Response:
    fields = usual_fields("ask", desk.menu)
    if sample is not None and 0 <= sample < len(samples.QUESTIONS):
        fields |= {"question": samples.QUESTIONS[sample], "sources": [], "libraries": [SAMPLE]}
    return _form(request, "ask", fields, desk.menu)


@router.get("/council")
async def council_page(request: Request, desk: TheDesk) -> Response:
    return _form(request, "vote", usual_fields("vote", desk.menu), desk.menu)


@router.get("/debate")
async def debate_page(request: Request, desk: TheDesk) -> Response:
    return _form(request, "debate", usual_fields("debate", desk.menu), desk.menu)


@router.post("/start/{kind}")
async def start(kind: Kind, request: Request, form: TheForm, desk: TheDesk) -> Response:
    fields = posted_fields(form)
    try:
        live = await desk.start(request_from(kind, fields, desk.menu))
    except MedmagiError as error:
        return _form(request, kind, fields, desk.menu, error)
    return RedirectResponse(f"/runs/{live.id}", 303)


@router.post("/audience/{kind}")
async def show_audience(kind: Kind, form: TheForm, desk: TheDesk) -> Response:
    fields = posted_fields(form)
    return HTMLResponse(fragment("parts/audience", **who_would_see(kind, fields, desk.menu)))


def who_would_see(kind: str, fields: Fields, menu: Menu) -> Fields:
    try:
        asked = request_from(kind, fields, menu)
        settings = menu.settings_for(asked)
        calls = calls_expected(asked, settings)
        return {"hosts": audience(asked, settings), "calls": calls, "obstacle": None}
    except InputError as error:
        return {
            "hosts": [],
            "calls": None,
            "obstacle": say("This cannot be sent yet. {error}", error=error),
        }


def _form(
    request: Request, kind: Kind, fields: Fields, menu: Menu, error: MedmagiError | None = None
) -> Response:
    return page(
        request,
        kind,
        status_of(error) if error else 200,
        fields=fields,
        menu=menu,
        error=str(error or ""),
        samples=samples.QUESTIONS,
        **who_would_see(kind, fields, menu),
    )
