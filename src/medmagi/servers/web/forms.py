"""A form's fields: as they first appear, as an earlier run left them, and as they were posted.

The fields are all that a page knows. `like` names the run whose request lies beneath them, and
supplies whatever has no control on the page.
"""

from contextlib import suppress
from itertools import zip_longest
from typing import Any, Literal

from starlette.datastructures import FormData

from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.panel import Member, Rules, seat_panel
from medmagi.panel.seating import MAGI
from medmagi.servers.catalog import Catalog
from medmagi.servers.requests import REQUESTS
from medmagi.servers.runs import RunRegistry
from medmagi.store import Run

Fields = dict[str, Any]
Kind = Literal["ask", "vote", "debate"]

ADDRESSES: dict[str, str] = {"ask": "/", "vote": "/council", "debate": "/debate"}
TYPED = ("question", "topic", "yes", "no", "choices", "select", "follows", "like")
OPTIONAL = ("language", "rounds", "since", "limit", "fallback")
STEPS = ("refine", "summarize", "combined", "quick")
_LISTED = ("sources", "libraries", "models", "types")
_SEAT = ("id", "name", "persona", "model", "weight")


def usual_fields(kind: str, basis: Catalog) -> Fields:
    settings, searches = basis.settings, kind == "ask"
    return {
        **dict.fromkeys(TYPED, ""),
        **{name: str(getattr(settings, name) or "") for name in OPTIONAL},
        **{name: getattr(settings, name) for name in (*STEPS, "save", "types")},
        "sources": basis.usual_sources if searches else [],
        "libraries": basis.usual_libraries if searches else [],
        "models": basis.usual_models,
        **_panel_fields(kind, basis),
    }


def fields_like(run: Run, registry: RunRegistry) -> tuple[Fields, Catalog]:
    """The form as it was sent for this run."""
    request = registry.request(run.id)
    basis, inputs = registry.catalog.starting_from(request), request.inputs
    return usual_fields(run.kind, basis) | {
        REQUESTS[run.kind].title_field: run.title,
        **{name: str(inputs.get(name) or "") for name in ("yes", "no", "select")},
        "choices": "\n".join(inputs.get("choices", [])),
        "follows": earlier[-1].id if (earlier := registry.earlier(run)) else "",
        "like": run.id,
        "sources": basis.usual_sources,
        "libraries": basis.usual_libraries,
        "save": request.settings.get("save", True),
    }, basis


def posted_fields(form: FormData) -> Fields:
    columns = (form.getlist(f"seat_{name}") for name in _SEAT)
    rows = zip_longest(*columns, fillvalue="")
    return {
        **{name: _text(form.get(name, "")) for name in (*TYPED, *OPTIONAL)},
        **{name: name in form for name in (*STEPS, "save")},
        **{name: form.getlist(name) for name in _LISTED},
        "seats": [dict(zip(_SEAT, map(_text, row), strict=True)) for row in rows],
    }


def basis_of(fields: Fields, registry: RunRegistry) -> Catalog:
    if not fields["like"]:
        return registry.catalog
    return registry.catalog.starting_from(registry.request(fields["like"]))


def members_of(kind: str, settings: Settings) -> list[Member]:
    return seat_panel(Job(settings).caller, MAGI if kind == "vote" else ())


def seat_names(basis: Catalog) -> list[str]:
    """Every seat that a debate may come to have, whichever models are ticked."""
    seated = [seat["name"] for seat in _panel_fields("debate", basis)["seats"]]
    return list(dict.fromkeys([*seated, *basis.models]))


def _panel_fields(kind: str, basis: Catalog) -> Fields:
    """A council's fallback is a row's id, which stays when the seat is renamed."""
    members, fallback = [], None
    with suppress(InputError):  # no model, or none left of an earlier run's
        members = members_of(kind, basis.settings)
        fallback = Rules.of(basis.settings, members, default_rounds=1).fallback
    names = {spec: name for name, spec in basis.models.items()}
    rows = [(str(n), m.name, m.persona, names[m.model], m.weight) for n, m in enumerate(members)]
    seats = [dict(zip(_SEAT, (*row, f"{weight:.15g}"), strict=True)) for *row, weight in rows]
    if kind == "vote":
        fallback = next((seat["id"] for seat in seats if seat["name"] == fallback), None)
    return {"seats": seats, "fallback": fallback or ""}


def _text(value: object) -> str:
    return str(value).replace("\r\n", "\n")
