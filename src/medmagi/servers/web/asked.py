"""A run's request, in the words of the form that would make it."""

from medmagi import samples
from medmagi.core.language import say
from medmagi.core.settings import Seat, Settings
from medmagi.evidence.registry import source_names
from medmagi.report import words
from medmagi.servers.catalog import model_name, models_in
from medmagi.servers.web.forms import STEPS
from medmagi.servers.web.wording import control_names
from medmagi.store import Request

Row = tuple[str, list[str]]


def in_rows(kind: str, request: Request) -> list[Row]:
    """Each label with its values. What was left empty is left out."""
    settings, inputs, label = request.as_settings(), request.inputs, control_names()
    searched = kind in ("ask", "search") or inputs.get("with_evidence")
    steps = [label[step] for step in STEPS if getattr(settings, step)]
    rows: list[tuple[str, list[object]]] = [
        (say("Vote Yes if"), [inputs.get("yes")]),
        (say("Vote No if"), [inputs.get("no")]),
        (say("Choices to pick"), [inputs.get("select")]),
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
        (label["limit"], [settings.limit]),
    ]


def _seat(seat: Seat) -> str:
    weight = f"×{seat.weight:g}" if seat.weight != 1 else ""
    who = " ".join(filter(None, [seat.name or (seat.model and model_name(seat.model)), weight]))
    return " — ".join(filter(None, [who, seat.persona]))
