"""Describes a progress event in one line of text."""

from medmagi.core.language import say
from medmagi.events import Event, ProgressEvent, SeatEvent, StageEvent
from medmagi.report import words
from medmagi.report.steps import step_name


def describe(event: Event) -> str:
    if isinstance(event, ProgressEvent):
        return f"{event.label} {event.done:,}/{event.total:,} {event.detail}".strip()
    return _seat(event) if isinstance(event, SeatEvent) else _stage(event)


def _seat(event: SeatEvent) -> str:
    answer = words.answer_name(event.answer)
    state = {
        "thinking": say("thinking"),
        "voted": say("voted {answer}", answer=answer),
        "changed": say("changed to {answer}", answer=answer),
        "failed": say("failed"),
        "stopped": say("stopped"),
    }[event.state]
    return say("{seat}, round {round}: {state}", seat=event.seat, round=event.round, state=state)


def _stage(event: StageEvent) -> str:
    if event.stage == "estimate":
        return event.detail
    if event.stage == "wait":
        ends = {"ok": say("it replied"), "error": say("no reply"), "stopped": say("stopped")}
        news = ends.get(event.state, event.detail)
        return say("Waiting for {model}: {outcome}", model=event.source, outcome=news)
    stage = step_name(event.stage)
    states = {"ok": say("done"), "empty": say("nothing found"), "error": say("failed")}
    states["stopped"] = say("stopped")
    where = f" ({words.source_name(event.source)})" if event.source else ""
    outcome = event.detail or states.get(event.state)
    return f"{stage}{where}: {outcome}" if outcome else f"{stage}{where}"
