"""The forms of Ask, Council and Debate: their fields, and the request that posted fields make.

The fields are all that a page knows. `like` names the run whose request lies beneath them, and
supplies whatever has no control on the page.
"""

import unicodedata
from collections import Counter
from contextlib import suppress
from itertools import zip_longest
from typing import Any, Literal

from starlette.datastructures import FormData

from medmagi.api.requests import DebateRequest
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.panel import Member, Rules, seat_panel
from medmagi.panel.seating import MAGI, is_named_after
from medmagi.servers.catalog import Catalog
from medmagi.servers.requests import REQUESTS, Problem, RemoteRequest, explain
from medmagi.servers.runs import RunRegistry
from medmagi.store import Run

Fields = dict[str, Any]
Kind = Literal["ask", "vote", "debate"]

ADDRESSES: dict[str, str] = {"ask": "/", "vote": "/council", "debate": "/debate"}
TYPED = ("question", "topic", "yes", "no", "choices", "select", "follows", "like")
OPTIONAL = ("language", "rounds", "since", "limit", "fallback")
STEPS = ("refine", "summarize", "per_source", "quick")
_LISTED = ("sources", "libraries", "models", "types")
_NUMBERS = ("rounds", "since", "limit", "select")
_SEAT = ("id", "name", "persona", "model", "weight")


def usual_fields(kind: str, basis: Catalog) -> Fields:
    settings, searches = basis.settings, kind == "ask"
    return {
        **dict.fromkeys(TYPED, ""),
        **{name: str(settings.chosen().get(name) or "") for name in OPTIONAL},
        **{name: getattr(settings, name) for name in (*STEPS, "save", "types")},
        "fresh": False,
        "sources": basis.usual_sources if searches else [],
        "libraries": basis.usual_libraries if searches else [],
        "models": basis.usual_models,
        **_panel_fields(kind, basis),
    }


def fields_like(run: Run, registry: RunRegistry) -> tuple[Fields, Catalog]:
    """The form as it was sent for this run."""
    request = registry.request(run.id)
    basis, inputs = registry.catalog.starting_from(run.kind, request), request.inputs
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
        **{name: name in form for name in (*STEPS, "save", "fresh")},
        **{name: form.getlist(name) for name in _LISTED},
        "seats": [dict(zip(_SEAT, map(_text, row), strict=True)) for row in rows],
    }


def basis_of(fields: Fields, registry: RunRegistry) -> Catalog:
    if not fields["like"]:
        return registry.catalog
    like = registry.find(fields["like"])
    return registry.catalog.starting_from(like.kind, registry.request(like.id))


def members_of(kind: str, settings: Settings) -> list[Member]:
    return seat_panel(Job(settings).caller, MAGI if kind == "vote" else ())


def seat_names(basis: Catalog) -> list[str]:
    """Every seat that a debate may come to have, whichever models are ticked."""
    seated = [member.name for member in _seated("debate", basis)[0]]
    return list(dict.fromkeys([*seated, *basis.models]))


def _seated(kind: str, basis: Catalog) -> tuple[list[Member], str | None]:
    """The usual panel, and the name of its fallback seat."""
    members, fallback = [], None
    with suppress(InputError):  # no model, or none left of an earlier run's
        members = members_of(kind, basis.settings)
        fallback = Rules.of(basis.settings, members, default_rounds=1).fallback
    return members, fallback


def _panel_fields(kind: str, basis: Catalog) -> Fields:
    """A council's fallback is a row's id, which stays when the seat is renamed."""
    members, fallback = _seated(kind, basis)
    names = {spec: name for name, spec in basis.models.items()}
    seats = [
        {
            "id": str(number),
            # Left empty, the name follows the model when that is changed.
            "name": "" if is_named_after(member.name, member.model) else member.name,
            "persona": member.persona,
            "model": names[member.model],
            "weight": f"{member.weight:.15g}",
        }
        for number, member in enumerate(members)
    ]
    if kind == "vote":
        fallback = next((str(n) for n, each in enumerate(members) if each.name == fallback), None)
    return {"seats": seats, "fallback": fallback or ""}


def _text(value: object) -> str:
    return str(value).replace("\r\n", "\n")


def request_from(kind: str, fields: Fields, basis: Catalog) -> tuple[RemoteRequest, Catalog]:
    """The request, and what lies beneath it. An emptied control is empty, not "as before"."""
    model = REQUESTS[kind]
    values = fields | {name: _narrow(fields[name]) for name in _NUMBERS}
    values |= {name: None for name in (*_NUMBERS, "language", "follows") if not values[name]}
    values |= {"choices": [line for line in fields["choices"].split("\n") if line.strip()]}
    values |= {"fallback": None} | _panel(kind, fields, basis)
    if kind != "ask" or not basis.models:
        values |= dict.fromkeys(STEPS)
    emptied = [name for name in OPTIONAL if name != "fallback" or kind != "ask"]
    basis = basis.changed(**dict.fromkeys(emptied), **({"cache": False} if fields["fresh"] else {}))
    known = {name: values[name] for name in values.keys() & model.model_fields}
    request = model.read(known, _in_plain_words)
    if isinstance(request, DebateRequest):
        _check_debate(request, basis.settings_for(request))
    if kind != "ask" and fields["fallback"]:
        request = request.model_copy(update={"fallback": _fallback(request, fields, basis)})
    return request, basis


def check_title(request: RemoteRequest) -> None:
    if not any(map(str.isalnum, request.title)):
        label = say("Topic") if request.kind == "vote" else say("Question")
        raise InputError(say("“{control}” is empty. Type it in words.", control=label))


def _panel(kind: str, fields: Fields, basis: Catalog) -> Fields:
    """A panel that is left as it was keeps its roles, personas and weights."""
    if kind != "vote":
        is_as_it_was = fields["models"] == basis.usual_models and (
            basis.usual_models or not basis.models
        )
        return {"seats": None, "models": None if is_as_it_was else fields["models"]}
    if not (rows := fields["seats"]):
        raise InputError(say("The council has no seat. Add one."))
    if rows == usual_fields(kind, basis)["seats"]:
        return {"seats": None, "models": None}
    seats = [
        {name: row[name] for name in ("name", "persona", "model")}
        | {"weight": _narrow(row["weight"]) or 1}
        for row in rows
    ]
    names = Counter(filter(None, (row["name"].strip() for row in rows)))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(
            say("Two seats are named {name}. Change one “Seat name”.", name=repeated[0])
        )
    if not any(str(seat["weight"]).strip("0.") for seat in seats):
        raise InputError(say("Every “Weight” is 0, so no vote could count. Raise one."))
    # Only the seats' models, so that one taken off the council does not plan its search either.
    models = dict.fromkeys(filter(None, (row["model"] for row in rows)))
    return {"seats": seats, "models": list(models) or None}


def _check_debate(request: DebateRequest, settings: Settings) -> None:
    choices = len(request.choices)
    if len(settings.seats or settings.personas or settings.models) < 2:
        raise InputError(say("A debate needs two or more models. Tick them under “Panel”."))
    if choices == 1:
        raise InputError(say("Give two or more lines under “Choices”, or none."))
    if request.select is not None and not choices:
        raise InputError(say("“Choices to pick” needs choices. Give some, or empty it."))
    if request.select is not None and not 1 <= request.select < choices:
        raise InputError(say("Give “Choices to pick” as a number from 1 to {n}.", n=choices - 1))


def _fallback(request: RemoteRequest, fields: Fields, basis: Catalog) -> str:
    seated = members_of(request.kind, basis.settings_for(request))
    names = [member.name for member in seated]
    ids = [row["id"] for row in fields["seats"]] if request.kind == "vote" else names
    if fields["fallback"] not in ids:
        raise InputError(
            say("The “Seat that decides a lasting split” is not on the panel. Choose another.")
        )
    return names[ids.index(fields["fallback"])]


def _in_plain_words(problem: Problem) -> str:
    """For what can be typed wrongly into a page, where the fields' own names mean nothing."""
    if problem["type"] == "string_too_long":
        most = problem["ctx"]["max_length"]
        return say("A text is over the limit of {n:,} characters. Shorten it.", n=most)
    most = limits.RESULTS_PER_SOURCE
    return {
        "since": say("Give “Published since” as a past year in four digits, such as 2020."),
        "limit": say("Give “Documents per source” as a number from 1 to {n}.", n=most),
        "rounds": say("Give “Most rounds” as a number from 1 to {n}.", n=limits.ROUNDS),
        "select": say("Give “Choices to pick” as a number, such as 2."),
        "weight": say("Give each seat's “Weight” as a number from 0 to 1000."),
        "choices": say("Give at most {n} choices.", n=limits.CHOICES),
        "seats": say("The council has room for {n} seats. Remove some.", n=limits.SEATS),
    }.get(problem["loc"][-1]) or explain(problem)


def _narrow(number: str) -> str:
    """A Japanese keyboard types ２０２０, and perhaps 年 after it."""
    return unicodedata.normalize("NFKC", number).strip().removesuffix("年")
