"""Waiting for a reply. Only silence is timed, and a model that is silent twice is left out."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

from medmagi.core.language import say
from medmagi.errors import ModelError
from medmagi.events import Listener, StageEvent
from medmagi.models import failures
from medmagi.models.clients import Client
from medmagi.models.dialect import Completion, ModelRequest
from medmagi.models.naming import Model
from medmagi.models.pace import Call, Pace
from medmagi.models.spend import USUAL_OUTPUT_LIMIT

_MOST_WAITS = 2
_LONG_WAIT_SECONDS = 20
_SECONDS_BETWEEN_REPORTS = 5
_NO_REPLY = ("server", "unreachable")
# A server that is up may still have lost the call. So before its first word it gets this many
# timeouts to load. A server of the user's own gets one more for each so many tokens to read.
_TIMEOUTS_TO_LOAD, _TOKENS_A_TIMEOUT = 5, 200


class Silence:
    def __init__(self, model: Model, timeout: float, pace: Pace, emit: Listener) -> None:
        self._model, self._timeout, self._pace, self._emit = model, timeout, pace, emit
        self._waits = 0
        """Timeouts in a row. Calls that are waited for together count as one."""
        self._last_news = float("-inf")
        """When a reply last came, or a wait was last counted."""
        self._one_try = asyncio.Lock()
        self._slow_calls: list[Call] = []

    @property
    def is_given_up(self) -> bool:
        return self._waits >= _MOST_WAITS

    @asynccontextmanager
    async def turn(self, *, in_batch: bool) -> AsyncIterator[None]:
        """After a timeout, one call tries again and the others go by what comes of it."""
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
                "it gave no reply twice running, so it was not waited for again. Check {host}. "
                "If it is only slow, raise --timeout.",
                host=self._model.host,
            )
            raise failures.failed(self._model, "timeout", advice=advice, is_free=True)

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[asyncio.Timeout]:
        """Whatever goes wrong inside comes out as one of our errors."""
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                with failures.explained(self._model):
                    yield deadline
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

    async def reply(self, client: Client, request: ModelRequest, call: Call) -> Completion:
        """Each word moves the deadline on, and so does a server that says it is at work."""
        usual = _LONG_WAIT_SECONDS if call.in_batch else _SECONDS_BETWEEN_REPORTS
        every = min(usual, self._timeout / 4)
        call.begin("sent")
        written, most = 0, _most_characters(request)
        async with self.deadline() as deadline, aclosing(client.stream(request)) as pieces:
            watchers: list[asyncio.Task[None]] = []

            def watch() -> None:  # late, so that a quick call pays for no task
                watchers.append(asyncio.create_task(self._report(call, every)))
                watchers.append(asyncio.create_task(self._ask(client, call, deadline, every)))

            timer, came = asyncio.get_running_loop().call_later(every, watch), False
            try:
                async for piece in pieces:
                    call.pieces.append(piece)
                    if (written := written + len(piece.text)) > most and not piece.finish:
                        call.pieces.append(Completion("", finish="length"))
                        break
                    if piece.text.strip() or piece.reasoning.strip():
                        call.activity = "writing" if piece.text else "thinking"
                        call.first_word = call.first_word or time.monotonic()
                        self._move_on(deadline)
                came = True
            finally:
                timer.cancel()
                for watcher in watchers:
                    watcher.cancel()
                self._end_report(call, came)
        return Completion.joined(call.pieces)

    def _move_on(self, deadline: asyncio.Timeout) -> None:
        if not deadline.expired():
            deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    async def _ask(
        self, client: Client, call: Call, deadline: asyncio.Timeout, every: float
    ) -> None:
        """Loading, reading and hidden thinking send nothing, so the server is asked beside them."""
        to_read = 0 if self._model.on_providers_own_service else call.prompt.tokens
        timeouts = _TIMEOUTS_TO_LOAD + to_read / _TOKENS_A_TIMEOUT
        last = time.monotonic() + (timeouts - 1) * self._timeout
        while call.activity != "writing" and time.monotonic() < last:
            left = (deadline.when() or 0) - asyncio.get_running_loop().time()
            # Only Ollama tells loading from reading. The others are asked when it matters.
            if left <= self._timeout / 2 or self._model.provider == "ollama":
                with suppress(ModelError), failures.explained(self._model):
                    if (state := await client.state()) and call.activity != "writing":
                        self._move_on(deadline)
                        call.activity = call.activity if call.first_word else state
                        call.began = time.monotonic() if call.activity == "loading" else call.began
            await asyncio.sleep(every)

    async def _report(self, call: Call, every: float) -> None:
        """Of several slow calls, the oldest is on show."""
        self._slow_calls.append(call)
        await asyncio.sleep(every / 10)  # for the server's first word on its state
        while True:
            if self._slow_calls[0] is call:
                self._emit(StageEvent("wait", "running", self._model.name, self._pace.report(call)))
            await asyncio.sleep(every)

    def _end_report(self, call: Call, came: bool) -> None:
        if self._slow_calls == [call]:
            self._emit(StageEvent("wait", "ok" if came else "error", self._model.name))
        self._slow_calls = [each for each in self._slow_calls if each is not call]


def _most_characters(request: ModelRequest) -> int:
    """Past these a model is looping, even allowing for thoughts in its text."""
    known = request.prompt.longest_reply
    usual = known + USUAL_OUTPUT_LIMIT if known else 4 * USUAL_OUTPUT_LIMIT
    return 4 * max(usual, 2 * (request.limit or 0))
