"""The three forms that start a job: Ask, Council and Debate."""

from contextlib import AbstractContextManager

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from medmagi import samples
from medmagi.core.language import current_language, language_of, say, speaking
from medmagi.errors import InputError, MedmagiError
from medmagi.servers.catalog import Catalog
from medmagi.servers.runs import NoSuchRun, RunRegistry
from medmagi.servers.web import forms
from medmagi.servers.web.audience import audience, calls_expected
from medmagi.servers.web.forms import Fields, Kind, check_title, request_from
from medmagi.servers.web.rendering import fragment, language_for, page, status_of
from medmagi.servers.web.state import TheForm, TheRegistry

router = APIRouter()


@router.get("/")
async def ask_page(request: Request, registry: TheRegistry, sample: int | None = None) -> Response:
    catalog = registry.catalog
    fields = forms.usual_fields("ask", catalog)
    if sample is not None and 0 <= sample < len(samples.QUESTIONS):
        libraries = [catalog.sample_library]
        fields |= {"question": samples.QUESTIONS[sample], "sources": [], "libraries": libraries}
    return _form(request, "ask", fields, catalog, registry)


@router.get("/council")
async def council_page(request: Request, registry: TheRegistry) -> Response:
    fields = forms.usual_fields("vote", registry.catalog)
    return _form(request, "vote", fields, registry.catalog, registry)


@router.get("/debate")
async def debate_page(request: Request, registry: TheRegistry) -> Response:
    fields = forms.usual_fields("debate", registry.catalog)
    return _form(request, "debate", fields, registry.catalog, registry)


@router.get("/setup")
async def setup_page(request: Request, registry: TheRegistry) -> Response:
    return page(request, "setup", models=list(registry.catalog.models))


@router.get("/runs/{run_id}/again")
async def ask_again(run_id: str, request: Request, registry: TheRegistry) -> Response:
    if (run := registry.find(run_id)).kind not in forms.ADDRESSES:
        raise HTTPException(404)
    with speaking(language_for(language_of(run.title))):
        return _form(request, run.kind, *forms.fields_like(run, registry), registry)


@router.post("/start/{kind}")
async def start(kind: Kind, request: Request, form: TheForm, registry: TheRegistry) -> Response:
    fields, basis = forms.posted_fields(form), registry.catalog
    with _as_on_its_page(form):
        try:
            basis = forms.basis_of(fields, registry)
            asked, beneath = request_from(kind, fields, basis)
            check_title(asked)
            live = await registry.start(asked, beneath)
        except NoSuchRun:
            fields |= {"like": "", "follows": ""}
            gone = say("The earlier run is gone. Check the choices, and send this by itself.")
            return _form(request, kind, fields, registry.catalog, registry, InputError(gone))
        except MedmagiError as error:
            return _form(request, kind, fields, basis, registry, error)
    return RedirectResponse(f"/runs/{live.id}", 303)


@router.post("/audience/{kind}")
async def show_audience(kind: Kind, form: TheForm, registry: TheRegistry) -> Response:
    fields = forms.posted_fields(form)
    with _as_on_its_page(form):
        seen_by = _who_would_see(kind, fields, forms.basis_of(fields, registry))
        return HTMLResponse(fragment("parts/audience", **seen_by))


def form_values(kind: str, fields: Fields, basis: Catalog, registry: RunRegistry) -> Fields:
    """What the templates of a form read."""
    return {
        "fields": fields,
        "catalog": basis,
        "seat_names": forms.seat_names(basis) if kind == "debate" else [],
        "is_inferred": bool(fields["like"]) and registry.request(fields["like"]).is_inferred,
        **_who_would_see(kind, fields, basis),
    }


def _as_on_its_page(form: FormData) -> AbstractContextManager[None]:
    """The page of a Japanese question is Japanese, whatever the browser's language."""
    return speaking("ja" if form.get("page_language") == "ja" else current_language())


def _who_would_see(kind: str, fields: Fields, basis: Catalog) -> Fields:
    try:
        asked, beneath = request_from(kind, fields, basis)
        settings = beneath.settings_for(asked)
        calls = calls_expected(asked, settings)
        return {"hosts": audience(asked, settings), "calls": calls, "obstacle": None}
    except InputError as error:
        obstacle = say("This cannot be sent yet. {error}", error=error)
        return {"hosts": [], "calls": None, "obstacle": obstacle}


def _form(
    request: Request,
    kind: str,
    fields: Fields,
    basis: Catalog,
    registry: RunRegistry,
    error: MedmagiError | None = None,
) -> Response:
    values = form_values(kind, fields, basis, registry)
    if error:
        # Where this form can be fetched again, which the address that it was posted to is not.
        like = fields["like"]
        again = f"/runs/{like}" if like == fields["follows"] else f"/runs/{like}/again"
        values["address"] = again if like else forms.ADDRESSES[kind]
    return page(
        request,
        kind,
        status_of(error) if error else 200,
        error=str(error or ""),
        samples=samples.QUESTIONS,
        followed=_title(fields["follows"], registry),
        **values,
    )


def _title(run_id: str, registry: RunRegistry) -> str:
    try:
        return registry.find(run_id).title
    except NoSuchRun:
        return ""
