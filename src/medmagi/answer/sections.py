"""The parts of an answer, one for each source or one for all: written or quoted, then checked."""

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

from medmagi.answer import passages, reader
from medmagi.answer.checking.checker import Checker
from medmagi.answer.gather import Evidence
from medmagi.answer.revise import revised
from medmagi.answer.write import Draft, write
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.job import Job
from medmagi.language import say
from medmagi.results import COMBINED, Reference, Section, Sentence, SourceReport


@dataclass(frozen=True)
class SectionMaker:
    job: Job
    evidence: Evidence
    checker: Checker
    summaries: Awaitable[Mapping[int, str]]
    closed: bool

    @property
    def writer(self) -> str | None:
        return self.checker.writer

    async def sections(self) -> list[Section]:
        """Each section is checked as soon as it is written, whatever the others are doing."""
        reports, usable = self.evidence.reports, self.evidence.usable
        if not (self.job.settings.combined and usable()):
            return await asyncio.gather(*(self._section(r, usable(r.source)) for r in reports))
        numbered = {reference.number: reference for reference in usable()}
        in_turn = [numbered[number] for number in passages.for_panel(usable())]
        combined = await self._section(SourceReport(source=COMBINED, status="ok"), in_turn)
        return [combined, *(_drawn_on(report, usable(report.source)) for report in reports)]

    async def _section(self, report: SourceReport, references: list[Reference]) -> Section:
        if barren := _barren(report, references):
            return barren
        try:
            draft = await self._draft(report.source, references)
        except CallError as error:
            self.job.emit(StageEvent("write", "error", report.source))
            failure = say("Evidence was found, but the writer failed. {error}", error=error)
            return _changed(report, [], status="error", error=failure, writer=self.writer)
        if not draft.sentences:
            why = say("None of the hits bears on the question.")
            return _changed(report, [why, *draft.notes], status="empty", writer=self.writer)
        return _changed(
            report,
            list(draft.notes),
            sentences=await self._checked(report.source, draft.sentences, references),
            writer=self.writer,
            conclusion=draft.conclusion,
        )

    async def _checked(
        self, source: str, sentences: list[Sentence], references: list[Reference]
    ) -> list[Sentence]:
        self.job.emit(StageEvent("check", "running", source))
        checked = await self.checker.check(sentences, references)
        sentences = await revised(self.checker, checked.sentences, references)
        self.job.emit(StageEvent("check", "error" if checked.error else "ok", source))
        if checked.error:
            self.job.note(checked.error)
        return sentences

    async def _draft(self, source: str, references: list[Reference]) -> Draft:
        if self.writer is None:
            return self._quoted_from_all() if source == COMBINED else self._quoted(source)
        summaries = await self.summaries
        self.job.emit(StageEvent("write", "running", source))
        draft = await write(
            self.job,
            self.writer,
            self.evidence.query.text,
            references,
            summaries,
            closed=self.closed,
            combined=source == COMBINED,
        )
        self.job.emit(StageEvent("write", "ok" if draft.sentences else "empty", source))
        return draft

    def _quoted(self, source: str) -> Draft:
        # A library has judged its own hits, knowing how rare each word is.
        references = self.evidence.usable(source)
        return reader.quote(self.evidence.query, references, screened=source == "library")

    def _quoted_from_all(self) -> Draft:
        drafts = [self._quoted(report.source) for report in self.evidence.reports]
        in_turn = [s for rank in zip_longest(*(d.sentences for d in drafts)) for s in rank if s]
        # A word that one source lacks is missing only if the others lack it too.
        cautions = [set(draft.notes) for draft in drafts if draft.sentences]
        notes = sorted(set().union(*cautions)) if all(cautions) else []
        limit = say("With no model, nothing here says whether the sources agree.")
        return Draft(list({s.text: s for s in in_turn}.values()), notes=(*notes, limit))


def _barren(report: SourceReport, references: list[Reference]) -> Section | None:
    """The section of a source that gave nothing to write from."""
    if report.status != "ok":
        return Section(**dict(report))
    why = say("Every hit was retracted, a notice, or a title with no text.")
    return None if references else _changed(report, [why], status="empty")


def _drawn_on(report: SourceReport, references: list[Reference]) -> Section:
    numbers = "".join(f"[{reference.number}]" for reference in references)
    note = say("Found for the combined answer: {references}", references=numbers)
    return _barren(report, references) or _changed(report, [note])


def _changed(report: SourceReport, notes: list[str], **fields: object) -> Section:
    return Section.model_validate({**dict(report), "notes": [*report.notes, *notes], **fields})
