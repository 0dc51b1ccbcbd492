"""The reviews that are open in a server. A change is on disk before a page shows it."""

import asyncio
import re
import shutil
import traceback
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from fastapi import Depends, FastAPI, Request

from medmagi.batch import Estimate, Progress
from medmagi.core.language import say
from medmagi.core.redaction import log
from medmagi.core.settings import Settings
from medmagi.errors import InputError, MedmagiError
from medmagi.events import Event, ProgressEvent, StageEvent
from medmagi.job import Job
from medmagi.review.decisions.choice import Choice
from medmagi.review.record_store import Export
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.counting import save_summary, summary_of
from medmagi.review.screening.pilot import Draw, draw, papers_in_text
from medmagi.review.screening.ranking import ranks_of
from medmagi.review.screening.results import Screening
from medmagi.review.screening.review import Review
from medmagi.review.screening.reviewers import ModelMoved, Reviewers
from medmagi.review.screening.saved import SETUP_FILE, SavedReview, Setup
from medmagi.review.screening.screener import Screener
from medmagi.review.screening.upgrade import open_folder
from medmagi.servers.catalog import Catalog
from medmagi.servers.runs import NoSuchRun
from medmagi.servers.web.screening.forms import PilotForm
from medmagi.store import Store
from medmagi.store.runs import REVIEWS

T = TypeVar("T")
Stage = Literal["papers", "extraction"]
"""A stage after titles and abstracts that calls models, by the address of its page."""
Work = Callable[[], Awaitable[Progress]]

_SUMMARY_SECONDS = 15
_NO_SEATS: dict[str, object] = {"seats": [], "fallback": None, "reliability": []}


class NeedsNewVotes(InputError):
    """A change that is made only once it is confirmed."""


class Workspace:
    """One review, with the run that is under way and what a person can take back."""

    def __init__(self, saved: SavedReview, exports: Sequence[Export], catalog: Catalog) -> None:
        """Reads every file, so call it in a thread."""
        assert saved.folder
        self.saved, self.folder, self.catalog = saved, saved.folder, catalog
        self.id = self.folder.name
        self.is_elsewhere = saved.is_running
        """Whether a terminal was at work on it when it was opened."""
        self.review = Review.as_saved(saved, saved.setup, exports)
        self.stage: Stage | None = None
        """The later stage that the last run was of."""
        self.count: ProgressEvent | None = None
        self.notes: list[str] = []
        """What that run remarked."""
        self.problem = ""
        """Why the last run ended early."""
        self.waits: dict[str, StageEvent] = {}
        """By the name of each model that is slow to reply just now."""
        self.chosen: Sequence[int] | None = None
        """The records of the run that is under way."""
        self.undoable: list[tuple[int, Choice]] = []
        """Each record that was decided on its page, with what stood before."""
        self.to_undo: dict[Stage, list[tuple[str, Callable[[], None]]]] = defaultdict(list)
        """The same for the later stages: the page of each decision, and what takes it back."""
        self.turn = asyncio.Lock()
        """Held for any change to the review."""
        self._task: asyncio.Task[None] | None = None
        self._summing: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._job: Job | None = None
        self.moved: tuple[str, Job] | None = None
        """What a person must be asked about a model's new address, and the job that met it."""
        self._ranks: dict[int, int] | None = None
        if not saved.store.folder_of(saved.run_id):
            saved.store.begin(saved.run_id, "screen", self.review.criteria.include)
            self.review.save()
        if not saved.store.result_json(saved.run_id):  # it is new, or its run was killed
            self._save_summary()

    @property
    def setup(self) -> Setup:
        return self.saved.setup

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def is_stale(self) -> bool:
        """Whether a terminal has changed or deleted it."""
        has_ended = self.is_elsewhere and not self.saved.is_running
        return not self.turn.locked() and (self.saved.is_stale or has_ended)

    async def decide(self, choices: Mapping[int, Choice]) -> None:
        """Hold `turn` for this."""
        self.saved.save_decisions(self.review.to_store(choices))
        # A decision on a duplicate has every record compared again.
        await asyncio.to_thread(self.review.take, choices)
        if not self.is_running:
            await asyncio.to_thread(self._save_summary)

    async def edit(self, change: Callable[[], T], *, is_one_of_many: bool = False) -> T:
        """Make a person's change to a later stage. It reads what it changes, in its own turn.

        Each of many is stored at once, but the history's summary follows a little later.
        """
        async with self.turn:
            result = await asyncio.to_thread(change)
            if is_one_of_many:
                self._summing = self._summing or asyncio.create_task(self._sum_up_later())
            elif not self.is_running:
                await asyncio.to_thread(self._save_summary)
            return result

    def reviewers(self, job: Job, review: Review | None = None) -> Reviewers:
        try:
            return Reviewers(job, review or self.review)
        except ModelMoved as error:
            self.moved = error.question, job
            raise

    async def settle_move(self, *, is_same: bool) -> None:
        async with self._changing():
            if self.moved:
                answer = "same" if is_same else "other"
                Reviewers(self.moved[1], self.review, answer).save_addresses()
            self.moved = None
        with suppress(InputError):  # the page then says what else stands in the way
            await self.change(self.setup, is_confirmed=True)

    def summary(self) -> Screening:
        return summary_of(self.review.snapshot())

    async def ranks(self) -> dict[int, int]:
        """Kept until the votes change, so that the queue does not shift under a person's hands."""
        if self._ranks is None:
            self._ranks = await asyncio.to_thread(ranks_of, self.review, self.review.everything)
        return self._ranks

    def forecast(self) -> tuple[Estimate, list[str], bool]:
        """What the rest will take, the hosts that it goes to, and whether one model sits alone."""
        screener = Screener(self.reviewers(self.new_job(), self.review.snapshot()), Draw())
        return screener.estimate(), screener.reviewers.hosts, screener.is_alone

    async def start(self, pilot: PilotForm | None) -> None:
        async with self._changing():
            if self.is_running:
                return
            job = self.new_job()
            screener = await asyncio.to_thread(self._begun, job, pilot)
            self.chosen, self._ranks = screener.chosen, None
            self._launch(job, screener.vote, None)

    async def start_stage(self, stage: Stage, prepare: Callable[[Job], Work]) -> None:
        async with self._changing():
            self.require_idle()
            job = self.new_job()
            job.run_id, work = self.saved.run_id, await asyncio.to_thread(prepare, job)
            self.saved.save_result(None)
            self._launch(job, work, stage)

    async def stop(self) -> None:
        if self._job and self._task:
            self._job.stop.press()
            await asyncio.shield(self._task)

    async def add(self, exports: Sequence[Export]) -> None:
        """A run that is under way is stopped, so that the new cost is seen before it is spent."""
        held = {export.checksum: export.name for export in self.setup.exports}
        for export in exports:
            if export.checksum in held:
                raise InputError(
                    say(
                        "{name} is in this screening already, as {held}. Nothing was added.",
                        name=export.name,
                        held=held[export.checksum],
                    )
                )
        await self.stop()
        await self._hold(lambda held: [*held, *exports])

    async def remove(self, checksum: str) -> None:
        """An export. The votes and decisions on its records stay stored, in case it comes back."""
        if all(export.checksum == checksum for export in self.setup.exports):
            raise InputError(say("A screening needs one export. Add another first."))
        await self._hold(lambda held: [export for export in held if export.checksum != checksum])
        self.undoable.clear()  # the records have other numbers
        self.to_undo.clear()

    async def _hold(self, exports: Callable[[list[Export]], list[Export]]) -> None:
        async with self._changing():
            self.require_idle()
            every = exports(self.saved.exports)
            review = await asyncio.to_thread(Review.as_saved, self.saved, self.setup, every)
            await self._become(review)

    async def change(self, setup: Setup, *, is_confirmed: bool) -> None:
        """To other criteria, rules or models. Every vote and decision stays stored."""
        async with self._changing():
            self.require_idle()
            review = await asyncio.to_thread(self._under, setup)
            now, then = self.review, review
            if not is_confirmed and (
                then.progress().done < now.progress().done or len(then.support) < len(now.support)
            ):
                self._close_unless_used(review)
                raise NeedsNewVotes(
                    say(
                        "After this change, {n:,} records need new votes. The present votes are "
                        "kept, and come back if you change it back. Your decisions stay.",
                        n=then.progress().total - then.progress().done,
                    )
                )
            await self._become(review, models=setup.models)

    async def hide_votes(self, blind: bool) -> None:
        async with self.turn:
            self.saved.save(blind=blind)

    async def close(self) -> None:
        await self.stop()
        self._closing.set()
        if self._summing:
            await self._summing
        self.review.stored.close()

    async def _sum_up_later(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), _SUMMARY_SECONDS)
        async with self.turn:
            with suppress(MedmagiError):  # the next change saves it, or says why it cannot
                if not (self.saved.is_stale or self.saved.is_running):
                    await asyncio.to_thread(self._save_summary)
            self._summing = None

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[None]:
        async with self.turn:
            with nullcontext() if self.is_running else self.saved.store.alone(self.saved.run_id):
                yield

    def require_idle(self) -> None:
        if self.is_running:
            raise InputError(say("The panel is at work. Press Stop first."))

    def _under(self, setup: Setup) -> Review:
        """The review as it would be. Nothing is changed."""
        job, criteria = self.new_job(setup), Criteria.checked(setup.include, setup.exclude)
        if setup.titles_alone == self.setup.titles_alone:
            review = self.review.snapshot()
        else:
            review = Review.as_saved(self.saved, setup, self.saved.exports)
        review.request, review.criteria = setup.request, criteria
        review.load_votes({})
        Screener(self.reviewers(job, review), Draw())
        return review

    async def _become(self, review: Review, **changes: object) -> None:
        await asyncio.to_thread(review.save, None, **changes)
        earlier, self.review, self._ranks, self.problem = self.review, review, None, ""
        self._close_unless_used(earlier)
        await asyncio.to_thread(self._save_summary)

    def _close_unless_used(self, review: Review) -> None:
        if review.stored is not self.review.stored:
            review.stored.close()

    def _save_summary(self) -> None:
        if not self.is_elsewhere:
            save_summary(self.review.snapshot(), self.catalog.settings)

    def new_job(self, setup: Setup | None = None) -> Job:
        """With every model ticked, the panel is the server's own, seats and all."""
        setup, settings, offered = setup or self.setup, self.catalog.settings, self.catalog.models
        if gone := [name for name in setup.models if name not in offered]:
            raise InputError(
                say(
                    "This server no longer offers {models}. Start it as before, or choose others "
                    "under “Criteria and panel”.",
                    models=", ".join(gone),
                )
            )
        if len(setup.models) == len(offered):
            return Job(settings)
        panel = {"models": [offered[name] for name in setup.models], **_NO_SEATS}
        return Job(Settings.checked(settings.chosen() | panel, {}))

    def _begun(self, job: Job, pilot: PilotForm | None) -> Screener:
        drawn = Draw()
        if pilot:
            lines = pilot.known.splitlines()
            request = self.review.request.model_copy(update=dict(pilot) | {"known": lines})
            # As text only: a visitor must not be able to name a file on the server.
            drawn = draw(self.review, request, job.settings.seed, papers_in_text(pilot.known))
        screener = Screener(self.reviewers(job), drawn)
        screener.begin()
        return screener

    def _hear(self, event: Event) -> None:
        if isinstance(event, ProgressEvent):
            self.count = event
        elif isinstance(event, StageEvent) and event.stage == "wait":
            waits = self.waits | {event.source: event}
            self.waits = {name: wait for name, wait in waits.items() if wait.state == "running"}

    def _launch(self, job: Job, work: Work, stage: Stage | None) -> None:
        self._job, self.stage, self.problem, self.notes = job, stage, "", []
        job.listener, self.waits, self.count = self._hear, {}, None
        self._task = asyncio.create_task(self._run(job, work))

    async def _run(self, job: Job, work: Work) -> None:
        async def summed_up() -> Screening:
            progress = await work()
            self.problem = "" if job.stop.pressed else progress.stopped or ""
            return await asyncio.to_thread(self.summary)

        try:
            title = self.review.criteria.include
            step = None if self.setup.has_begun else "pilot"
            self.notes = (await job.run("screen", title, summed_up, step=step)).notes
            async with self.turn:  # a decision may have come since the votes were summed up
                await asyncio.to_thread(self._save_summary)
        except MedmagiError as error:
            self.problem = str(error)
        except Exception:
            log.error("Screening %s failed\n%s", self.id, traceback.format_exc())
            self.problem = say("medmagi failed unexpectedly. The server's log says where.")
        self._ranks = self.chosen = None


class Workspaces:
    """All of them. One is opened when a page first asks for it."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.home = catalog.settings.home / REVIEWS
        self._store = Store(catalog.settings.home)
        self._open: dict[str, Workspace] = {}
        self._opening = asyncio.Lock()

    def listed(self) -> list[SavedReview]:
        return list(SavedReview.all(self._store)) if self.catalog.settings.save else []

    def upgrade(self) -> None:
        """So that each has its one entry in the history. One that fails says why when opened."""
        for path in self.home.glob(f"*/{SETUP_FILE}") if self.catalog.settings.save else ():
            with suppress(MedmagiError):
                open_folder(self.catalog.settings, self._store, path.parent)

    async def get(self, screening_id: str) -> Workspace:
        if (workspace := self._open.get(screening_id)) and not workspace.is_stale:
            return workspace
        async with self._opening:
            for stale in [each for each in self._open.values() if each.is_stale]:
                await self._open.pop(stale.id).close()
            if screening_id not in self._open:
                self._open[screening_id] = await asyncio.to_thread(self._read, screening_id)
            return self._open[screening_id]

    async def create(self, exports: Sequence[Export], setup: Setup) -> Workspace:
        """Nothing is kept unless every file can be read."""
        saved = SavedReview.new(self.catalog.settings, self._store)
        saved.setup = setup.model_copy(update={"run": saved.run_id, "created": saved.setup.created})
        try:
            workspace = await asyncio.to_thread(Workspace, saved, exports, self.catalog)
        except BaseException:
            shutil.rmtree(self.home / saved.run_id, ignore_errors=True)
            self._store.delete(saved.run_id)
            raise
        self._open[workspace.id] = workspace
        return workspace

    async def delete(self, screening_id: str) -> None:
        async with self._opening:
            folder = self._folder(screening_id)
            if workspace := self._open.pop(screening_id, None):
                await workspace.close()
            self._store.delete(open_folder(self.catalog.settings, self._store, folder).run_id)

    async def close(self) -> None:
        with closing(self._store):
            await asyncio.gather(*(workspace.close() for workspace in self._open.values()))

    def _read(self, screening_id: str) -> Workspace:
        saved = open_folder(self.catalog.settings, self._store, self._folder(screening_id))
        return Workspace(saved, saved.exports, self.catalog)

    def _folder(self, screening_id: str) -> Path:
        is_an_id = self.catalog.settings.save and re.fullmatch("[0-9a-f]{10}", screening_id)
        if not (is_an_id and (self.home / screening_id / SETUP_FILE).exists()):
            raise NoSuchRun
        return self.home / screening_id


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.workspaces = workspaces = Workspaces(app.state.registry.catalog)
    await asyncio.to_thread(workspaces.upgrade)
    yield
    await workspaces.close()


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


TheWorkspaces = Annotated[Workspaces, Depends(_workspaces)]


async def _workspace(screening_id: str, workspaces: TheWorkspaces) -> Workspace:
    return await workspaces.get(screening_id)


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
