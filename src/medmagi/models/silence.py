"""A model that never replies is waited for twice, by name, and then left out of the job."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from medmagi.core.language import say
from medmagi.errors import ModelError
from medmagi.events import Listener, StageEvent
from medmagi.models import failures
from medmagi.models.naming import Model

_MOST_WAITS = 2
_LONG_WAIT_SECONDS = 20
_NO_REPLY = ("server", "unreachable")


class Silence:
    def __init__(self, model: Model, timeout: float, emit: Listener) -> None:
        self._model, self._timeout, self._emit = model, timeout, emit
        self._waits = 0
        """In vain and in a row. Calls that are waited for together count as one."""
        self._last_news = float("-inf")
        """When a reply last came, or a wait was last counted."""
        self._one_try = asyncio.Lock()
        self._slow_calls: set[object] = set()

    @property
    def is_given_up(self) -> bool:
        return self._waits >= _MOST_WAITS

    @asynccontextmanager
    async def turn(self, *, in_batch: bool) -> AsyncIterator[None]:
        """After a wait in vain, one call tries again and the others go by what comes of it."""
        if self._waits:
            self._refuse_if_given_up(in_batch)
            async with self._one_try:
                if self._waits:
                    self._refuse_if_given_up(in_batch, has_the_turn=True)
                    yield
                    return
        yield

    def _refuse_if_given_up(self, in_batch: bool, *, has_the_turn: bool = False) -> None:
        # A batch outlasts an outage, so now and then one of its items tries again.
        has_rested = time.monotonic() - self._last_news >= self._timeout
        may_try = in_batch and has_rested and (has_the_turn or not self._one_try.locked())
        if self.is_given_up and not may_try:
            advice = say(
                "it gave no reply twice running, so it was not waited for again. Check {host}, "
                "or raise --timeout.",
                host=self._model.host,
            )
            raise failures.failed(self._model, "timeout", advice=advice, is_free=True)

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        started = time.monotonic()
        try:
            with self._named_when_slow():
                async with asyncio.timeout(self._timeout):
                    yield
        except TimeoutError:
            self._count_wait(started)
            raise failures.failed(self._model, "timeout", f"{self._timeout:g} s") from None
        except ModelError as error:
            # A proxy in front of a silent server gives up first, with a 504 or by hanging up.
            is_late = time.monotonic() - started >= _LONG_WAIT_SECONDS
            if error.failure == "timeout" or (is_late and error.failure in _NO_REPLY):
                self._count_wait(started)
            else:
                self._waits, self._last_news = 0, time.monotonic()
            raise
        self._waits, self._last_news = 0, time.monotonic()

    def _count_wait(self, started: float) -> None:
        if started >= self._last_news:
            self._waits, self._last_news = self._waits + 1, time.monotonic()

    @contextmanager
    def _named_when_slow(self) -> Iterator[None]:
        """The wait is on show from the first call that is slow until the last has ended."""
        call, came = object(), False
        pause = min(_LONG_WAIT_SECONDS, self._timeout / 2)
        timer = asyncio.get_running_loop().call_later(pause, self._name, call)
        try:
            yield
            came = True
        finally:
            timer.cancel()
            if self._slow_calls == {call}:
                self._emit(StageEvent("wait", "ok" if came else "error", self._model.name))
            self._slow_calls.discard(call)

    def _name(self, call: object) -> None:
        if not self._slow_calls:
            longest = say("up to {seconds:g} s", seconds=self._timeout)
            self._emit(StageEvent("wait", "running", self._model.name, longest))
        self._slow_calls.add(call)
