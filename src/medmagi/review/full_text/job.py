"""Runs the full-text stage of a review: matches the papers, fetches open ones, has them read."""

import asyncio
from collections import Counter
from contextlib import suppress
from pathlib import Path

from medmagi.batch import Estimate, Progress, digest
from medmagi.batch.estimate import sum_of
from medmagi.core.language import say
from medmagi.errors import InputError, Stopped
from medmagi.events import ProgressEvent
from medmagi.files.documents.papers import open_paper
from medmagi.files.output import Writer, check_writable
from medmagi.job import Job
from medmagi.models import estimate_tokens
from medmagi.panel import Member
from medmagi.results import Ballot, Document
from medmagi.review.decisions.choice import both_notes, outdated
from medmagi.review.full_text.folder import (
    UPLOADED,
    PaperFile,
    copy_into,
    fetch_open_papers,
    files_in,
    identify,
)
from medmagi.review.full_text.matching import Matcher
from medmagi.review.full_text.reading import PaperReader, calls_to_read
from medmagi.review.full_text.sheet import read_changes, sheet_beside, write_sheet_of
from medmagi.review.full_text.state import Inventory, Papers
from medmagi.review.screening.results import Screening
from medmagi.review.screening.reviewers import Reviewers

# The least and the most that a paper is taken to hold until it is opened.
_SHORT_PAPER, _LONG_PAPER = 10_000, 25_000


class FullTextJob:
    """Making one checks its input and calls no model. Then `await read()`, inside `job.run`.

    With no `folder` nothing is read, and `finish` only keeps an earlier workbook up to date.
    """

    def __init__(self, reviewers: Reviewers, folder: Path | None = None) -> None:
        self._reviewers, self._folder = reviewers, folder and folder.resolve()
        self._job, self._review = reviewers.job, (review := reviewers.review)
        self._seats, request = list(reviewers.members), review.request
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

    def estimate(self, *, opens: bool = False) -> Estimate:
        """At least the new files. At most, a paper for each record that is or may be included.

        If it `opens` the new files, which takes a while, their lengths are not guessed.
        """
        papers, review, reviewers = self._papers, self._review, self._reviewers
        unscreened = sum(review.final(i).doubt == "not_reached" for i in review.everything)
        most = sum(map(papers.is_missing, papers.sought)) + unscreened
        known = {file.name for file in papers.inventory.files} if papers.inventory else set()
        new = [p for p in self._files() if p.relative_to(self._place).as_posix() not in known]
        lengths = sorted(filter(None, map(self._tokens_in, new))) if opens and most else []
        files = {index: file for index in papers.sought if (file := papers.file(index))}
        left = [(f.tokens, seats) for i, f in files.items() if (seats := self._seats_to_ask(i))]
        blank = PaperReader(review.criteria, "", Document(id="", found_in=[], title="", text=""))
        room = {seat: blank.room(self._job.caller, m) for seat, m in reviewers.members.items()}

        def with_further(further: list[int]) -> Estimate:
            each = Counter((tokens, seat) for tokens, seats in left for seat in seats)
            each.update((tokens, seat) for tokens in further for seat in self._seats)
            parts = []
            for (tokens, seat), count in each.items():
                calls, prompt, reply = calls_to_read(tokens, room[seat])
                parts.append(reviewers.estimate(seat, count * calls, prompt, reply))
            return sum_of(
                parts, items=len(left) + len(further), already_done=len(files) - len(left)
            )

        upper = with_further([*reversed(lengths), *[_LONG_PAPER] * most][:most])
        lower = with_further((lengths if opens else [_SHORT_PAPER] * len(new))[:most])
        return lower.model_copy(
            update=upper.model_dump(include={"most_calls", "most_cost", "unpriced"})
        )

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
        job, papers = self._job, self._papers
        if papers.inventory:
            papers.take_stock(papers.inventory.model_copy(update={"seats": self._seats}))
        files = list(filter(papers.file, papers.sought))
        left = list(filter(self._seats_to_ask, files))
        self._progress = progress = await self._reviewers.vote(
            left,
            self._seats_to_ask,
            self._ask,
            papers.keep_votes,
            done=len(files) - len(left),
            label=say("Reading papers"),
            mark=digest(["papers", job.run_id])[:8],
        )
        errors = (ballot.error for index in files for ballot in papers.ballots(index))
        if (error := next(filter(None, errors), None)) and error not in (progress.stopped or ""):
            job.note(say("The first vote that failed: {error}", error=error))
        return progress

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
        shown = self._review.request.shown(self.sheet)
        if n := self._yield_to_later(self.sheet, papers):
            job.note(outdated(shown, n))
            keep = True
        papers.decide(self._edits)
        if n := len(self._edits):
            job.note(say("New decisions taken from {path}: {n:,}.", path=shown, n=n))
        write_sheet_of(papers, self.sheet, writer, keep=keep)

    def added_to(self, result: Screening) -> Screening:
        """What only this run knows."""
        if not result.full_text:
            return result
        own = {"sheet": self.sheet and str(self.sheet), "progress": self._progress}
        return result.model_copy(update={"full_text": result.full_text.model_copy(update=own)})

    def _yield_to_later(self, sheet: Path, papers: Papers) -> int:
        """Drops the decisions that were made otherwise after the workbook was saved. How many."""
        dropped = 0
        for key, edit in self._edits.items() if sheet.exists() else ():
            if (held := papers.choice_under(key)).made <= sheet.stat().st_mtime_ns:
                continue
            if "note" in edit:
                edit["note"] = both_notes(held.note, edit["note"] or "")
            if held.decision and edit.get("decision", held.decision) != held.decision:
                edit |= {"decision": held.decision, "reason": held.reason}
                dropped += 1
        return dropped

    def _files(self) -> list[Path]:
        request = self._review.request
        ours = (*request.files, request.out, request.prisma, request.decisions, self.sheet)
        skipped = {path.resolve() for path in ours if path}
        return [path for path in files_in(self._place) if path not in skipped]

    def _tokens_in(self, path: Path) -> int:
        with suppress(InputError):
            return estimate_tokens(open_paper(path, self._job.settings.encoding).text)
        return 0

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
            papers.take_stock(Inventory(folder=folder, files=files, seats=self._seats))

        if papers.inventory and papers.folder != folder and (papers.folder / UPLOADED).is_dir():
            await asyncio.to_thread(
                copy_into, folder / UPLOADED, files_in(papers.folder / UPLOADED)
            )
        await add(self._files())
        missing = [record for index, record in records.items() if papers.is_missing(index)]
        await add(await fetch_open_papers(job, missing, folder))

    def _seats_to_ask(self, index: int) -> list[str]:
        votes = self._papers.votes(index, self._seats)
        return [seat for seat in self._seats if not (seat in votes and votes[seat].is_final)]

    async def _ask(self, job: Job, index: int, members: list[Member]) -> list[Ballot]:
        review, file = self._review, self._papers.file(index)
        assert file
        try:
            paper = await asyncio.to_thread(self._papers.text_of, file, job.settings.encoding)
        except InputError as error:
            job.note(str(error))
            return []
        reader = PaperReader(review.criteria, review.stored.title_of(index), paper)
        return await reader.ballots(job.caller, members)
