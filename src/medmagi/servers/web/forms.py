"""Between a page's form and a request. A form's fields are kept as typed, to be shown again."""

import unicodedata
from itertools import zip_longest
from typing import Any

from starlette.datastructures import FormData

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.panel.seating import MAGI, seat_panel
from medmagi.report.words import only_samples
from medmagi.results import Answer
from medmagi.servers.core.catalog import SAMPLE, Catalog
from medmagi.servers.core.requests import REQUESTS, JobRequest, Problem, explain

Fields = dict[str, Any]

_TYPED = ("question", "topic", "yes", "no", "choices", "follows")
_OPTIONAL = ("language", "fallback", "rounds", "since", "select")
_TICKED = ("refine", "summarize", "combined", "quick", "save")
_LISTED = ("sources", "libraries", "models")
_SEAT = ("name", "persona", "model", "weight")


def usual_fields(kind: str, catalog: Catalog) -> Fields:
    """A form as it first appears."""
    settings = catalog.settings
    searches = kind == "ask"
    return {
        **dict.fromkeys((*_TYPED, *_OPTIONAL), ""),
        **{name: getattr(settings, name) for name in _TICKED},
        "sources": catalog.usual_sources if searches else [],
        "libraries": catalog.usual_libraries if searches else [],
        "models": list(catalog.models),
        "seats": _usual_seats(catalog) if kind == "vote" and catalog.models else [],
    }


def posted_fields(form: FormData) -> Fields:
    columns = (form.getlist(f"seat_{name}") for name in _SEAT)
    rows = zip_longest(*columns, fillvalue="")
    return {
        **{name: _text(form.get(name, "")) for name in (*_TYPED, *_OPTIONAL)},
        **{name: name in form for name in _TICKED},
        **{name: form.getlist(name) for name in _LISTED},
        "seats": [dict(zip(_SEAT, map(_text, row), strict=True)) for row in rows],
    }


def follow_up_fields(
    run_id: str, answer: Answer, asked: JobRequest | None, catalog: Catalog
) -> Fields:
    """The choices of the earlier question, and never a source that it did not use."""
    # A run that came to nothing has nothing to follow up, so its question is offered again.
    again = {"question": answer.read_as or answer.question}
    fields = usual_fields("ask", catalog) | (again if answer.failed else {"follows": run_id})
    searched = [section.source for section in answer.sections]
    searched += [name for reference in answer.references for name in reference.found_in]
    fields["sources"] = [name for name, source in catalog.sources.items() if source in searched]
    own = [] if only_samples(answer.references) else catalog.usual_libraries
    fields["libraries"] = (own or [SAMPLE]) if "library" in searched else []
    if asked:
        fields |= asked.model_dump(include={*_OPTIONAL, *_TICKED, *_LISTED}, exclude_none=True)
    elif not answer.usage.calls + answer.usage.cached_calls:
        fields["models"] = []
    return fields


def request_from(kind: str, fields: Fields, catalog: Catalog) -> JobRequest:
    values = {name: value for name, value in fields.items() if value != "" or name in _TYPED}
    values["choices"] = [line for line in fields["choices"].split("\n") if line.strip()]
    for number in values.keys() & {"rounds", "since", "select"}:
        values[number] = _narrow(str(values[number]))
    # Left out, these mean the configured panel, with its roles, weights and fallback.
    if kind == "vote" or fields["models"] == list(catalog.models):
        del values["models"]
    if kind != "vote" or not catalog.models or fields["seats"] == _usual_seats(catalog):
        del values["seats"]
    else:
        values["seats"] = _seat_choices(fields["seats"])
    request = REQUESTS[kind]
    known = {name: values[name] for name in values.keys() & request.model_fields}
    return request.read(known, _in_plain_words)


def _in_plain_words(problem: Problem) -> str:
    """For what can be typed wrongly into a page, where the fields' own names mean nothing."""
    if problem["type"] == "string_too_long":
        most = problem["ctx"]["max_length"]
        return say("A text is over the limit of {n:,} characters. Shorten it.", n=most)
    return {
        "since": say("Give the year in four digits, such as 2020."),
        "rounds": say("Give the most rounds as a number from 1 to {n}.", n=limits.ROUNDS),
        "select": say("Give the choices to pick as a number, such as 2."),
        "weight": say("Give each seat's weight as a number from 0 to 1000."),
        "choices": say("Give at most {n} choices.", n=limits.CHOICES),
        "seats": say("The council has room for {n} seats. Remove some.", n=limits.SEATS),
    }.get(problem["loc"][-1]) or explain(problem)


def _seat_choices(rows: list[Fields]) -> list[Fields]:
    if not rows:
        raise InputError(say("The council has no seat. Add one."))
    return [{**row, "weight": _narrow(row["weight"]) or 1} for row in rows]


def _usual_seats(catalog: Catalog) -> list[Fields]:
    names = {spec: name for name, spec in catalog.models.items()}
    return [
        {"name": m.name, "persona": m.persona, "model": names[m.model], "weight": f"{m.weight:g}"}
        for m in seat_panel(Job(catalog.settings).caller, MAGI)
    ]


def _text(value: object) -> str:
    return str(value).replace("\r\n", "\n")


def _narrow(number: str) -> str:
    """A Japanese keyboard types ２０２０."""
    return unicodedata.normalize("NFKC", number).strip()
