"""Search: every source at once, with one study found twice made one hit."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from medmagi.core.language import say
from medmagi.errors import CallError, SourceError, Stopped
from medmagi.events import StageEvent
from medmagi.evidence import merging
from medmagi.evidence.library import Library
from medmagi.evidence.ranking import choose, how_many_to_fetch, identity, side_by_side
from medmagi.evidence.registry import open_source, source_names
from medmagi.evidence.source import Context, Deepening, Found, Opening, Query, Source
from medmagi.results import Document, Reference, SourceReport, Status, Study

_HITS_REORDERED = 50


@dataclass(frozen=True)
class Hit:
    document: Document
    is_related: bool = False
    """Only a query that had lost a key term found it."""
    study: Study | None = None
    """The reader's notes."""
    is_unread: bool = False
    """The reader was given it, and failed."""

    @property
    def was_read(self) -> bool:
        return self.study is not None or self.is_unread


@dataclass(frozen=True)
class SearchResults:
    hits: list[Hit]
    """Source by source, and best first within each."""
    reports: list[SourceReport]

    @property
    def references(self) -> list[Reference]:
        return numbered([hit.document for hit in self.hits if not hit.is_related])

    @property
    def related(self) -> list[Document]:
        return [hit.document for hit in self.hits if hit.is_related]

    def joined(self, later: "SearchResults") -> "SearchResults":
        """With what a second search added."""
        reports = [_joined(*pair) for pair in zip(self.reports, later.reports, strict=True)]
        seen = {identity(hit.document) for hit in self.hits}
        new = [hit for hit in later.hits if identity(hit.document) not in seen]
        return SearchResults(_merged([*self.hits, *new]), reports)


def numbered(documents: Sequence[Document]) -> list[Reference]:
    return [Reference(**{**dict(each), "number": n}) for n, each in enumerate(documents, 1)]


@dataclass(frozen=True)
class Searcher:
    job: Context
    sources: Sequence[Source]
    reorder: Callable[[Found], Awaitable[Found]] | None = None
    """Puts a source's first hits in a better order, before the best are chosen."""

    @classmethod
    async def open(cls, job: Context) -> "Searcher":
        """First of all, so that a bad library is refused before the question goes anywhere."""
        sources = [open_source(job, name) for name in source_names(job.settings)]
        for source in sources:
            if isinstance(source, Library):
                with suppress(Stopped):
                    await source.open()
        return cls(job, sources)

    async def since(self, year: int) -> "Searcher":
        job = copy.copy(self.job)
        job.settings = job.settings.model_copy(update={"since": year})
        return await Searcher.open(job)

    async def search(self, query: Query, most: int, further: Sequence[Query] = ()) -> SearchResults:
        """At most `most` hits from each source, for the query and for each further one."""
        outcomes = await asyncio.gather(
            *(self._search(source, [query, *further], most) for source in self.sources)
        )
        hits = [Hit(each) for found, _ in outcomes for each in found.documents]
        hits += [Hit(each, is_related=True) for found, _ in outcomes for each in found.related]
        return SearchResults(_merged(hits), [report for _, report in outcomes])

    async def whole(self, hits: Sequence[Document], note: Callable[[str], None]) -> list[Document]:
        """Each from the first of its sources that has all of it, or else as it is."""
        opened: dict[int, Document] = {}
        failures: dict[int, SourceError] = {}
        for source in self.sources:
            own = [
                n for n, hit in enumerate(hits) if source.name in hit.found_in and n not in opened
            ]
            if not (own and isinstance(source, Opening)):
                continue
            try:
                async with self.job.stop.guard():
                    texts = await source.whole([hits[place] for place in own])
            except SourceError as error:
                texts = [error] * len(own)
            except Stopped:
                break
            for place, text in zip(own, texts, strict=True):
                if isinstance(text, SourceError):
                    failures[place] = text
                elif text:
                    opened[place] = text
        for place in sorted(failures.keys() - opened.keys()):
            name, why = hits[place].title or hits[place].id, failures[place]
            note(say("The full text of “{name}” could not be had. {error}", name=name, error=why))
        return [opened.get(place, hit) for place, hit in enumerate(hits)]

    async def _fetch(self, source: Source, query: Query, most: int) -> Found:
        # A library with vectors of its own has put its hits in order by meaning already.
        if not self.reorder or (isinstance(source, Library) and self.job.settings.embedder):
            return await source.search(query, how_many_to_fetch(most))
        enough = max(_HITS_REORDERED, how_many_to_fetch(most))
        return await self.reorder(await source.search(query, enough))

    async def _search_once(self, source: Source, query: Query, most: int) -> tuple[Found, str]:
        """With why it failed, if it did."""
        try:
            async with self.job.stop.guard():
                found = choose(await self._fetch(source, query, most), self.job.settings, most)
                if isinstance(source, Deepening):
                    found = await source.deepen(query, found)
        except CallError as failure:
            # No query ran, and this one may hold words that were kept from the service.
            return Found(""), str(failure)
        return found, ""

    async def _search(
        self, source: Source, queries: Sequence[Query], most: int
    ) -> tuple[Found, SourceReport]:
        job = self.job
        job.emit(StageEvent("search", "running", source.name))
        # A label is found by its drug, whatever part of the question is asked of it.
        queries = queries[:1] if source.name == "labels" else queries
        tries = await asyncio.gather(*(self._search_once(source, each, most) for each in queries))
        found = side_by_side([found for found, _ in tries])
        error = next((error for _, error in tries if error), None)
        if error and found.documents:
            found, error = replace(found, notes=[*found.notes, error]), None
        status: Status = "error" if error else "ok" if found.documents else "empty"
        detail = say("{n} found", n=len(found.documents)) if found.documents else ""
        job.emit(StageEvent("search", status, source.name, detail))
        return found, SourceReport(
            source=source.name,
            status=status,
            error=error,
            query=found.query,
            queries=list(filter(None, found.queries or [found.query])),
            translation=found.translation,
            count=found.count,
            searched_at=datetime.now(UTC).isoformat(timespec="seconds"),
            not_found=found.not_found,
            notes=found.notes,
        )


def _merged(hits: list[Hit]) -> list[Hit]:
    """Related hits too, so that a retraction known to one reaches its twin."""
    merged = []
    for group in merging.same_study([hit.document for hit in hits]):
        copies = [hits[place] for place in group]
        whole = [each for each in copies if not each.is_related] or copies
        found_in = list(dict.fromkeys(name for each in whole for name in each.document.found_in))
        study = merging.merged([each.document for each in copies])
        hit = replace(whole[0], document=study.model_copy(update={"found_in": found_in}))
        # Notes point into the very text that was read.
        merged.append(copies[0] if copies[0].was_read and study.usable else hit)
    return _with_trials_joined(merged)


def _with_trials_joined(hits: list[Hit]) -> list[Hit]:
    kept = dict(enumerate(hits))
    for place, hit in enumerate(hits):
        if (own := merging.paper_of_trial(hit.document, [h.document for h in hits])) is not None:
            paper = merging.with_posted_results(hits[own].document, kept.pop(place).document)
            is_related = hits[own].is_related and hit.is_related
            kept[own] = replace(hits[own], document=paper, is_related=is_related)
    return list(kept.values())


def _joined(first: SourceReport, second: SourceReport) -> SourceReport:
    """The second search has the last word, as the first found nothing that bears."""
    notes = [*first.notes, *second.notes]
    queries = list(dict.fromkeys([*first.queries, *second.queries]))
    return second.model_copy(update={"queries": queries, "notes": list(dict.fromkeys(notes))})
