"""Search to file: every hit of one exact query, as the start of a systematic review."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count, repeat
from pathlib import Path

from medmagi.core.language import say
from medmagi.core.limits import checked_text
from medmagi.errors import CallError, InputError, Stopped
from medmagi.events import ProgressEvent
from medmagi.evidence.boolean import without_pubmed_tags
from medmagi.evidence.paging import Paging, RecordPage
from medmagi.evidence.registry import open_source, source_names
from medmagi.evidence.sources.pubmed import mesh_suggestions
from medmagi.files.citations.fields import STYLE_OF_SUFFIX
from medmagi.files.citations.record import Record
from medmagi.files.citations.searches import HIT_COLUMNS, SearchStamp, stamped
from medmagi.files.citations.spool import Spool
from medmagi.files.citations.writing import check_destination, write_records
from medmagi.files.output import Writer
from medmagi.job import Job
from medmagi.results import Document, Search, SourceReport

MOST_RECORDS = 200_000


async def search_to_file(job: Job, query: str, out: Path | None, *, every_hit: bool) -> Search:
    """No model plans it. Without `every_hit`, it is each source's first `limit` hits."""
    query = " ".join(checked_text(query, say("query")).split())

    async def work() -> Search:
        if out is None:
            raise InputError(say("--all writes to a file. Name one, as in --out hits.ris."))
        most = MOST_RECORDS if every_hit else job.settings.limit
        downloads = [_Download(job, n, s, s.exact_query(query), most) for n, s in _sources(job)]
        check_destination(out, [])
        # The records wait on the disk until their number is known, as each is stamped with it.
        with closing(Spool()) as spool:
            await asyncio.gather(*(each.run(spool) for each in downloads))
            if written := _destination(job, out, downloads):
                _write(written, spool, downloads, Writer(job.settings.home, "search", job.note))
        await _explain_lost_tags(job, query, downloads)
        return Search(
            query=query,
            documents=[document for each in downloads for document in each.first],
            sources=[each.report for each in downloads],
            out=str(written or out),
        )

    return await job.run("search", query, work)


def _write(out: Path, spool: Spool, downloads: "list[_Download]", writer: Writer) -> None:
    """Database by database, whichever answered first."""
    style = STYLE_OF_SUFFIX.get(out.suffix.lower())

    def records() -> Iterator[Record]:
        for download in downloads:
            stamp = download.stamp
            yield from (
                stamped(spool.record(index), stamp, style) for index in download.seen.values()
            )

    write_records(out, records, repeat({}, len(spool)), [] if len(spool) else HIT_COLUMNS, writer)


async def _explain_lost_tags(job: Job, query: str, downloads: "list[_Download]") -> None:
    has_tags = without_pubmed_tags(query) != query
    if untagged := [each for each in downloads if has_tags and query not in each.query]:
        for each in untagged:
            each.notes.append(say("PubMed's field tags mean nothing here, so they were left out."))
        with suppress(Stopped):
            async with job.stop.guard():
                untagged[0].notes += await mesh_suggestions(job, query)


def _sources(job: Job) -> list[tuple[str, Paging]]:
    is_chosen = job.settings.sources or job.settings.library
    sources: list[tuple[str, Paging]] = []
    for name in source_names(job.settings) if is_chosen else ["pubmed"]:
        if not isinstance(source := open_source(job, name), Paging):
            message = say(
                "{source} cannot list its hits for a file. "
                "Use --source pubmed, europepmc, openalex or trials.",
                source=name,
            )
            raise InputError(message)
        sources.append((name, source))
    return sources


@dataclass
class _Download:
    job: Job
    name: str
    source: Paging
    query: str
    most: int
    count: int | None = None
    translation: str | None = None
    error: str | None = None
    is_explained: bool = False
    """Whether its notes say why some hits are missing."""
    notes: list[str] = field(default_factory=list)
    first: list[Document] = field(default_factory=list)
    seen: dict[str, int] = field(default_factory=dict)
    """Each hit's place in the spool."""
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    async def run(self, spool: Spool) -> None:
        try:
            async with self.job.stop.guard():
                async for page in self.source.pages(self.query):
                    # A service that gives one page over and over would never end.
                    if not self._keep(page, spool) or len(self.seen) >= self.most:
                        break
        except CallError as error:
            self.error = str(error)

    def _keep(self, page: RecordPage, spool: Spool) -> bool:
        if self.count is None:
            self.count, self.translation = page.count, page.translation
        self.notes += page.notes
        self.is_explained |= page.falls_short
        before = len(self.seen)
        for document, record in page.records:
            # Europe PMC's ids are unique only within each of its collections.
            key = document.url or document.id
            if key not in self.seen and len(self.seen) < self.most:
                self.seen[key] = len(spool)
                spool.append(record)
                self.first += [document] * (len(self.first) < self.job.settings.limit)
        self.job.emit(
            ProgressEvent(self.source.database, len(self.seen), min(self.count, self.most))
        )
        return len(self.seen) > before or not page.records

    @property
    def stamp(self) -> SearchStamp:
        day = self.started.astimezone().date().isoformat()
        return SearchStamp(self.source.database, self.query, day, self.count or 0, len(self.seen))

    @property
    def report(self) -> SourceReport:
        notes = list(dict.fromkeys(self.notes))
        if (self.count or 0) > len(self.seen) == MOST_RECORDS:
            limit = f"{MOST_RECORDS:,}"
            notes.append(say("At most {n} records are saved. Narrow the query.", n=limit))
        elif (self.count or 0) > len(self.seen) == self.most:
            notes.append(say("Add --all to save every hit."))
        elif (self.count or 0) > len(self.seen) and not (self.error or self.is_explained):
            notes.append(say("It stopped before its last hit. Try again, or split the query."))
        return SourceReport(
            source=self.name,
            status="error" if self.error else "ok" if self.seen else "empty",
            error=self.error,
            query=self.query,
            queries=[self.query],
            translation=self.translation,
            count=self.count,
            saved=len(self.seen),
            searched_at=self.started.isoformat(timespec="seconds"),
            notes=notes,
        )


def _destination(job: Job, out: Path, downloads: list[_Download]) -> Path | None:
    """What came before a failure is kept, but never in place of an earlier search."""
    if not any(each.error for each in downloads):
        return out
    if not any(each.seen for each in downloads):
        return None
    if not out.exists():
        return out
    job.note(say("The search did not finish, so {out} was left as it was.", out=out))
    names = (out.with_stem(f"{out.stem}.partial{n or ''}") for n in count())
    return next(name for name in names if not name.exists())
