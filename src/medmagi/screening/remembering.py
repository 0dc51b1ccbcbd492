"""Carries a person's decisions from one run to the next.

They belong to the criteria, so an export under another name or an updated search has them too.
Reworded criteria keep them as long as the output is the same.
"""

from pathlib import Path

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.job import Job
from medmagi.screening.choices import Choice
from medmagi.screening.decisions import edits_in, read_decisions
from medmagi.screening.review import Review
from medmagi.store.decisions import decisions_on, keep_decisions


def gather_decisions(job: Job, review: Review, run_name: str) -> None:
    """The stored ones, then any typed into the output, then those that the user now brings."""
    request = review.request

    def take(path: Path, choices: dict[int, Choice]) -> None:
        review.take(choices)
        shown = request.shown(path)
        job.note(say("New decisions taken from {path}: {n:,}.", path=shown, n=len(choices)))

    if job.settings.save:
        if idle := review.restore(decisions_on(job.store, _scope(review), run_name)):
            job.note(say("Stored decisions on records that are not in these files: {n:,}.", n=idle))
        if kept := sum(choice.says_something for choice in review.choices.values()):
            job.note(say("A person's decisions kept from earlier runs: {n:,}.", n=kept))
    if (out := request.out) and out != request.decisions and (edits := edits_in(out, review)):
        take(out, edits)
    if request.decisions:
        take(request.decisions, read_decisions(request.decisions, review, job.settings.encoding))


def store_decisions(job: Job, review: Review) -> None:
    """Before the first call, so that a run that is killed has them."""
    if job.settings.save and review.choices:
        keep_decisions(job.store, _scope(review), job.run_id, review.to_keep(review.choices))


def _scope(review: Review) -> str:
    criteria = review.criteria
    return digest(
        text.casefold().replace(";", " ").split() for text in (criteria.include, criteria.exclude)
    )
