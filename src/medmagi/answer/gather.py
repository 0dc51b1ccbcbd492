"""Searching every source at once, and numbering what they found."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import compress

from medmagi.answer.refine import refine
from medmagi.answer.roles import Roles
from medmagi.errors import CallError, Stopped
from medmagi.events import StageEvent
from medmagi.evidence import merging
from medmagi.evidence.choosing import choose, how_many_to_fetch
from medmagi.evidence.library import Library
from medmagi.evidence.registry import open_source, source_names
from medmagi.evidence.relevance import RELEVANT
from medmagi.evidence.source import Deepening, Found, Query, Source
from medmagi.job import Job
from medmagi.language import say
from medmagi.results import Document, Reference, SourceReport, Status


@dataclass(frozen=True)
class Evidence:
    query: Query
    references: list[Reference]
    related: list[Document]
    reports: list[SourceReport]

    def usable(self, source: str | None = None) -> list[Reference]:
        """What a claim may rest on: from one source, or from all."""
        return [r for r in self.references if r.usable and source in (None, *r.found_in)]


async def gather(job: Job, question: str, *, relevant_only: bool = True) -> Evidence:
    """`relevant_only` leaves out a library's best matches when they are off the subject."""
    sources = [open_source(job, name) for name in source_names(job.settings)]
    refiner = Roles.of(job).refiner
    await _open_libraries(sources)
    query = await refine(job, question, refiner)
    outcomes = await asyncio.gather(*(_search(job, s, query, relevant_only) for s in sources))
    documents = [document for found, _ in outcomes for document in found.documents]
    related = [document for found, _ in outcomes for document in found.related]
    references, related = _numbered(documents, related)
    return Evidence(query, references, related, [report for _, report in outcomes])


async def _open_libraries(sources: Sequence[Source]) -> None:
    """First of all, so that an unreadable library is refused before the question goes anywhere."""
    for source in sources:
        if isinstance(source, Library):
            with suppress(Stopped):
                await source.open()


async def _search(
    job: Job, source: Source, query: Query, relevant_only: bool
) -> tuple[Found, SourceReport]:
    job.emit(StageEvent("search", "running", source.name))
    error = None
    try:
        async with job.stop.guard():
            found = await _best_of(job, source, query, relevant_only)
    except CallError as failure:
        found, error = Found(query.text if query.verbatim else " ".join(query.terms)), str(failure)
    status: Status = "error" if error else "ok" if found.documents else "empty"
    detail = say("{n} found", n=len(found.documents)) if found.documents else ""
    job.emit(StageEvent("search", status, source.name, detail))
    return found, SourceReport(
        source=source.name,
        status=status,
        error=error,
        query=found.query,
        translation=found.translation,
        count=found.count,
        searched_at=datetime.now(UTC).isoformat(timespec="seconds"),
        notes=found.notes,
    )


async def _best_of(job: Job, source: Source, query: Query, relevant_only: bool) -> Found:
    found = await source.search(query, how_many_to_fetch(job.settings.limit))
    found = choose(_on_subject(found) if relevant_only else found, job.settings)
    return await source.deepen(query, found) if isinstance(source, Deepening) else found


def _on_subject(found: Found) -> Found:
    if found.relevance is None:
        return found
    wanted = [score >= RELEVANT for score in found.relevance]
    scores = found.scores and list(compress(found.scores, wanted))
    return replace(found, documents=list(compress(found.documents, wanted)), scores=scores)


def _numbered(
    documents: list[Document], related: list[Document]
) -> tuple[list[Reference], list[Document]]:
    """Merged together, so that a retraction known to a related hit reaches its twin."""
    everything = [*documents, *related]
    references: list[Reference] = []
    rest = []
    for group in merging.same_study(everything):
        study = merging.merged([everything[place] for place in group])
        answering = [name for i in group if i < len(documents) for name in everything[i].found_in]
        if answering:
            fields = {**dict(study), "found_in": list(dict.fromkeys(answering))}
            references.append(Reference(**fields, number=len(references) + 1))
        else:
            rest.append(study)
    return references, rest
