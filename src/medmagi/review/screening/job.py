"""Runs `screen` from files to files, and carries a person's decisions from one run to the next."""

import asyncio
import time
from functools import cached_property
from pathlib import Path

from medmagi.batch import Progress, digest
from medmagi.core.language import say, speaking
from medmagi.errors import InputError
from medmagi.files.output import Writer
from medmagi.job import Job
from medmagi.models.naming import split_spec
from medmagi.panel.seating import free_name
from medmagi.review.decisions.choice import Choice, both_notes, outdated
from medmagi.review.decisions.reading import read_decisions, read_edits
from medmagi.review.full_text.job import FullTextJob
from medmagi.review.screening import finding, upgrade
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.counting import save_summary
from medmagi.review.screening.output import write_screened
from medmagi.review.screening.pilot import draw, papers_named
from medmagi.review.screening.ranking import ranks_of
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import Screening
from medmagi.review.screening.review import Review
from medmagi.review.screening.reviewers import Reviewers
from medmagi.review.screening.saved import SavedReview, last_saved
from medmagi.review.screening.screener import Screener


class ScreenJob:
    """Making one reads and checks everything, and calls no model. Then `await run()` once."""

    def __init__(self, job: Job, request: ScreenRequest) -> None:
        self._job, settings = job, job.settings
        with speaking(request.language(settings)):
            saved = finding.review_with_id(job, request.review) if request.review else None
        self._request = request = finding.completed(request, saved) if saved else request
        self.language = request.language(settings)
        # Trying other criteria is what a pilot is for, so its output names no review.
        self._out = str(request.out.resolve()) if request.out and not request.is_pilot else None
        self._name = self._out and digest([["screen", self._out]])
        with speaking(self.language):
            request.check_destinations()
            self.review = review = self._open(saved)
            try:
                known = papers_named(request.known, settings.encoding)
                self._drawn = drawn = draw(review, request, settings.seed, known)
                self._decisions = _CarriedDecisions(job, review, self._name)
                self.screener = Screener(Reviewers(job, review, request.moved), drawn)
                if not settings.cache and self._is_over():
                    review.belong_to(SavedReview.new(settings, job.store))
                    self.screener = Screener(Reviewers(job, review), drawn)
                self.full_text = FullTextJob(self.screener.reviewers, request.full_text)
            except BaseException:
                self.close()
                raise

    def _open(self, saved: SavedReview | None) -> Review:
        job, request, settings = self._job, self._request, self._job.settings
        named = finding.exports_named(request, settings.encoding)
        goes_on = settings.save and not request.restart
        if goes_on and not saved:
            saved = finding.review_for(job, request, named, self._out)
        exports = finding.joined(saved.exports if saved else [], named)
        place = saved if saved and goes_on else SavedReview.new(settings, job.store)
        review = Review(request, exports, place)
        if emptied := finding.saved_over(review):
            review.stored.close()
            if request.review or (self._out in place.setup.outs and emptied.source != emptied.name):
                raise InputError(
                    say(
                        "{name} has changed, and most of its earlier records are gone. To add it "
                        "to the review, give it another name. To begin a new review, add "
                        "--restart.",
                        name=emptied.name,
                    )
                )
            review = Review(request, named, SavedReview.new(settings, job.store))
        if goes_on and not saved and self._name:
            upgrade.take_over_run(settings, review, self._name)
        return review

    def _is_over(self) -> bool:
        """Then --no-cache can only mean that everything is to be asked afresh."""
        saved, review = self.review.saved, self.review
        is_complete = review.verdicts and review.progress(self.screener.chosen).complete
        return bool(is_complete and saved.store.result_json(saved.run_id))

    def close(self) -> None:
        self.review.stored.close()

    def cautions(self) -> list[str]:
        """What a user should know before leaving the run for the night."""
        alone = say(
            "With one model nothing is excluded: its no votes go to review. Add a second "
            "model with -m, or pass --one-model-excludes, which needs no new calls."
        )
        bare = say("No record has an abstract. To screen titles alone, add --text-column title.")
        cautions = [alone] * self.screener.is_alone + [bare] * (not self.review.readable)
        return cautions + self._changes() + self.screener.cautions()

    def _changes(self) -> list[str]:
        """How this differs from the review that it goes on with, or from what the command names."""
        review, setup, notes = self.review, self.review.saved.setup, []
        unnamed = [e.name for e in review.stored.exports if e.path not in self._request.files]
        if unnamed and not self._request.review:
            note = say(
                "This review also holds {names}. For a review of these files alone, add --restart.",
                names=", ".join(unnamed),
            )
            notes.append(note)
        if review.gone:
            note = say(
                "Records that are no longer in the files, and are left out: {n:,}. Their votes "
                "and decisions are kept.",
                n=review.gone,
            )
            notes.append(note)
        if setup.seats and Criteria.checked(setup.include, setup.exclude) != review.criteria:
            notes.append(say("The criteria have changed. Votes under the earlier ones are kept."))
        return notes

    async def run(self) -> Screening:
        job, review = self._job, self.review
        with speaking(self.language):
            cautions = self.cautions()

        async def work() -> Screening:
            outs = tuple(dict.fromkeys(filter(None, [*review.saved.setup.outs, self._out])))
            models: list[str] = []  # as a server names them, so that its page ticks the same
            for spec in dict.fromkeys(m.model for m in self.screener.reviewers.members.values()):
                models.append(free_name(split_spec(spec)[1], models))
            self.screener.begin(self._name, outs=outs, models=tuple(models))
            self._decisions.store()
            progress = await self.screener.vote((self._name or job.run_id)[:8])
            if self._request.full_text and not progress.stopped:
                await self.full_text.read()
            return await asyncio.to_thread(self._finish, progress, cautions)

        step = "pilot" if self._request.is_pilot and not review.saved.setup.has_begun else None
        result = await job.run("screen", review.criteria.include, work, step=step)
        if self._request.is_pilot and review.saved.setup.has_begun:
            save_summary(review, job.settings)
        return result

    def write(self, out: Path, writer: Writer | None = None) -> tuple[list[int], dict[str, str]]:
        chosen, keep = self.screener.chosen, self._decisions.need_a_copy
        return write_screened(
            out, self.review, self._request, chosen, self._ranks, writer, keep=keep
        )

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return ranks_of(self.review, self.screener.chosen, self._drawn.known)

    def _finish(self, progress: Progress, cautions: list[str]) -> Screening:
        self._decisions.catch_up()
        job, request = self._job, self._request
        writer = Writer(job.settings.home, "screen", job.note, job.settings.encoding)
        self.full_text.finish(writer)
        result = self.full_text.added_to(self.screener.summary(progress))
        notes = [*cautions, *result.notes]
        update: dict[str, object] = {"notes": notes}
        if request.out:
            written, renamed = self.write(request.out, writer)
            update |= {"written": len(written), "renamed": renamed}
            if names := ", ".join(renamed.values()):
                notes.append(
                    say("Your columns keep their names, so the new ones are: {names}.", names=names)
                )
        self._decisions.store(is_written=True)
        if request.prisma:
            writer.write(request.prisma, result.to_svg().encode())
            update["prisma"] = str(request.prisma)
        return result.model_copy(update=update)


class _CarriedDecisions:
    """Decisions belong to the criteria, so an updated search or another export has them too.

    Reworded criteria keep them as long as the output, and so the run's name, is the same.
    """

    def __init__(self, job: Job, review: Review, run_name: str | None) -> None:
        """Takes the stored ones, then any typed into the output, then those of --decisions."""
        self._job, self._review, request = job, review, review.request
        self._edits: dict[int, Choice] = {}
        self._is_unread = self._is_outdated = False
        if job.settings.save:
            if n := review.restore(
                review.saved.decisions(topic=review.criteria.topic, name=run_name)
            ):
                job.note(
                    say("Stored decisions on records that are not in these files: {n:,}.", n=n)
                )
            if kept := sum(choice.says_something for choice in review.choices.values()):
                job.note(say("A person's decisions kept from earlier runs: {n:,}.", n=kept))
        # An edit is a difference from what we held when we wrote the file.
        self._as_written, self._saved = review.snapshot(), last_saved(request.out)
        if request.out:
            edits = read_edits(request.out, review, job.settings.encoding)
            self._edits, self._is_unread = edits or {}, edits is None
            if edits and request.out != request.decisions:
                self._take(request.out, self._unless_decided_since(request.out, edits))
        if request.decisions:
            given = read_decisions(request.decisions, review, job.settings.encoding)
            self._take(request.decisions, given)
        self._since = time.time_ns()

    def catch_up(self) -> None:
        """Take what was decided on the web, or saved in the output, while the seats were voting."""
        review = self._review
        review.restore(row for row in review.saved.decisions() if row[1] > self._since)
        out = self._review.request.out
        if out and out.exists() and last_saved(out) != self._saved:
            try:
                edits = read_edits(out, self._as_written, self._job.settings.encoding)
            except InputError as error:  # a slip of the pen must not cost the night's votes
                self._job.note(str(error))
                edits = None
            self._is_unread = edits is None
            if edits is not None and (changes := self._changes_to(edits)):
                self._take(out, changes)
                self._edits = edits
                self.store()
        if out and self._is_unread:
            message = say(
                "No decision could be taken from the earlier {out}. If it holds any, mend its "
                "copy and give that to --decisions.",
                out=out,
            )
            self._job.note(message)

    def store(self, *, is_written: bool = False) -> None:
        """Before the first call, so that a run that is killed has them.

        A change of mind waits in the output until that is written again. The row then has two
        words, and only what the store holds tells which of them is the new one.
        """
        review = self._review
        waiting = {i for i in self._edits if self._as_written.choice(i).says_something}
        due = {i: choice for i, choice in review.choices.items() if is_written or i not in waiting}
        if due:
            review.saved.save_decisions(review.to_store(due), topic=review.criteria.topic)

    @property
    def need_a_copy(self) -> bool:
        """Whether the earlier output may be the only place that holds some."""
        is_unsaved = bool(self._review.choices) and not self._job.settings.save
        return self._is_unread or self._is_outdated or is_unsaved

    def _unless_decided_since(self, out: Path, edits: dict[int, Choice]) -> dict[int, Choice]:
        """What was decided on the web after the file was saved is the person's last word."""
        saved, held = out.stat().st_mtime_ns, self._review.choice
        later = {index: held(index) for index in edits if held(index).made > saved}
        if lost := [index for index, choice in later.items() if edits[index].overturns(choice)]:
            self._is_outdated = True
            self._job.note(outdated(self._review.request.shown(out), len(lost)))
        return edits | {
            i: (choice if i in lost else edits[i]).with_note(both_notes(choice.note, edits[i].note))
            for i, choice in later.items()
        }

    def _changes_to(self, edits: dict[int, Choice]) -> dict[int, Choice]:
        """Since the run began. An edit that was erased gives way to what stood before it."""
        erased = {i: self._as_written.choice(i) for i in self._edits.keys() - edits.keys()}
        return {
            index: choice.with_note(choice.note)  # which dates it now
            for index, choice in (erased | edits).items()
            if index not in self._edits or not choice.says_the_same_as(self._edits[index])
        }

    def _take(self, path: Path, choices: dict[int, Choice]) -> None:
        job, review = self._job, self._review
        replaced = sum(c.overturns(review.choice(index)) for index, c in choices.items())
        review.take(choices)
        shown = review.request.shown(path)
        job.note(say("New decisions taken from {path}: {n:,}.", path=shown, n=len(choices)))
        if replaced:
            job.note(say("Earlier decisions that they replace: {n:,}.", n=replaced))
        if not review.choices:
            job.note(say("Decisions are read from the columns human_decision and decision."))
