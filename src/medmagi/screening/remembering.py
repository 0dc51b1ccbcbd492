"""Carries a person's decisions from one run to the next.

They belong to the criteria, so an export under another name or an updated search has them too.
Reworded criteria keep them as long as the output is the same.
"""

from itertools import count
from pathlib import Path

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.formats.records.writing import replacing
from medmagi.formats.textfile import read_bytes
from medmagi.job import Job
from medmagi.screening.choices import Choice
from medmagi.screening.decisions import edits_in, read_decisions
from medmagi.screening.review import Review
from medmagi.store.decisions import decisions_on, keep_decisions


def gather_decisions(job: Job, review: Review, run_name: str) -> Path | None:
    """The stored ones, then any typed into the output, then those that the user now brings.

    Returns the earlier output if it could not be read, and so may hold decisions still.
    """
    request = review.request

    def take(path: Path, choices: dict[int, Choice]) -> None:
        replaced = sum(c.overturns(review.choice(index)) for index, c in choices.items())
        review.take(choices)
        shown = request.shown(path)
        job.note(say("New decisions taken from {path}: {n:,}.", path=shown, n=len(choices)))
        if replaced:
            job.note(say("Earlier decisions that they replace: {n:,}.", n=replaced))
        if not review.choices:
            job.note(say("Decisions are read from the columns human_decision and decision."))

    if job.settings.save:
        if idle := review.restore(decisions_on(job.store, _scope(review), run_name)):
            job.note(say("Stored decisions on records that are not in these files: {n:,}.", n=idle))
        if kept := sum(choice.says_something for choice in review.choices.values()):
            job.note(say("A person's decisions kept from earlier runs: {n:,}.", n=kept))
    out = request.out if request.out != request.decisions else None
    if (edits := edits_in(out, review) if out else {}) and out:
        take(out, edits)
    if request.decisions:
        take(request.decisions, read_decisions(request.decisions, review, job.settings.encoding))
    return out if edits is None else None


def keep_a_copy(job: Job, out: Path) -> None:
    names = (out.with_stem(f"{out.stem}-earlier-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with replacing(copy) as file:
        file.write(read_bytes(out))
    job.note(
        say(
            "The earlier {out} could not be read, so nothing typed into it was taken. It is kept "
            "as {copy}: give that to --decisions.",
            out=out,
            copy=copy,
        )
    )


def store_decisions(job: Job, review: Review) -> None:
    """Before the first call, so that a run that is killed has them."""
    if job.settings.save and review.choices:
        keep_decisions(job.store, _scope(review), job.run_id, review.to_keep(review.choices))


def _scope(review: Review) -> str:
    criteria = review.criteria
    return digest(
        text.casefold().replace(";", " ").split() for text in (criteria.include, criteria.exclude)
    )
