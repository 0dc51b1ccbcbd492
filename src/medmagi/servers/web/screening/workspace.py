"""The screenings that a server keeps, a folder each. A change is on disk before a page shows it."""

import asyncio
import re
import shutil
import traceback
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from starlette.datastructures import UploadFile

from medmagi.batch import Estimate, Progress
from medmagi.core.language import say
from medmagi.core.redaction import log
from medmagi.core.settings import Settings
from medmagi.errors import SETTLED, InputError, MedmagiError, StoreError
from medmagi.events import Event, StageEvent
from medmagi.job import Job
from medmagi.review.decisions.choice import Choice
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.counting import summary_of
from medmagi.review.screening.pilot import draw, papers_in_text
from medmagi.review.screening.ranking import ranks_of
from medmagi.review.screening.results import Screening
from medmagi.review.screening.review import Review
from medmagi.review.screening.screener import Screener
from medmagi.servers.catalog import Catalog
from medmagi.servers.runs import NoSuchRun
from medmagi.servers.web.screening.setup import SETUP_FILE, PilotForm, Setup
from medmagi.store import Store
from medmagi.store.items import Items
from medmagi.store.runs import new_run_id

_LONGEST_NAME = 60
_NO_SEATS: dict[str, object] = {"seats": [], "fallback": None, "reliability": []}


class Workspace:
    """One screening, open in the server."""

    def __init__(self, folder: Path, setup: Setup, catalog: Catalog) -> None:
        """Reads every file, so call it in a thread."""
        self.id, self.folder, self.setup, self.catalog = folder.name, folder, setup, catalog
        self.review = Review(setup.request(folder), setup.encoding or catalog.settings.encoding)
        self._store = Store(catalog.settings.home)
        self._task: asyncio.Task[None] | None = None
        self._job: Job | None = None
        self._ranks: dict[int, int] | None = None
        self._trial: Screener | None = None
        self._deciding = asyncio.Lock()
        self._turn = asyncio.Lock()
        """Held to start a run, or to change the criteria."""
        self.problem = ""
        """Why the last run ended early."""
        self.waits: dict[str, StageEvent] = {}
        """By the name of each model that is slow to reply just now."""
        self.chosen: list[int] | None = None
        """The records of the run that is under way."""
        self.review.restore(self._store.decisions(self.id))
        self._load_votes()

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    async def decide(self, choices: Mapping[int, Choice]) -> None:
        async with self._deciding:
            self._store.save_decisions(self.id, None, self.review.to_store(choices))
            # A decision on a duplicate has every record compared again.
            await asyncio.to_thread(self.review.take, choices)

    def progress(self) -> Progress:
        review = self.review
        wanted = review.to_vote()
        wanted &= set(self.chosen) if self.is_running and self.chosen is not None else wanted
        voted = wanted & review.verdicts.keys()
        failed = sum(
            any(b.failure and b.failure not in SETTLED for b in review.ballots(index))
            for index in voted
            if review.verdicts[index].doubt == "failed"
        )
        return Progress(total=len(wanted), done=len(voted) - failed, failed=failed)

    def summary(self) -> Screening:
        review = self.review.snapshot()
        return summary_of(review, review.request, review.everything, review.seats, self.progress())

    async def ranks(self) -> dict[int, int]:
        """Kept until the votes change, so that the queue does not shift under a person's hands."""
        if self._ranks is None:
            self._ranks = await asyncio.to_thread(ranks_of, self.review, self.review.everything)
        return self._ranks

    async def notice_deletion(self) -> None:
        """The run may have been deleted from the history, and its votes with it."""
        is_idle = not (self.is_running or self._turn.locked())
        if self.setup.run and is_idle and not self._store.has_run(self.setup.run):
            self._save(self.setup.model_copy(update={"run": None, "trial": None}))
            await asyncio.to_thread(self._load_votes)

    def forecast(self) -> tuple[Estimate, list[str], bool]:
        """What the rest will take, the hosts that it goes to, and whether one model sits alone."""
        job = self._new_job()
        with closing(job.store):
            screener = self._screener(job, None)
            return screener.estimate(), screener.hosts, screener.is_alone

    def trial(self) -> Screener | None:
        """The pilot whose votes are shown. It is kept, since drawing it reads every record."""
        if self.setup.trial and self._trial is None:
            job = self._new_job()
            job.store = self._store
            self._trial = self._screener(job, self.setup.trial)
        return self._trial if self.setup.trial else None

    async def start(self, trial: PilotForm | None) -> None:
        async with self._turn:
            if self.is_running:
                return
            if trial and self.setup.run and not self.setup.trial:
                raise InputError(say("The full run has begun, so it is too late for a pilot."))
            job = self._new_job()
            screener = await asyncio.to_thread(self._screener, job, trial)
            runs = tuple(dict.fromkeys([*self.setup.runs, job.run_id]))
            self._save(
                self.setup.model_copy(update={"runs": runs, "run": job.run_id, "trial": trial})
            )
            await asyncio.to_thread(self._load_votes)
            self._job, self.problem, self.chosen = job, "", list(screener.chosen)
            job.emit, self.waits = self._hear, {}
            self._task = asyncio.create_task(self._run(screener))

    async def stop(self) -> None:
        if self._job and self._task:
            self._job.stop.press()
            await asyncio.shield(self._task)

    async def change(self, setup: Setup) -> None:
        """Votes belong to their criteria and models. A person's decisions stay."""
        async with self._turn:
            if self.is_running:
                raise InputError(say("The panel is at work. Press Stop first."))
            criteria = Criteria.checked(setup.include, setup.exclude)
            if (criteria, setup.models) != (self.review.criteria, self.setup.models):
                setup = setup.model_copy(update={"run": None, "trial": None})
            self._save(setup)
            self.review.criteria, self.review.request = criteria, setup.request(self.folder)
            await asyncio.to_thread(self._load_votes)

    def hide_votes(self, blind: bool) -> None:
        self._save(self.setup.model_copy(update={"blind": blind}))

    async def close(self) -> None:
        await self.stop()
        self.review.stored.close()
        self._store.close()

    def _save(self, setup: Setup) -> None:
        setup.write(self.folder)
        self.setup = setup

    def _new_job(self) -> Job:
        """With every model ticked, the panel is the server's own, seats and all."""
        settings, offered = self.catalog.settings, self.catalog.models
        if gone := [name for name in self.setup.models if name not in offered]:
            raise InputError(
                say(
                    "This server no longer offers {models}. Start it as before, or choose others "
                    "under “Criteria and panel”.",
                    models=", ".join(gone),
                )
            )
        if len(self.setup.models) == len(offered):
            return Job(settings)
        panel = {"models": [offered[name] for name in self.setup.models], **_NO_SEATS}
        return Job(Settings.checked(settings.chosen() | panel, {}))

    def _screener(self, job: Job, trial: PilotForm | None) -> Screener:
        request = self.setup.request(self.folder, trial)
        # As text only: a visitor must not be able to name a file on the server.
        known = papers_in_text("\n".join(request.known))
        drawn = draw(self.review, request, job.settings.seed, known)
        return Screener(job, self.review, request, drawn, lambda plan: ["screen", self.id, plan])

    def _hear(self, event: Event) -> None:
        if isinstance(event, StageEvent) and event.stage == "wait":
            waits = self.waits | {event.source: event}
            self.waits = {name: wait for name, wait in waits.items() if wait.state == "running"}

    async def _run(self, screener: Screener) -> None:
        job = screener.job

        async def work() -> Screening:
            job.note(
                say("This is how it stood when the votes ended. Screening has it as it is now.")
            )
            return await asyncio.to_thread(screener.summary, await screener.vote())

        try:
            result = await job.run("screen", self.review.criteria.include, work)
            self.problem = "" if job.stop.pressed else result.progress.stopped or ""
        except MedmagiError as error:
            self.problem = str(error)
        except Exception:
            log.error("Screening %s failed\n%s", self.id, traceback.format_exc())
            self.problem = say("medmagi failed unexpectedly. The server's log says where.")
        self._ranks = None

    def _load_votes(self) -> None:
        items = Items(self._store, self.setup.run or "")
        self.review.load_votes(items, [int(index) for index, _ in items.all()])
        self._ranks = self._trial = None


class Workspaces:
    """All of them. One is opened when a page first asks for it."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.home = catalog.settings.home / "screenings"
        self._open: dict[str, Workspace] = {}
        self._opening = asyncio.Lock()

    def listed(self) -> list[tuple[str, Setup]]:
        """Newest first."""
        found = []
        for path in self.home.glob(f"*/{SETUP_FILE}") if self.catalog.settings.save else ():
            with suppress(StoreError):
                found.append((path.parent.name, Setup.read(path.parent)))
        return sorted(found, key=lambda pair: pair[1].created, reverse=True)

    async def get(self, screening_id: str) -> Workspace:
        self._folder(screening_id)  # it may have been deleted from a terminal
        if screening_id not in self._open:
            async with self._opening:
                folder = self._folder(screening_id)
                if screening_id not in self._open:
                    opening = asyncio.to_thread(Workspace, folder, Setup.read(folder), self.catalog)
                    self._open[screening_id] = await opening
        return self._open[screening_id]

    async def create(self, uploads: Sequence[UploadFile], setup: Setup) -> Workspace:
        """Nothing is kept unless every file can be read."""
        folder = self.home / new_run_id()
        try:
            workspace = await asyncio.to_thread(self._create, folder, uploads, setup)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._open[workspace.id] = workspace
        return workspace

    async def delete(self, screening_id: str) -> None:
        async with self._opening:
            folder = self._folder(screening_id)
            if workspace := self._open.pop(screening_id, None):
                await workspace.close()
            with closing(Store(self.catalog.settings.home)) as store:
                for run_id in Setup.read(folder).runs:
                    store.delete(run_id)
                store.delete_decisions(screening_id)
            shutil.rmtree(folder)

    async def close(self) -> None:
        await asyncio.gather(*(workspace.close() for workspace in self._open.values()))

    def _folder(self, screening_id: str) -> Path:
        is_an_id = self.catalog.settings.save and re.fullmatch("[0-9a-f]{10}", screening_id)
        if not (is_an_id and (self.home / screening_id / SETUP_FILE).exists()):
            raise NoSuchRun
        return self.home / screening_id

    def _create(self, folder: Path, uploads: Sequence[UploadFile], setup: Setup) -> Workspace:
        for each in (self.home.parent, self.home):
            with suppress(OSError):  # the upload says why
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths = [keep_upload(upload, folder / str(n)) for n, upload in enumerate(uploads, 1)]
        files = [path.relative_to(folder) for path in paths]
        created = datetime.now(UTC).isoformat(timespec="seconds")
        setup = setup.model_copy(update={"files": files, "created": created})
        workspace = Workspace(folder, setup, self.catalog)
        setup.write(folder)
        return workspace


def keep_upload(upload: UploadFile, folder: Path) -> Path:
    """Under the name that its owner knows it by, as far as that is safe in a path."""
    name = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", upload.filename or "")[-1])
    path = folder / (name[-_LONGEST_NAME:].strip(" .") or "upload")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
    except OSError as error:
        raise InputError(
            say("The file cannot be kept: {cause}. Make room on the server.", cause=error.strerror)
        ) from None
    return path


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.workspaces = workspaces = Workspaces(app.state.registry.catalog)
    yield
    await workspaces.close()


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


TheWorkspaces = Annotated[Workspaces, Depends(_workspaces)]


async def _workspace(screening_id: str, workspaces: TheWorkspaces) -> Workspace:
    workspace = await workspaces.get(screening_id)
    await workspace.notice_deletion()
    return workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
