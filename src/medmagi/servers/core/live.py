"""A job that runs by itself, and that any number of callers can watch, join late or stop."""

import asyncio
import traceback
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime

from medmagi.core.language import say
from medmagi.core.redaction import log, redact
from medmagi.core.settings import Settings
from medmagi.errors import MedmagiError
from medmagi.events import Event
from medmagi.job import Job
from medmagi.results import Result
from medmagi.servers.core.requests import JobRequest, Recall
from medmagi.store import Request, Run
from medmagi.store.runs import State

# A job can be silent for longer while it indexes a library. Its caller is not kept waiting.
_SECONDS_TO_BEGIN = 2


class LiveRun:
    def __init__(
        self, request: JobRequest, settings: Settings, recall: Recall, note: str | None = None
    ) -> None:
        self.request = request
        self.kept = Request.from_json(redact(Request.of(settings, **request.inputs).to_json()))
        """As the store keeps it, for a run that the store does not get."""
        self.events: list[Event] = []
        self.result: Result | None = None
        self.error: MedmagiError | None = None
        self._created = datetime.now(UTC).isoformat(timespec="seconds")
        self._news = asyncio.Event()
        self._job = Job(settings, self._heard)
        self.id = self._job.run_id
        if note:
            self._job.note(note)
        self._task = asyncio.create_task(self._work(recall))

    @property
    def ended(self) -> bool:
        return self.result is not None or self.error is not None

    @property
    def stopped(self) -> bool:
        return self._job.stop.pressed

    @property
    def run(self) -> Run:
        title = redact(self.request.title.strip())
        follows, finished = getattr(self.request, "follows", None), self.result is not None
        return Run(self.id, self.request.kind, title, self._created, finished, self._state, follows)

    @property
    def _state(self) -> State:
        if not self.ended:
            return "running"
        return "cancelled" if self.stopped else "crashed" if self.error else "finished"

    def stop(self) -> None:
        if not self.ended:
            self._job.stop.press()

    async def follow(self, start: int = 0) -> AsyncIterator[Event]:
        """Every event from `start` on, past and future, until the job ends."""
        while start < len(self.events) or not self.ended:
            await self.news_after(start)
            for event in self.events[start:]:
                start += 1
                yield event

    async def news_after(self, seen: int) -> None:
        """Wait until there are more than `seen` events, or the job has ended."""
        while len(self.events) <= seen and not self.ended:
            await self._news.wait()

    async def begun(self) -> None:
        """Jobs refuse bad input before their first event, so this raises for it."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.news_after(0), _SECONDS_TO_BEGIN)
        if self.error:
            raise self.error

    async def end(self) -> None:
        await asyncio.shield(self._task)

    async def outcome(self) -> Result:
        await self.end()
        if self.error:
            raise self.error
        assert self.result
        return self.result

    async def _work(self, recall: Recall) -> None:
        try:
            self.result = await self.request.run(self._job, recall)
        except MedmagiError as error:
            self.error = error
        except Exception:
            # Whoever is watching must hear of the end, even when the cause is a fault of ours.
            # The traceback goes in the message, since only that has its keys masked.
            log.error("Run %s failed\n%s", self.id, traceback.format_exc())
            self.error = MedmagiError(
                say("medmagi failed unexpectedly. The server's log says where.")
            )
        self._wake()

    def _heard(self, event: Event) -> None:
        self.events.append(event)
        self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
