"""The three forms that start a job: Ask, Council and Debate."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from medmagi import samples
from medmagi.core.language import say
from medmagi.errors import InputError, MedmagiError
from medmagi.servers.core.audience import audience, calls_expected
from medmagi.servers.core.catalog import SAMPLE, Catalog
from medmagi.servers.web.forms import Fields, posted_fields, request_from, usual_fields
from medmagi.servers.web.problems import status_of
from medmagi.servers.web.rendering import fragment, page
from medmagi.servers.web.state import TheForm, TheRegistry

Kind = Literal["ask", "vote", "debate"]
router = APIRouter()


@router.get("/")
async def ask_page(request: Request, registry: TheRegistry, sample: int | None = None) -> Response:
    fields = usual_fields("ask", registry.catalog)
    if sample is not None and 0 <= sample < len(samples.QUESTIONS):
        fields |= {"question": samples.QUESTIONS[sample], "sources": [], "libraries": [SAMPLE]}
    return _form(request, "ask", fields, registry.catalog)


@router.get("/council")
async def council_page(request: Request, registry: TheRegistry) -> Response:
    return _form(request, "vote", usual_fields("vote", registry.catalog), registry.catalog)


@router.get("/debate")
async def debate_page(request: Request, registry: TheRegistry) -> Response:
    return _form(request, "debate", usual_fields("debate", registry.catalog), registry.catalog)


@router.post("/start/{kind}")
async def start(kind: Kind, request: Request, form: TheForm, registry: TheRegistry) -> Response:
    fields = posted_fields(form)
    try:
        live = await registry.start(request_from(kind, fields, registry.catalog))
    except MedmagiError as error:
        return _form(request, kind, fields, registry.catalog, error)
    return RedirectResponse(f"/runs/{live.id}", 303)


@router.post("/audience/{kind}")
async def show_audience(kind: Kind, form: TheForm, registry: TheRegistry) -> Response:
    fields = posted_fields(form)
    return HTMLResponse(fragment("parts/audience", **who_would_see(kind, fields, registry.catalog)))


def who_would_see(kind: str, fields: Fields, catalog: Catalog) -> Fields:
    try:
        asked = request_from(kind, fields, catalog)
        settings = catalog.settings_for(asked)
        calls = calls_expected(asked, settings)
        return {"hosts": audience(asked, settings), "calls": calls, "obstacle": None}
    except InputError as error:
        return {
            "hosts": [],
            "calls": None,
            "obstacle": say("This cannot be sent yet. {error}", error=error),
        }


def _form(
    request: Request,
    kind: Kind,
    fields: Fields,
    catalog: Catalog,
    error: MedmagiError | None = None,
) -> Response:
    return page(
        request,
        kind,
        status_of(error) if error else 200,
        fields=fields,
        catalog=catalog,
        error=str(error or ""),
        samples=samples.QUESTIONS,
        **who_would_see(kind, fields, catalog),
    )
