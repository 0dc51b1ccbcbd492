"""Takes a server's requests, and knows its runs: those in memory and those in the store."""

import asyncio
import unicodedata
from contextlib import suppress

from medmagi import report
from medmagi.answer.following import inferred
from medmagi.answer.roles import Roles
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError, StoreError
from medmagi.evidence.registry import open_source, source_names
from medmagi.job import Job
from medmagi.results import Result
from medmagi.servers.core.catalog import Catalog
from medmagi.servers.core.limits import ENDED_RUNS_IN_MEMORY, JOBS_AT_ONCE, Busy
from medmagi.servers.core.live import LiveRun
from medmagi.servers.core.requests import AskRequest, JobRequest
from medmagi.store import Request, Run, StillRunning, Store


class NoSuchRun(InputError):
    def __init__(self) -> None:
        super().__init__(say("There is no such run. It was deleted, or was never saved."))


class RunRegistry:
    def __init__(self, settings: Settings, max_jobs: int = JOBS_AT_ONCE) -> None:
        self.catalog = Catalog(settings)
        _try_out(settings)
        self._max_jobs = max_jobs
        self._live: dict[str, LiveRun] = {}
        # With --no-save the store is not even opened.
        self._store = Store(settings.home) if settings.save else None

    async def start(self, request: JobRequest, basis: Catalog | None = None) -> LiveRun:
        """Start a job, and return once it is past refusing its input.

        What the request leaves unsaid comes from `basis`. With none, it comes from the run that
        is followed up, or else from the server's settings.
        """
        follows = request.follows if isinstance(request, AskRequest) else None
        left_out = None
        if follows and not basis:
            basis = self.catalog.starting_from(self.request(follows))
            left_out = basis.on_what_is_left_out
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

    def kept_request(self, run_id: str) -> Request | None:
        """None for a run that was saved before requests were kept."""
        self.find(run_id)
        if live := self.live(run_id):
            return live.kept
        return self._store.request(run_id) if self._store else None

    def request(self, run_id: str) -> Request:
        if kept := self.kept_request(run_id):
            return kept
        result = self.result(run_id) if self.find(run_id).finished else None
        return inferred(result, self.catalog.settings.library)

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
        """Those whose title holds every word, newest first. None that was not to be saved."""
        words = _folded(containing).split()
        listed = (live for live in reversed(self._live.values()) if live.request.save)
        unsaved = [live.run for live in listed if not _is_in_store(live)]
        saved = self._store.runs(limit=-1 if words else limit) if self._store else []
        runs = {run.id: run for run in [*unsaved, *saved]} | {run.id: run for run in unsaved}
        found = [run for run in runs.values() if all(word in _folded(run.title) for word in words)]
        return sorted(found, key=lambda run: run.created, reverse=True)[:limit]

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


def _try_out(settings: Settings) -> None:
    """A mistyped model, source or path is refused at the start, not at the first question."""
    job = Job(settings)
    for name in source_names(settings):
        open_source(job, name)
    Roles.of(job.caller)
    for spec in filter(None, [*settings.models, *(seat.model for seat in settings.seats)]):
        job.models.model(spec)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _is_in_store(live: LiveRun) -> bool:
    """From then on the store decides, so that a run deleted in a terminal is gone here too."""
    return live.result is not None and live.result.run_id is not None
