"""Works through many items, storing each result as it arrives, so that any run can be resumed.

batch = Batch(job, Decision, name=["bench", suite], plan={"questions": ..., **panel_plan(...)})

async def work():
    progress = await batch.process(pairs, decide, ballots=..., total=n, label="Exam")
    return summary_of(batch.result(item_id) for item_id in ids)

await job.run("bench", title, work)
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from medmagi.batch.file_relay import BatchFiles, FileRelay, Pending, check_settings
from medmagi.batch.plan import Plan, digest, run_to_resume, sealed
from medmagi.core.language import say
from medmagi.errors import FATAL, SETTLED, Stopped
from medmagi.events import ProgressEvent
from medmagi.job import Job
from medmagi.message import WITH_VALUES
from medmagi.results import Ballot, Frozen
from medmagi.store import Store
from medmagi.store.items import Items, ScratchStore

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)
V = TypeVar("V")

_UNREACHABLE_IN_A_ROW = 25
_SECONDS_BETWEEN_EVENTS = 0.1


class Progress(Frozen):
    total: int
    done: int
    failed: int = 0
    """Items with a failed call. Their results are stored, and asked for again on resume."""
    stopped: str | None = None
    """Why the batch ended before its last item."""
    batch_files: tuple[str, ...] = ()
    """The files of calls whose results it is waiting for."""

    @property
    def complete(self) -> bool:
        return self.done == self.total


class Batch(Generic[R]):
    """Make it before `job.run`: it gives the job the id of the run that it resumes.

    `name` is what makes a command the same command, such as its output file. An earlier run with
    that name is resumed if its `plan` is the same, and otherwise refused. `restart` begins anew,
    as does a changed plan when `is_over` says of the earlier run's id that it needs no resuming.
    So does --no-cache, once the earlier run has done all of its `total` items.

    With `files`, no call is made: each is written to that folder, and answered from its results.
    `within` are the items of a review, whose run the batch joins, under no name or plan of its own.
    """

    def __init__(
        self,
        job: Job,
        result_type: type[R],
        *,
        name: object,
        plan: Plan,
        restart: bool = False,
        is_over: Callable[[str], bool] = lambda _: False,
        total: int | None = None,
        files: Path | None = None,
        within: Items | None = None,
    ) -> None:
        if files:
            check_settings(job)
        self._job, self._type, self._files, self._restart = job, result_type, files, restart
        self._name, self._plan = digest([name]), sealed(plan)
        self._is_within = within is not None
        if job.settings.save and not (restart or within):
            earlier = run_to_resume(job.store, self._name, self._plan, is_over)
            if earlier and (job.settings.cache or not _is_finished(job.store, earlier, total)):
                job.run_id = earlier
        self.items = within or Items(job.store if job.settings.save else ScratchStore(), job.run_id)

    def count_done(self) -> int:
        return self.items.count_done()

    def is_done(self, item_id: str) -> bool:
        return self.items.get(item_id, only_done=True) is not None

    def result(self, item_id: str) -> R | None:
        """None for an item that was not reached. It still works once the job has ended."""
        saved = self.items.get(item_id)
        return None if saved is None else self._type.model_validate_json(saved)

    async def process(
        self,
        items: Iterable[tuple[str, T]],
        work: Callable[[Job, T], Awaitable[R]],
        *,
        ballots: Callable[[R], Iterable[Ballot]],
        total: int,
        label: str,
        tally: Callable[[R], str] = lambda _: "",
    ) -> Progress:
        """Call `work` with a part of the job for each (id, item) that is not done yet.

        `items` is read only as fast as it is worked on. `ballots` finds the calls in a result,
        for their failures. `tally` sees each result, stored or new, and returns the running score.
        """

        def keep(item_id: str, result: R, done: bool) -> None:
            self.items.put(item_id, result.model_dump_json(context=WITH_VALUES), done=done)

        run = Pass(self._job, work, keep, ballots, label, total, tally=tally)
        if not self._is_within:
            self.items.open(self._name, self._plan)
        for _, saved in self.items.all(only_done=True):
            run.count(self._type.model_validate_json(saved), done=True)
        resumed = run.done > 0
        waiting = (pair for pair in items if not (resumed and self.is_done(pair[0])))
        return await run.over(waiting, self._files, self._name[:8], was_restarted=self._restart)


def _how_to_resume(left: int, was_restarted: bool) -> str:
    if was_restarted:
        return say("{n:,} left to do. Run the command again without --restart to resume.", n=left)
    return say("{n:,} left to do. Run the same command again to resume.", n=left)


def _is_finished(store: Store, run_id: str, total: int | None) -> bool:
    return Items(store, run_id).count_done() == total and store.result_json(run_id) is not None


@dataclass
class Pass(Generic[T, V]):
    """One pass over the items that are left."""

    job: Job
    work: Callable[[Job, T], Awaitable[V]]
    keep: Callable[[str, V, bool], None]
    """Stores an item's result, and whether it is done. If not, it is to be asked for again."""
    ballots: Callable[[V], Iterable[Ballot]]
    label: str
    total: int
    done: int = 0
    tally: Callable[[V], str] = lambda _: ""
    failed: int = 0
    written_out: int = 0
    """Items whose next calls went to a batch file."""
    stopped: str | None = None
    batch_files: tuple[str, ...] = ()
    score: str = ""
    unreachable: int = 0
    last_event: float = 0.0

    async def over(
        self,
        waiting: Iterable[tuple[str, T]],
        files: Path | None,
        mark: str,
        *,
        was_restarted: bool = False,
    ) -> Progress:
        """`mark` tells its batch files from those of other commands."""
        if files:
            await self._through_files(BatchFiles(files, mark), waiting)
        else:
            self.stopped = await work_through(self.job, waiting, self._do, self._width())
        progress = self._end()
        if not progress.complete and self.job.settings.save:
            self.job.note(_how_to_resume(self.total - progress.done, was_restarted))
        return progress

    async def _through_files(self, folder: BatchFiles, waiting: Iterable[tuple[str, T]]) -> None:
        job = self.job
        job.models.relay = relay = FileRelay(job, folder)
        with closing(folder):
            strays = await relay.take_results()
            self.stopped = await work_through(job, waiting, self._do, self._width())
            if not self.stopped:
                self.batch_files = tuple(map(str, folder.publish(job.note)))
        for remark in relay.remarks() + (strays if self.batch_files else []):
            job.note(remark)
        if self.batch_files:
            self.stopped = say(
                "Waiting for {n:,} calls. Run each file in {calls} as a batch, and put what comes "
                "back in {results}.",
                n=folder.written,
                calls=folder.calls_folder,
                results=folder.results_folder,
            )

    def _width(self) -> int:
        """Enough items to keep the widest endpoint busy. Each endpoint holds its own limit."""
        settings = self.job.settings
        own = [options.concurrency or 0 for options in settings.model_options.values()]
        return 2 * max([settings.concurrency, *own])

    async def _do(self, pair: tuple[str, T]) -> None:
        item_id, item = pair
        part = self.job.part()
        if part.models.relay:
            # The job counted each reply as it was read in, and an item may be replayed many times.
            part.meter.parent = None
        try:
            result = await self.work(part, item)
        except Pending:
            self.written_out += 1
            self._announce_now_and_then()
            return
        failures = {b.failure: b.error or "" for b in self.ballots(result) if b.failure}
        if "stopped" in failures:
            raise Stopped(failures["stopped"])
        done = failures.keys() <= SETTLED
        self.keep(item_id, result, done)
        self.count(result, done=done)
        self.unreachable = self.unreachable + 1 if "unreachable" in failures else 0
        for failure, message in failures.items():
            is_down = failure == "unreachable" and self.unreachable >= _UNREACHABLE_IN_A_ROW
            if failure in FATAL or is_down:
                raise Stopped(say("Stopped early. {error}", error=message))

    def count(self, result: V, *, done: bool) -> None:
        self.done += done
        self.failed += not done
        self.score = self.tally(result)
        self._announce_now_and_then()

    def _announce_now_and_then(self) -> None:
        if time.monotonic() - self.last_event >= _SECONDS_BETWEEN_EVENTS:
            self._announce()

    def _announce(self) -> None:
        self.last_event = time.monotonic()
        meter = self.job.meter
        cost = say("cost unknown") if meter.cost is None else f"${meter.cost:,.2f}"
        waiting = self.written_out and say("waiting for a batch: {n:,}", n=self.written_out)
        parts = [waiting or self.score, say("calls: {n:,}", n=meter.calls), cost]
        detail = " · ".join(filter(None, parts))
        self.job.emit(ProgressEvent(self.label, self.done + self.failed, self.total, detail))

    def _end(self) -> Progress:
        self._announce()
        if self.stopped:
            self.job.note(self.stopped)
        return Progress(
            total=self.total,
            done=self.done,
            failed=self.failed,
            stopped=self.stopped,
            batch_files=self.batch_files,
        )


async def work_through(
    job: Job, items: Iterable[T], work: Callable[[T], Awaitable[None]], width: int
) -> str | None:
    """`width` items at a time, until they are done or one raises Stopped. Returns why it did."""
    waiting, stops = iter(items), list[str]()

    async def worker() -> None:
        while not stops and (item := next(waiting, None)) is not None:
            try:
                job.stop.check()
                await work(item)
            except Stopped as stop:
                stops.append(str(stop))
            # An item that needs no call must still let Ctrl-C be heard.
            await asyncio.sleep(0)

    # Not a TaskGroup, which would wrap an InputError in a group.
    tasks = [asyncio.ensure_future(worker()) for _ in range(width)]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return next(iter(stops), None)
