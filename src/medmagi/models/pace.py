"""How fast a model reads and writes, and so how long its calls will take."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from medmagi.core.language import say
from medmagi.models.dialect import Completion
from medmagi.models.prompt import Prompt, estimate_tokens
from medmagi.models.spend import Meter

# The time of a shorter prompt is mostly that of the connection.
_SHORTEST_TIMED = 100
_USUAL_REPLY_TOKENS = 400


@dataclass(eq=False)
class Call:
    prompt: Prompt
    meter: Meter
    in_batch: bool
    activity: str = "queued"
    began: float = field(default_factory=time.monotonic)
    """When the model began to read."""
    first_word: float | None = None
    pieces: list[Completion] = field(default_factory=list)

    def begin(self, activity: str) -> None:
        self.activity, self.began, self.first_word = activity, time.monotonic(), None
        self.pieces = []

    @property
    def written(self) -> int:
        return estimate_tokens("".join(each.text + each.reasoning for each in self.pieces))


class Pace:
    """All in estimated tokens, so that a rate applies to a prompt that is not yet sent."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._calls: list[Call] = []
        self._read = self._reading_seconds = self._written = self._writing_seconds = 0.0

    @contextmanager
    def counting(self, call: Call) -> Iterator[Call]:
        self._calls.append(call)
        try:
            yield call
        finally:
            self._calls.remove(call)

    def learn_from(self, call: Call) -> None:
        if call.first_word and (tokens := call.prompt.tokens) >= _SHORTEST_TIMED:
            self._read += tokens
            self._reading_seconds += call.first_word - call.began
            self._written += call.written
            self._writing_seconds += time.monotonic() - call.first_word

    def seconds_for(self, read: int, written: int, calls: int = 1) -> float | None:
        """None until a call has been timed. `calls` is how many could share the work at once."""
        if not self._written:
            return None
        reading = read * self._reading_seconds / self._read
        writing = written * self._writing_seconds / self._written
        return (reading + writing) / min(calls, self._at_once)

    def report(self, call: Call) -> str:
        """What the model is doing, and how long this call and those behind it will take."""
        doing = {
            "loading": say("loading"),
            "reading": say("reading {n:,} tokens", n=call.prompt.tokens),
            "thinking": say("thinking, {n:,} tokens so far", n=call.written),
            "writing": say("writing, {n:,} tokens so far", n=call.written),
        }.get(call.activity, say("no reply yet"))
        left = sum(map(self._seconds_left, self._calls)) / min(len(self._calls), self._at_once)
        if left < 1:
            return doing
        return say("{doing}; about {time} left in this step", doing=doing, time=duration(left))

    def _seconds_left(self, call: Call) -> float:
        reply = call.prompt.reply_tokens or _USUAL_REPLY_TOKENS
        writing = self.seconds_for(0, max(0, reply - call.written)) or 0
        if call.first_word:
            return writing
        spent = 0 if call.activity == "queued" else time.monotonic() - call.began
        return max(0, (self.seconds_for(call.prompt.tokens, 0) or 0) - spent) + writing


def duration(seconds: float) -> str:
    if seconds < 55:
        return say("{n} s", n=max(5, 5 * round(seconds / 5)))
    return say("{n} min", n=round(seconds / 60))
