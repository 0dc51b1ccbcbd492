"""One source's part of an answer: written or quoted, and then checked."""

from collections.abc import Awaitable, Mapping
from dataclasses import dataclass

from medmagi.answer import reader
from medmagi.answer.checking import check_by_rule
from medmagi.answer.gather import Evidence
from medmagi.answer.write import Draft, write
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.job import Job
from medmagi.language import say
from medmagi.results import Reference, Section, SourceReport


@dataclass(frozen=True)
class SectionMaker:
    job: Job
    evidence: Evidence
    writer: str | None
    summaries: Awaitable[Mapping[int, str]]
    closed: bool

    async def section(self, report: SourceReport) -> Section:
        if report.status != "ok":
            return Section(**dict(report))
        if not (references := self.evidence.usable(report.source)):
            why = say("Every hit was retracted, a notice, or a title with no text.")
            return _changed(report, [why], status="empty")
        try:
            draft = await self._draft(report.source, references)
        except CallError as error:
            self.job.emit(StageEvent("write", "error", report.source))
            failure = say("Evidence was found, but the writer failed. {error}", error=error)
            return _changed(report, [], status="error", error=failure, writer=self.writer)
        if not draft.sentences:
            why = say("None of the hits bears on the question.")
            return _changed(report, [why, *draft.notes], status="empty", writer=self.writer)
        self.job.emit(StageEvent("check", "running", report.source))
        numbered = {reference.number: reference for reference in references}
        sentences = [check_by_rule(sentence, numbered) for sentence in draft.sentences]
        self.job.emit(StageEvent("check", "ok", report.source))
        return _changed(
            report,
            list(draft.notes),
            sentences=sentences,
            writer=self.writer,
            conclusion=draft.conclusion,
        )

    async def _draft(self, source: str, references: list[Reference]) -> Draft:
        query = self.evidence.query
        if self.writer is None:
            # A library has judged its own hits, knowing how rare each word is.
            return reader.quote(query, references, screened=source == "library")
        summaries = await self.summaries
        self.job.emit(StageEvent("write", "running", source))
        draft = await write(
            self.job, self.writer, query.text, references, summaries, closed=self.closed
        )
        self.job.emit(StageEvent("write", "ok" if draft.sentences else "empty", source))
        return draft


def _changed(report: SourceReport, notes: list[str], **fields: object) -> Section:
    return Section.model_validate({**dict(report), "notes": [*report.notes, *notes], **fields})
