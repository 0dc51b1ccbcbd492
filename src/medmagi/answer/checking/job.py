"""The check job: any text, sentence by sentence, against the user's own texts and files."""

from collections.abc import Sequence
from pathlib import Path

from medmagi.answer.checking.against import read_references
from medmagi.answer.checking.rules import check_by_rule
from medmagi.job import Job
from medmagi.limits import checked_text
from medmagi.results import Check, Sentence, Support
from medmagi.sentences import split_sentences

_WORST_FIRST: tuple[Support, ...] = ("contradicted", "unsupported", "unchecked", "supported")


async def check(
    job: Job, claim: str, against: Sequence[str | Path], written_by: str | None = None
) -> Check:
    """In `against`, a str is text and a Path is a file or folder."""
    claim = checked_text(claim, "claim")
    return await job.run("check", claim, lambda: check_item(job, claim, against))


async def check_item(job: Job, claim: str, against: Sequence[str | Path]) -> Check:
    """One claim, inside a run that has begun, such as a batch."""
    references = {r.number: r for r in read_references(against, job.settings.encoding)}
    sentences = [
        check_by_rule(Sentence(text=span.text, citations=list(references)), references)
        for span in split_sentences(claim)
    ]
    worst = min((s.support for s in sentences), key=_WORST_FIRST.index, default="unchecked")
    return Check(support=worst, sentences=sentences, references=list(references.values()))
