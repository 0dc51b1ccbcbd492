"""Runs the full-text stage of a review: matches the papers, fetches open ones, has them read."""

import asyncio
from collections import Counter
from datetime import date
from functools import partial
from pathlib import Path

from medmagi.batch import Estimate, Pass, Progress, digest, estimate
from medmagi.batch.estimate import sum_of
from medmagi.core.language import say
from medmagi.errors import InputError, Stopped
from medmagi.events import ProgressEvent
from medmagi.files.documents.papers import open_paper
from medmagi.files.output import Writer, check_writable
from medmagi.job import Job
from medmagi.results import Ballot, Document
from medmagi.review.full_text.folder import (
    UPLOADED,
    PaperFile,
    copy_into,
    fetch_open_papers,
    files_in,
    identify,
)
from medmagi.review.full_text.matching import Matcher
from medmagi.review.full_text.reading import REPLY_TOKENS, PaperReader
from medmagi.review.full_text.sheet import read_changes, sheet_beside, write_sheet_of
from medmagi.review.full_text.state import Inventory, Papers
from medmagi.review.screening.brief import RULES, seat_reviewers
from medmagi.review.screening.results import Screening
from medmagi.review.screening.review import Review
from medmagi.review.screening.screener import seat_key
from medmagi.review.screening.verdicts import Vote

# For a paper that has not been opened yet.
_USUAL_TOKENS = 10_000
_INSTRUCTION_TOKENS = 600


class FullTextJob:
    """Making one checks its input and calls no model. Then `await read()`, inside `job.run`.

    With no `folder` nothing is read, and `finish` only keeps an earlier workbook up to date.
    """

    def __init__(self, job: Job, review: Review, folder: Path | None) -> None:
        self._job, self._review, self._folder = job, review, folder and folder.resolve()
        caller, request = job.caller, review.request
        self._members = {seat_key(caller, member): member for member in seat_reviewers(caller)}
        self._papers = papers = Papers(review)
        is_begun = (folder or papers.inventory) and not request.is_pilot
        self.sheet = sheet_beside(request.out) if request.out and is_begun else None
        self._progress: Progress | None = None
        if self.sheet:
            check_writable(self.sheet)
        self._edits = read_changes(self.sheet, papers, self._place) if self.sheet else {}

    @property
    def _place(self) -> Path:
        return self._folder or self._papers.folder

    def estimate(self) -> Estimate:
        """At least the new files. At most, a paper for each record that is or may be included."""
        papers, review = self._papers, self._review
        left = {index: seats for index in papers.sought if (seats := self._seats_to_ask(index))}
        known = {file.name for file in papers.inventory.files} if papers.inventory else set()
        new = sum(path.relative_to(self._place).as_posix() not in known for path in self._files())
        unscreened = sum(review.final(i).doubt == "not_reached" for i in review.everything)
        most = sum(map(papers.is_missing, papers.sought)) + unscreened
        tokens = sum(file.tokens for index in left if (file := papers.file(index)))
        each = Counter(seat for seats in left.values() for seat in seats)

        def with_further(count: int) -> Estimate:
            items = len(left) + count
            prompt = _INSTRUCTION_TOKENS + (tokens + count * _USUAL_TOKENS) // max(items, 1)
            price = partial(estimate, rules=RULES, prompt_tokens=prompt, reply_tokens=REPLY_TOKENS)
            parts = [
                price(self._job.caller, [member], items=each[seat] + count)
                for seat, member in self._members.items()
            ]
            done = sum(papers.file(index) is not None for index in papers.sought) - len(left)
            return sum_of(parts, items=items, already_done=done)

        upper = with_further(most).model_dump(include={"most_calls", "most_cost", "unpriced"})
        return with_further(min(new, most)).model_copy(update=upper)

    async def read(self) -> Progress:
        progress = await self.match()
        return progress if progress.stopped else await self.vote()

    async def match(self) -> Progress:
        """Match the folder's files, and fetch open papers for the rest. No model is called."""
        job, self._papers = self._job, (papers := Papers(self._review))
        papers.decide(self._edits, save=False)
        try:
            await self._take_stock()
        except Stopped as stop:
            job.note(str(stop))
            self._progress = Progress(total=len(papers.sought), done=0, stopped=str(stop))
            return self._progress
        return Progress(total=len(papers.sought), done=len(papers.sought))

    async def vote(self) -> Progress:
        """On the matched papers that a seat has not voted on yet."""
        job, review, papers = self._job, self._review, self._papers
        if papers.inventory:
            papers.take_stock(papers.inventory.model_copy(update={"seats": list(self._members)}))
        files = {index: file for index in papers.sought if (file := papers.file(index))}
        left = [(index, file) for index, file in files.items() if self._seats_to_ask(index)]
        run: Pass[tuple[int, PaperFile], list[Ballot]] = Pass(
            job,
            self._vote_on,
            keep=lambda *_: None,  # each vote is stored even if another seat's call is stopped
            ballots=lambda ballots: ballots,
            label=say("Reading papers"),
            total=len(files),
            done=len(files) - len(left),
        )
        pairs, mark = ((each[1].name, each) for each in left), digest(["papers", job.run_id])[:8]
        request = review.request
        self._progress = await run.over(pairs, request.batch, mark, was_restarted=request.restart)
        errors = (ballot.error for index in files for ballot in papers.ballots(index))
        if (error := next(filter(None, errors), None)) and error not in (run.stopped or ""):
            job.note(say("The first vote that failed: {error}", error=error))
        return self._progress

    def finish(self, writer: Writer) -> None:
        """Takes the workbook's changes, even those made during the run, and writes it anew."""
        job, papers = self._job, Papers(self._review)
        if not (self.sheet and papers.inventory):
            self.sheet = None
            return
        keep = False
        try:
            self._edits = read_changes(self.sheet, papers, self._place)
        except InputError as error:  # a slip of the pen must not cost the night's votes
            job.note(str(error))
            keep = True
        papers.decide(self._edits)
        if n := len(self._edits):
            shown = self._review.request.shown(self.sheet)
            job.note(say("New decisions taken from {path}: {n:,}.", path=shown, n=n))
        write_sheet_of(papers, self.sheet, writer, keep=keep)

    def added_to(self, result: Screening) -> Screening:
        """What only this run knows."""
        if not result.full_text:
            return result
        own = {"sheet": self.sheet and str(self.sheet), "progress": self._progress}
        return result.model_copy(update={"full_text": result.full_text.model_copy(update=own)})

    def _files(self) -> list[Path]:
        request = self._review.request
        ours = (*request.files, request.out, request.prisma, request.decisions, self.sheet)
        skipped = {path.resolve() for path in ours if path}
        return [path for path in files_in(self._place) if path not in skipped]

    async def _take_stock(self) -> None:
        job, papers, folder, stored = self._job, self._papers, self._place, self._review.stored
        records = {index: stored.record(index) for index in papers.sought}
        matcher, keys = Matcher(records), {index: stored.cards[index].key for index in records}
        files: list[PaperFile] = []

        def opened(path: Path, checksum: str) -> Document:
            """One with unread pages is tried again, in case OCR was installed since."""
            kept = papers.kept_text(checksum)
            return (
                kept if kept and kept.read != "parts" else open_paper(path, job.settings.encoding)
            )

        async def add(paths: list[Path]) -> None:
            for number, path in enumerate(paths, 1):
                job.stop.check()
                file, paper = await asyncio.to_thread(identify, folder, path, opened, matcher, keys)
                if paper and file.record:
                    papers.keep_text(file, paper)
                files.append(file)
                job.emit(ProgressEvent(say("Opening papers"), number, len(paths), ""))
            papers.take_stock(Inventory(folder=folder, files=files, seats=list(self._members)))

        if papers.inventory and papers.folder != folder and (papers.folder / UPLOADED).is_dir():
            await asyncio.to_thread(
                copy_into, folder / UPLOADED, files_in(papers.folder / UPLOADED)
            )
        await add(self._files())
        missing = [record for index, record in records.items() if papers.is_missing(index)]
        await add(await fetch_open_papers(job, missing, folder))

    def _seats_to_ask(self, index: int) -> list[str]:
        if not self._papers.file(index):
            return []
        final = {seat for seat, vote in self._papers.votes(index).items() if vote.is_final}
        return [seat for seat in self._members if seat not in final]

    async def _vote_on(self, job: Job, item: tuple[int, PaperFile]) -> list[Ballot]:
        (index, file), papers, review = item, self._papers, self._review
        seats = self._seats_to_ask(index)
        try:
            paper = await asyncio.to_thread(papers.text_of, file, job.settings.encoding)
        except InputError as error:
            job.note(str(error))
            return []
        reader = PaperReader(review.criteria, review.stored.title_of(index), paper)
        ballots = await reader.ballots(job.caller, [self._members[seat] for seat in seats])
        cast = ((s, b) for s, b in zip(seats, ballots, strict=True) if b.failure != "stopped")
        today = date.today().isoformat()
        papers.keep_votes(index, file, {seat: Vote(ballot=b, date=today) for seat, b in cast})
        return ballots
