"""Searches for evidence for an exam question, leaving out the paper that it was made from."""

import asyncio

from medmagi.answer.plan import plan
from medmagi.answer.roles import Roles
from medmagi.answer.search import Searcher
from medmagi.bench.problems import ExamEvidence, Problem
from medmagi.errors import SourceError
from medmagi.evidence.registry import open_source, source_names
from medmagi.evidence.source import Query
from medmagi.files.tables.rows import letters_of
from medmagi.job import Job
from medmagi.results import Reference
from medmagi.store.items import Relayed

_SETTINGS = {"library", "limit", "since", "types", "trusted_domains", "blocked_domains"}
_TOKENS_A_DOCUMENT = 400
_SHORTEST_PMID = 6
_TELLING_LETTERS = 25


class OpenBook:
    """Making one refuses an unknown source or query model, before anything is paid for."""

    def __init__(self, job: Job) -> None:
        settings, names = job.settings, source_names(job.settings)
        for name in names:
            open_source(job, name)
        self.refiner = next(iter(Roles.of(job.caller).planner.models), None)
        self.tokens = len(names) * settings.limit * _TOKENS_A_DOCUMENT
        self.plan = [names, self.refiner, settings.model_dump(include=_SETTINGS)]
        self.plan += [settings.embedder] if settings.embedder else []
        self._job, self._opening = job, asyncio.Lock()
        self._searcher: Searcher | None = None

    async def look_up(self, job: Job, problem: Problem) -> ExamEvidence:
        """Raises SourceError if nothing could be searched: that would be a closed-book answer."""
        searcher = await self._opened()
        query = (await plan(Roles.of(job.caller).planner, problem.text)).query
        if not job.models.relay:
            return await self._search(searcher, query, problem)
        # A later search could find other hits, and the replies to the first would fit no prompt.
        kept, name = Relayed(job.store, job.run_id), f"book {problem.id}"
        if not (saved := kept.get(name)):
            saved = (await self._search(searcher, query, problem)).model_dump(mode="json")
            kept.put(name, saved)
        return ExamEvidence.model_validate(saved)

    async def _opened(self) -> Searcher:
        """Once for the run: opening a library looks at every one of its files."""
        async with self._opening:
            self._searcher = self._searcher or await Searcher.open(self._job.part())
        return self._searcher

    async def _search(self, searcher: Searcher, query: Query, problem: Problem) -> ExamEvidence:
        found = await searcher.search(query, self._job.settings.limit)
        self._job.stop.check()
        failed = [report for report in found.reports if report.status == "error"]
        if len(failed) == len(found.reports):
            raise SourceError("unreachable", failed[0].error or "")
        kept = [
            each for each in found.references if each.usable and not _is_its_source(each, problem)
        ]
        return ExamEvidence(
            references=kept, sources_failed=tuple(report.source for report in failed)
        )


def _is_its_source(reference: Reference, problem: Problem) -> bool:
    """A PubMedQA question is a paper's title, and its id is that paper's PMID."""
    if len(problem.id) >= _SHORTEST_PMID and problem.id in (reference.pmid, reference.id):
        return True
    question = letters_of(problem.text)
    opening = letters_of(problem.context)[: 4 * _TELLING_LETTERS]
    return (len(question) >= _TELLING_LETTERS and question in letters_of(reference.title)) or (
        len(opening) >= _TELLING_LETTERS and opening in letters_of(reference.text)
    )
