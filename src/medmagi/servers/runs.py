"""A server's runs: starts, follows and stops the live ones, and finds the saved ones."""

import asyncio
import traceback
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from medmagi import report
from medmagi.answer.roles import Roles
from medmagi.core.language import say
from medmagi.core.limits import JOBS_AT_ONCE
from medmagi.core.redaction import log, redact
from medmagi.core.settings import Settings
from medmagi.errors import InputError, MedmagiError, StoreError
from medmagi.events import Event
from medmagi.evidence.registry import open_source, source_names
from medmagi.job import Job
from medmagi.results import Result
from medmagi.servers import matching
from medmagi.servers.access import Busy
from medmagi.servers.catalog import Catalog
from medmagi.servers.requests import Recall, RemoteRequest
from medmagi.store import Request, Run, StillRunning, Store
from medmagi.store.runs import State

# A job can be silent for longer while it indexes a library. Its caller is not kept waiting.
_SECONDS_TO_BEGIN = 2
ENDED_RUNS_IN_MEMORY = 200


class LiveRun:
    def __init__(
        self, request: RemoteRequest, settings: Settings, recall: Recall, note: str | None = None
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
            self.result = await self.request.start(self._job, recall)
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


class NoSuchRun(InputError):
    def __init__(self) -> None:
        super().__init__(say("There is no such run. It was deleted, or was never saved."))


class RunRegistry:
    def __init__(self, settings: Settings, max_jobs: int = JOBS_AT_ONCE) -> None:
        self.catalog = Catalog(settings)
        _check_settings(settings)
        self._max_jobs = max_jobs
        self._live: dict[str, LiveRun] = {}
        # With --no-save the store is not even opened.
        self._store = Store(settings.home) if settings.save else None

    async def start(self, request: RemoteRequest, basis: Catalog | None = None) -> LiveRun:
        """Start a job, and return once it is past refusing its input.

        What the request leaves unsaid comes from `basis`. With none, it comes from the run that
        is followed up, or else from the server's settings.
        """
        follows = getattr(request, "follows", None)
        left_out = None
        if follows and not basis:
            basis = self.catalog.starting_from("ask", self.request(follows))
            left_out = basis.left_out_note
        if (earlier := self.live(follows or "")) and not earlier.request.save:
            # A follow-up repeats the question that was to be kept out of the store.
            request = request.model_copy(update={"save": False})
        settings = (basis or self.catalog).settings_for(request)
        if len(self._running()) >= self._max_jobs:
            raise Busy(self._max_jobs)
        for old in [each for each in self._live.values() if each.ended][:-ENDED_RUNS_IN_MEMORY]:
            del self._live[old.id]
        live = LiveRun(request, settings, self.result, left_out)
        self._live[live.id] = live
        try:
            await live.begun()
        except BaseException:
            live.stop()
            self._live.pop(live.id, None)
            raise
        return live

    def live(self, run_id: str) -> LiveRun | None:
        return self._live.get(run_id)

    def find(self, run_id: str) -> Run:
        if (live := self.live(run_id)) and not _is_in_store(live):
            return live.run
        try:
            if self._store and (run := self._store.find(run_id)).id == run_id:
                return run
        except StoreError:
            raise
        except InputError:
            pass
        raise NoSuchRun

    def result(self, run_id: str) -> Result:
        run, live = self.find(run_id), self.live(run_id)
        if live and live.result:
            return live.result
        if live:
            raise live.error or InputError(say("This run has not finished. Wait for it to end."))
        assert self._store
        return report.load_result(self._store, run)

    def request(self, run_id: str) -> Request:
        self.find(run_id)
        if live := self.live(run_id):
            return live.kept
        kept = self._store and self._store.request(run_id)
        return (kept or Request.inferred_from({})).with_libraries(self.catalog.settings.library)

    def earlier(self, run: Run) -> list[Run]:
        """The runs that led up to this one, oldest first, back to the first or a deleted one."""
        thread = [run]
        with suppress(NoSuchRun):
            while follows := thread[-1].follows:
                thread.append(self.find(follows))
        return thread[:0:-1]

    def follow_ups(self, run: Run) -> list[Run]:
        return self._store.follow_ups(run.id) if self._store else []

    def runs(self, containing: str, limit: int) -> list[Run]:
        """Those that hold every word, newest first. None that was not to be saved."""
        words = matching.words_of(containing)
        listed = (live for live in reversed(self._live.values()) if live.request.save)
        unsaved = [live.run for live in listed if not _is_in_store(live)]
        saved = self._store.runs(limit=-1 if words else limit) if self._store else []
        runs = {run.id: run for run in [*unsaved, *saved]} | {run.id: run for run in unsaved}
        newest_first = sorted(runs.values(), key=lambda run: run.created, reverse=True)
        return list(islice((run for run in newest_first if self._holds(run, words)), limit))

    def _holds(self, run: Run, words: list[str]) -> bool:
        missing = matching.missing_from(run.title, words)
        if missing and run.finished and run.kind in matching.KINDS:
            with suppress(InputError):  # a damaged run is still found by its title
                missing = matching.missing_from(matching.text_of(self.result(run.id)), missing)
        return not missing

    async def cancel(self, run_id: str) -> None:
        run = self.find(run_id)
        if live := self.live(run_id):
            live.stop()
            await live.end()
        elif run.state == "running":
            raise StillRunning(run_id)

    async def delete(self, run_id: str) -> None:
        await self.cancel(run_id)
        self._live.pop(run_id, None)
        if self._store:
            self._store.delete(run_id)

    async def close(self) -> None:
        """Stop every job, and let each save what it has."""
        running = self._running()
        for live in running:
            live.stop()
        await asyncio.gather(*(live.end() for live in running))
        if self._store:
            self._store.close()

    def _running(self) -> list[LiveRun]:
        return [live for live in self._live.values() if not live.ended]


def _check_settings(settings: Settings) -> None:
    """A mistyped model, source or path is refused at the start, not at the first question."""
    job = Job(settings)
    for name in source_names(settings):
        open_source(job, name)
    Roles.of(job.caller)
    for spec in filter(None, [*settings.models, *(seat.model for seat in settings.seats)]):
        job.models.model(spec)


def _is_in_store(live: LiveRun) -> bool:
    """From then on the store decides, so that a run deleted in a terminal is gone here too."""
    return live.result is not None and live.result.run_id is not None
