"""One screening, open in the server. All that it knows is on disk before a page shows it."""

import asyncio
import traceback
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from medmagi.batch import Estimate, Progress
from medmagi.core.language import say
from medmagi.core.redaction import log
from medmagi.core.settings import Settings
from medmagi.errors import SETTLED, InputError, MedmagiError
from medmagi.events import Event, StageEvent
from medmagi.files.tables.rows import letters_of
from medmagi.job import Job
from medmagi.review.decisions.choices import Choice
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.counting import summary_of
from medmagi.review.screening.likeness import ranks_of
from medmagi.review.screening.review import Review
from medmagi.review.screening.screener import Screener
from medmagi.review.screening.summary import Screening
from medmagi.review.screening.verdicts import Votes
from medmagi.servers.catalog import Catalog
from medmagi.servers.web.screening.setup import Setup, Trial
from medmagi.store import Store
from medmagi.store.items import Items

_NO_SEATS: dict[str, object] = {"seats": [], "fallback": None, "reliability": []}


class Workspace:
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
            self._store.save_decisions(self.id, None, self.review.to_keep(choices))
            # A ruling on a duplicate has every record compared again.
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

    def is_doubtful(self, index: int) -> bool:
        """And so waits for a person."""
        doubt = self.review.final(index).doubt
        return doubt not in (None, "not_reached") or index in self.review.duplicates.possible

    async def matching(self, indexes: list[int], words: str) -> list[int]:
        """Those with this number, or with every word in their title, authors or identifiers."""
        wanted = [letters_of(word) for word in words.split()]

        def fits(index: int) -> bool:
            cited = self.review.stored.record(index)
            own = letters_of(f"{cited.title} {cited.authors} {cited.year} {cited.doi} {cited.pmid}")
            return wanted == [str(index + 1)] or all(word in own for word in wanted)

        return await asyncio.to_thread(list, filter(fits, indexes))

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

    async def start(self, trial: Trial | None) -> None:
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
            criteria = Criteria.checked([setup.include], [setup.exclude])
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

    def _screener(self, job: Job, trial: Trial | None) -> Screener:
        return Screener(job, self.setup.request(self.folder, trial), self.review)

    def _hear(self, event: Event) -> None:
        if isinstance(event, StageEvent) and event.stage == "wait":
            waits = self.waits | {event.source: event}
            self.waits = {name: wait for name, wait in waits.items() if wait.state == "running"}

    async def _run(self, screener: Screener) -> None:
        try:
            stopped = (await screener.run()).progress.stopped
            self.problem = "" if self._job and self._job.stop.pressed else stopped or ""
        except MedmagiError as error:
            self.problem = str(error)
        except Exception:
            log.error("Screening %s failed\n%s", self.id, traceback.format_exc())
            self.problem = say("medmagi failed unexpectedly. The server's log says where.")
        self._ranks = None

    def _load_votes(self) -> None:
        items = Items(self._store, self.setup.run or "")

        def votes_on(index: str) -> Votes | None:
            saved = items.get(index)
            return None if saved is None else Votes.model_validate_json(saved)

        self.review.take_votes(votes_on, [int(index) for index, _ in items.all()])
        self._ranks = self._trial = None
