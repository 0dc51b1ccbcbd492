"""Evidence for an exam question, without the paper that the question was made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from medmagi.answer.jobs import look_up
from medmagi.answer.roles import Roles
from medmagi.bench.problems import Problem
from medmagi.errors import SourceError
from medmagi.evidence import prompting
from medmagi.evidence.registry import open_source, source_names
from medmagi.formats.rows import letters_of
from medmagi.job import Job
from medmagi.results import Reference

_SETTINGS = {"library", "limit", "since", "types", "trusted_domains", "blocked_domains"}
_TOKENS_A_DOCUMENT = 400
_SHORTEST_PMID = 6
_TELLING_LETTERS = 25


@dataclass(frozen=True)
class Book:
    references: Sequence[Reference] = ()
    sources_failed: tuple[str, ...] = ()

    @property
    def passages(self) -> tuple[str, ...]:
        return tuple(prompting.for_panel(self.references).values())

    @property
    def titles(self) -> list[str]:
        return [f"[{r.number}] {r.title} {r.url or r.id}" for r in self.references]


class OpenBook:
    """Making one refuses an unknown source or query model, before anything is paid for."""

    def __init__(self, job: Job) -> None:
        settings, names = job.settings, source_names(job.settings)
        for name in names:
            open_source(job, name)
        self.refiner = next(iter(Roles.of(job.caller).planner.models), None)
        self.tokens = len(names) * settings.limit * _TOKENS_A_DOCUMENT
        self.plan = [names, self.refiner, settings.model_dump(include=_SETTINGS)]

    async def look_up(self, job: Job, problem: Problem) -> Book:
        """Raises SourceError if nothing could be searched: that would be a closed-book answer."""
        found = await look_up(job, problem.text)
        job.stop.check()
        failed = [report for report in found.reports if report.status == "error"]
        if len(failed) == len(found.reports):
            raise SourceError("unreachable", failed[0].error or "")
        kept = [
            each for each in found.references if each.usable and not _is_its_source(each, problem)
        ]
        return Book(kept, tuple(report.source for report in failed))


def _is_its_source(reference: Reference, problem: Problem) -> bool:
    """A PubMedQA question is a paper's title, and its id is that paper's PMID."""
    if len(problem.id) >= _SHORTEST_PMID and problem.id in (reference.pmid, reference.id):
        return True
    question = letters_of(problem.text)
    opening = letters_of(problem.context)[: 4 * _TELLING_LETTERS]
    return (len(question) >= _TELLING_LETTERS and question in letters_of(reference.title)) or (
        len(opening) >= _TELLING_LETTERS and opening in letters_of(reference.text)
    )
