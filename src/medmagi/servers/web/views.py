"""Arranges requests, results and events for the templates. The wording comes from report/."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medmagi import report, samples
from medmagi.core.language import current_language, say
from medmagi.core.settings import Seat, Settings
from medmagi.events import Event, ProgressEvent, SeatEvent, StageEvent
from medmagi.evidence.registry import source_names
from medmagi.report import cautions, words
from medmagi.report.decision import answer_in_full, headline
from medmagi.report.events import describe
from medmagi.report.html import Links
from medmagi.report.lines import Line, sections
from medmagi.results import Ballot, Decision, Document, Result
from medmagi.servers.catalog import model_name, models_in
from medmagi.servers.web.forms import STEPS
from medmagi.servers.web.wording import control_names, in_page_words
from medmagi.store import Request, Run

_SIGNS = {"yes": "✓", "no": "✕", "maybe": "~", "tie": "=", "failed": "!", "thinking": "…"}


@dataclass(frozen=True)
class Light:
    """One seat as it stands. Its sign and label say what its colour says."""

    seat: str
    tone: str
    label: str
    changed: str = ""
    detail: str = ""

    @property
    def sign(self) -> str:
        return _SIGNS.get(self.tone, "")


def tone(answer: str | None) -> str:
    """A class name, so never a model's own text."""
    if answer is None:
        return "failed"
    if answer in ("yes", "no", "maybe", "tie"):
        return answer
    return f"pick-{sum(map(ord, answer)) % 4}"


def sign(answer: str | None) -> str:
    return _SIGNS.get(tone(answer), "")


def headline_parts(decision: Decision, maybe: str | None = None) -> tuple[str, str]:
    """The verdict, and how it was reached."""
    answer, _, how = headline(decision, maybe).rpartition(" — ")
    return answer, how


def final_rounds(decision: Decision, maybe: str | None = None) -> list[list[Light]]:
    given_up = {
        (c.round, c.seat): answer_in_full(decision, c.before, maybe) for c in decision.changes
    }
    return [
        [_ballot_light(b, given_up.get((number, b.seat)), decision, maybe) for b in ballots]
        for number, ballots in enumerate(decision.rounds, 1)
    ]


def final_lights(decision: Decision, maybe: str | None = None) -> list[Light]:
    idle = [Light(seat, "idle", say("not asked")) for seat in decision.not_asked]
    return [*final_rounds(decision, maybe)[-1], *idle]


def _ballot_light(
    ballot: Ballot, given_up: str | None, decision: Decision, maybe: str | None
) -> Light:
    if ballot.answer is None:
        label = say("stopped") if ballot.failure == "stopped" else say("failed")
        return Light(ballot.seat, "failed", label, detail=ballot.error or "")
    changed = say("Changed its mind from “{answer}”", answer=given_up) if given_up else ""
    label = answer_in_full(decision, ballot.answer, maybe)
    return Light(ballot.seat, tone(ballot.answer), label, changed, ballot.reason)


def live_rounds(events: Sequence[Event], maybe: str | None = None) -> list[list[Light]]:
    rounds: dict[int, dict[str, Light]] = {}
    for event in events:
        if isinstance(event, SeatEvent):
            rounds.setdefault(event.round, {})[event.seat] = _event_light(event, maybe)
    return [list(seats.values()) for seats in rounds.values()]


def _event_light(event: SeatEvent, maybe: str | None) -> Light:
    if event.state == "thinking":
        return Light(event.seat, "thinking", say("thinking"))
    if event.state == "stopped":
        return Light(event.seat, "idle", say("stopped"))
    label = words.answer_name(event.answer, maybe) if event.answer else say("failed")
    changed = say("changed its mind") if event.state == "changed" else ""
    detail = event.detail if event.answer else in_page_words(event.detail)
    return Light(event.seat, tone(event.answer), label, changed, detail)


def live_stages(events: Sequence[Event]) -> list[tuple[str, str]]:
    """The state and the wording of each stage, in the order that they began."""
    stages: dict[object, tuple[str, str]] = {}
    for event in events:
        if isinstance(event, StageEvent) and event.stage == "wait" and event.state == "ok":
            stages.pop((event.stage, event.source), None)
        elif isinstance(event, StageEvent):
            worded = replace(event, detail=in_page_words(event.detail))
            stages[event.stage, event.source] = event.state, describe(worded)
        elif isinstance(event, ProgressEvent):
            stages[event.label] = "ok" if event.done >= event.total else "running", describe(event)
    return list(stages.values())


def other_labels(document: Document) -> list[str]:
    """Its labels but for the year, study type and retraction, which have places of their own."""
    placed = dict.fromkeys(("year", "date", "design", "retracted"))
    return cautions.plain_labels(document.model_copy(update=placed))


def links(run: Run, result: Result) -> Links:
    return Links(f"/runs/{run.id}/references", getattr(result, "references", []))


def in_brief(run: Run, result: Result) -> list[Line]:
    """An earlier answer's opening, and its sources' own texts where those are all that it has."""
    (_, *first), *rest = sections(report.outline(run.kind, result, current_language()))
    own = [] if getattr(result, "summary", None) else rest
    return first + [line for head, *lines in own if "source" in head.name for line in lines]


def opening(text: str, most: int) -> str:
    """Cut between words, unless the text has none, as Japanese may not."""
    cut = text[:most]
    return f"{cut[: cut.rfind(' ', most - 30)]} …"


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
        "bench": say("Bench"),
    }
    return names.get(kind, kind)


def request_rows(kind: str, request: Request) -> list[tuple[str, list[str]]]:
    """A run's request as the form's labels with their values, without the empty ones."""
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
