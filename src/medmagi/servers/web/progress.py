"""The seats' lights, and a running job's events as its page shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from medmagi.core.language import say
from medmagi.events import Event, ProgressEvent, SeatEvent, StageEvent
from medmagi.report.decision import answer_in_full, model_of, plain, tone
from medmagi.report.events import describe
from medmagi.results import Decision
from medmagi.servers.web.wording import in_page_words

_SIGNS = {"yes": "✓", "no": "✕", "maybe": "~", "tie": "=", "failed": "!", "thinking": "…"}


@dataclass(frozen=True)
class Light:
    """One seat as it stands. Its sign and label say what its colour says."""

    seat: str
    tone: str
    label: str
    model: str = ""
    has_changed: bool = False
    detail: str = ""

    @property
    def sign(self) -> str:
        return _SIGNS.get(self.tone, "")


def final_lights(decision: Decision) -> list[Light]:
    changed = {change.seat for change in decision.changes}
    is_unreached = any(s.name == "vote" and s.ended == "not reached" for s in decision.steps)
    lights = []
    for ballot in decision.rounds[-1]:
        state = tone(ballot.answer), answer_in_full(decision.choices, ballot.answer)
        if ballot.failure == "stopped":
            state = "idle", say("not asked") if is_unreached else say("stopped")
        elif ballot.answer is None:
            state = "failed", say("failed")
        model = model_of(ballot.seat, ballot.model)
        lights.append(Light(ballot.seat, *state, model, ballot.seat in changed))
    return lights + [Light(seat, "idle", say("not asked")) for seat in decision.not_asked]


@dataclass
class Progress:
    choices: dict[str, str]
    maybe: str | None
    """The word for that answer, where the job has its own."""
    stages: dict[object, tuple[str, str]] = field(default_factory=dict)
    """The state and the wording of each, in the order that they began."""
    estimate: str = ""
    waits: dict[str, str] = field(default_factory=dict)
    """What each slow model is doing."""
    rounds: dict[int, dict[str, Light]] = field(default_factory=dict)

    @classmethod
    def of(cls, kind: str, choices: dict[str, str], events: Sequence[Event]) -> "Progress":
        progress = cls(choices, say("Not settled") if kind == "ask" else None)
        for event in events:
            progress._add(event)
        return progress

    def _add(self, event: Event) -> None:
        if isinstance(event, SeatEvent):
            self.rounds.setdefault(event.round, {})[event.seat] = self._light(event)
            return
        worded = {name: in_page_words(value) for name, value in vars(event).items()}
        text = describe(replace(event, **worded))
        match event:
            case ProgressEvent():
                self.stages[event.label] = "ok" if event.done >= event.total else "running", text
            case StageEvent(stage="estimate"):
                self.estimate = text
            case StageEvent(stage="wait", state="running"):
                self.waits[event.source] = text
            case StageEvent(stage="wait"):
                self.waits.pop(event.source, None)
            case StageEvent():
                self.stages[event.stage, event.source] = event.state, text

    def _light(self, event: SeatEvent) -> Light:
        model = model_of(event.seat, event.model)
        if event.answer is None:
            shade = "idle" if event.state == "stopped" else event.state
            return Light(
                event.seat, shade, say(event.state), model, detail=in_page_words(event.detail)
            )
        label = answer_in_full(self.choices, event.answer, self.maybe)
        has_changed = event.state == "changed"
        return Light(event.seat, tone(event.answer), label, model, has_changed, plain(event.detail))
