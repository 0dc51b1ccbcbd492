"""Carries a person's decisions from one run to the next.

They belong to the criteria, so an export under another name or an updated search has them too.
Reworded criteria keep them as long as the output is the same.
"""

from pathlib import Path

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.review.decisions.choices import Choice
from medmagi.review.decisions.reading import edits_in, read_decisions
from medmagi.review.screening.review import Review


class Decisions:
    def __init__(self, job: Job, review: Review) -> None:
        self._job, self._review = job, review
        self._edits: dict[int, Choice] = {}
        self._is_unread = False

    def gather(self, run_name: str) -> None:
        """The stored ones, then any typed into the output, then those that the user now brings."""
        job, review, request = self._job, self._review, self._review.request
        if job.settings.save:
            if n := review.restore(job.store.decisions(_scope(review), run_name)):
                job.note(
                    say("Stored decisions on records that are not in these files: {n:,}.", n=n)
                )
            if kept := sum(choice.says_something for choice in review.choices.values()):
                job.note(say("A person's decisions kept from earlier runs: {n:,}.", n=kept))
        # An edit is a difference from what we held when we wrote the file.
        self._as_written, self._saved = review.snapshot(), _last_saved(request.out)
        if request.out:
            edits = edits_in(request.out, review, job.settings.encoding)
            self._edits, self._is_unread = edits or {}, edits is None
            if edits and request.out != request.decisions:
                self._take(request.out, edits)
        if request.decisions:
            given = read_decisions(request.decisions, review, job.settings.encoding)
            self._take(request.decisions, given)

    def catch_up(self) -> None:
        """Take what was saved in the output while the seats were voting."""
        out = self._review.request.out
        if out and out.exists() and _last_saved(out) != self._saved:
            try:
                edits = edits_in(out, self._as_written, self._job.settings.encoding)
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
        job, review = self._job, self._review
        waiting = {i for i in self._edits if self._as_written.choice(i).says_something}
        due = {i: choice for i, choice in review.choices.items() if is_written or i not in waiting}
        if due and job.settings.save and not review.request.screening_id:
            job.store.save_decisions(_scope(review), job.run_id, review.to_keep(due))

    @property
    def need_a_copy(self) -> bool:
        """Whether the earlier output may be the only place that holds some."""
        return self._is_unread or (bool(self._review.choices) and not self._job.settings.save)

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


def _last_saved(out: Path | None) -> tuple[int, int] | None:
    status = out.stat() if out and out.exists() else None
    return status and (status.st_mtime_ns, status.st_size)


def _scope(review: Review) -> str:
    criteria = review.criteria
    return digest(
        text.casefold().replace(";", " ").split() for text in (criteria.include, criteria.exclude)
    )
