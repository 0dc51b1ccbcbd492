"""Arranges requests and results for the templates. The wording comes from report/."""

from itertools import chain

from medmagi import report, samples
from medmagi.core.language import current_language, say
from medmagi.core.settings import Seat, Settings
from medmagi.evidence.registry import source_names
from medmagi.models.naming import split_spec
from medmagi.report import cautions, words
from medmagi.report.decision import model_of
from medmagi.report.html import Links
from medmagi.report.lines import Line, sections
from medmagi.results import Document, Result
from medmagi.servers.catalog import model_name, models_in
from medmagi.servers.web.forms import STEPS
from medmagi.servers.web.wording import control_names, in_page_words
from medmagi.store import Request, Run


def other_labels(document: Document) -> list[str]:
    """Its labels but for the year, study type and retraction, which have places of their own."""
    placed = dict.fromkeys(("year", "date", "design", "retracted"))
    return cautions.plain_labels(document.model_copy(update=placed))


def links(run: Run, result: Result) -> Links:
    return Links(f"/runs/{run.id}/references", getattr(result, "references", []))


def page_lines(run: Run, result: Result) -> list[Line]:
    """Without the title, which the page has, and with the key to the marks under the opening."""
    lines = in_page_words(report.outline(run.kind, result, current_language()))
    key = [line for line in lines if line.name == "legend"]
    opening, *rest = sections(line for line in lines if line not in key)
    return [line for line in chain(opening, key, *rest) if line.kind != "title"]


def in_brief(run: Run, result: Result) -> list[Line]:
    """An earlier answer's opening, and its sources' own texts where those are all that it has."""
    (_, *first), *rest = sections(report.outline(run.kind, result, current_language()))
    own = [] if getattr(result, "summary", None) else rest
    return first + [line for head, *lines in own if "source" in head.name for line in lines]


def state_name(state: str) -> str:
    return {
        "finished": say("Finished"),
        "running": say("Running"),
        "cancelled": say("Cancelled"),
        "crashed": say("Crashed"),
    }[state]


def kind_name(kind: str) -> str:
    names = {
        "ask": say("Ask"),
        "vote": say("Council"),
        "debate": say("Debate"),
        "search": say("Search"),
        "check": say("Check"),
        "screen": say("Screening"),
        "extract": say("Extraction"),
        "bench": say("Bench"),
    }
    return names.get(kind, kind)


def request_rows(kind: str, request: Request) -> list[tuple[str, list[str]]]:
    """A run's request as the form's labels with their values, without the empty ones."""
    settings, inputs, label = request.as_settings(), request.inputs, control_names()
    searched = kind in ("ask", "search") or inputs.get("with_evidence")
    steps = [label[step] for step in STEPS if getattr(settings, step)]
    rows: list[tuple[str, list[object]]] = [
        (label["models"], [*map(model_name, models_in(settings))]),
        (say("Seats"), [*map(_seat, settings.seats)] or [*settings.personas]),
        (label["fallback"], [settings.fallback]),
        (label["rounds"], [settings.rounds]),
        *(_evidence(settings) if searched else []),
        (say("Steps"), [*steps] if kind == "ask" and models_in(settings) else []),
    ]
    return [(name, shown) for name, values in rows if (shown := [str(v) for v in values if v])]


def _evidence(settings: Settings) -> list[tuple[str, list[object]]]:
    label = control_names()
    sources = [words.source_name(name) for name in source_names(settings) if name != "library"]
    libraries = [
        say("Sample library") if path == samples.LIBRARY else say("Library: {name}", name=path.stem)
        for path in settings.library
    ]
    return [
        (label["sources"], [*sources, *libraries]),
        (label["since"], [settings.since]),
        (label["types"], [say(design) for design in settings.types]),
        (label["limit"], [settings.chosen().get("limit")]),
    ]


def _seat(seat: Seat) -> str:
    weight = f"×{seat.weight:g}" if seat.weight != 1 else ""
    name = seat.name or (split_spec(seat.model)[1] if seat.model else "")
    model = model_of(name, seat.model) if seat.model else ""
    who = " ".join(filter(None, [name, model and f"({model})", weight]))
    return " — ".join(filter(None, [who, seat.persona]))
