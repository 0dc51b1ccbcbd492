"""What a job reports while it runs. The terminal and the web page only listen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class StageEvent:
    """A step of a job, such as searching one source, began or ended."""

    stage: Literal[
        "estimate",
        "refine",
        "index",
        "search",
        "skim",
        "read",
        "summarise",
        "write",
        "check",
        "wait",
    ]
    state: Literal["running", "ok", "empty", "error", "stopped"]
    source: str = ""
    """For "wait", the model whose reply is slow to come."""
    detail: str = ""


@dataclass(frozen=True)
class SeatEvent:
    seat: str
    round: int
    state: Literal["thinking", "voted", "changed", "failed", "stopped"]
    answer: str | None = None
    detail: str = ""
    model: str = ""


@dataclass(frozen=True)
class ProgressEvent:
    """How far a long count has come: files indexed, questions sat, records screened."""

    label: str
    done: int
    total: int
    detail: str = ""
    step: str = ""
    """The step that it counts for, where the result should record that step."""


Event = StageEvent | SeatEvent | ProgressEvent
Listener = Callable[[Event], None]


def ignore(_event: Event) -> None:
    """The listener of a job that nobody watches."""
