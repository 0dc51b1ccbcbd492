"""Records how each step of a job ended, from its events, its stop switch and its caps."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

from medmagi.core.stopping import StopSwitch
from medmagi.events import Event, ProgressEvent, SeatEvent, StageEvent
from medmagi.results import Ending, Result, Step

_Key = tuple[str, str]
"""A step's name and its source."""
_STOPS: tuple[Ending, ...] = ("cancelled", "capped", "not reached")
# Steps run side by side, so a call belongs to the step that its own task last began.
_current: ContextVar["tuple[StepLog, str] | None"] = ContextVar("step", default=None)


def note_cap() -> None:
    """A cap has refused a call of the current step."""
    if current := _current.get():
        log, name = current
        log.capped_in(name)


class StepLog:
    def __init__(self, stop: StopSwitch, whole: "StepLog | None" = None) -> None:
        """`whole` is the log of the job that this is one item of."""
        self._stop, self._whole = stop, whole
        self._endings: dict[_Key, Ending] = {}
        self._open: dict[_Key, bool] = {}
        """Whether each began before the job was cancelled."""
        self._count: _Key | None = None
        self._expected: list[str] = []
        self._capped: set[str] = set()

    def expect(self, *names: str) -> None:
        """Those of these steps that never begin are recorded as not reached."""
        self._expected += names

    def capped_in(self, name: str) -> None:
        self._capped.add(name)
        if self._whole:
            self._whole.capped_in("")

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _current.set((self, ""))
        try:
            yield
        finally:
            _current.reset(token)

    def heard(self, event: Event) -> Event:
        """The event as a listener should get it: a step that was stopped has not failed."""
        match event:
            case ProgressEvent(step=name) if name:
                self._open.setdefault((name, ""), True)
                self._count = name, ""
                if event.done >= event.total:
                    self._end_count()
            case SeatEvent(state="thinking"):
                self._begin(("vote", ""))
            case SeatEvent() if self._endings.get(("vote", "")) != "not reached":
                self._end(("vote", ""), "done")
            case StageEvent(stage="wait", state="error") if self._stop.pressed:
                return replace(event, state="stopped")
            case StageEvent(stage="estimate" | "wait"):
                pass
            case StageEvent(state="running"):
                self._begin((event.stage, event.source))
            case StageEvent():
                _current.set((self, ""))
                ending: Ending = "failed" if event.state == "error" else "done"
                if self._end((event.stage, event.source), ending) in _STOPS:
                    return replace(event, state="stopped", detail="")
        return event

    def record_of(self, result: Result, whole: str) -> dict[str, object]:
        """The fields `ended` and `steps`. `whole` names the work of a job that reports no steps."""
        ended: Ending = "capped" if self._capped else "failed" if result.failed else "done"
        ended = "cancelled" if self._stop.pressed else ended
        self._end_count()
        for key in list(self._open):
            self._end(key, "failed" if result.failed else "done")
        decision = getattr(result, "decision", result)
        if self._endings.get(("vote", "")) == "done" and decision and decision.failed:
            self._endings["vote", ""] = "failed"
        endings = dict(self._endings) if self._endings or self._expected else {(whole, ""): ended}
        begun = {name for name, _ in endings}
        endings |= {(name, ""): "not reached" for name in self._expected if name not in begun}
        steps = [Step(name=name, source=at, ended=how) for (name, at), how in endings.items()]
        return {"ended": ended, "steps": steps}

    def _begin(self, key: _Key) -> None:
        self._end_count()
        self._open.setdefault(key, not self._stop.pressed)
        _current.set((self, key[0]))

    def _end_count(self) -> None:
        """A count that is cut short sends no last event, so the next step ends it.

        One that finishes is left out: a result is the same whether or not its library was indexed.
        """
        if self._count and self._end(self._count, "done") == "done":
            del self._endings[self._count]
        self._count = None

    def _end(self, key: _Key, ending: Ending) -> Ending:
        if not self._open.pop(key, True):
            # What an earlier try at the same step came to stands.
            self._endings.setdefault(key, "not reached")
            return "not reached"
        if key[0] in self._capped or self._stop.pressed:
            ending = "capped" if key[0] in self._capped else "cancelled"
        self._endings[key] = ending
        return ending
