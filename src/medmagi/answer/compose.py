"""Write and check: the one answer, and a section for each source."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from medmagi.answer.evidence import Evidence
from medmagi.answer.revise import revised
from medmagi.answer.write import Draft, Writer
from medmagi.checking.checker import Checked, Checker
from medmagi.core.language import say
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence import prompting
from medmagi.results import COMBINED, Decision, Reference, Section, Sentence, SourceReport

if TYPE_CHECKING:
    from medmagi.answer.closeness import Closeness

# Of a source's first three documents. Four passages hold most of an abstract.
_PASSAGES_SHOWN = (4, 1, 1)

_SUMMARY = "write_combined"


@dataclass(frozen=True)
class Texts:
    summary: Draft
    own: Mapping[str, Draft] = field(default_factory=dict)
    """By source, where a source's section was written apart from the summary."""

    @property
    def sentences(self) -> list[Sentence]:
        return [s for draft in (self.summary, *self.own.values()) for s in draft.sentences]

    @property
    def withheld(self) -> list[Sentence]:
        return list({each.text: each for each in self.sentences if each.failed}.values())

    @property
    def answer(self) -> Draft:
        """What passed of the summary. With no bottom line, the rest of it answers nothing."""
        return _passed(self.summary) if _has_a_bottom_line(self.summary) else Draft([])

    def without_conclusions(self) -> "Texts":
        own = {source: replace(draft, conclusion=None) for source, draft in self.own.items()}
        return Texts(replace(self.summary, conclusion=None), own)


@dataclass(frozen=True)
class Composer:
    writer: Writer
    checker: Checker
    evidence: Evidence
    per_source: bool

    async def texts(self, decision: Awaitable[Decision | None]) -> Texts:
        """The summary waits for no section."""
        sources = [r.source for r in self.evidence.reports if r.status == "ok"]
        apart = sources if self.per_source and len(sources) > 1 else []
        ranked = prompting.ranked(self.evidence.usable(), self.evidence.studies)
        summary, own = await asyncio.gather(
            self._summary(ranked, decision),
            self._checked("write", {source: self.evidence.usable(source) for source in apart}),
        )
        return Texts(summary, own)

    async def _summary(
        self, references: list[Reference], decision: Awaitable[Decision | None]
    ) -> Draft:
        """Written beside the vote. Only if the two disagree is it written again, after it."""
        draft = (await self._checked(_SUMMARY, {COMBINED: references}))[COMBINED]
        if (decided := await decision) and disagrees(draft, decided):
            again = (await self._checked(_SUMMARY, {COMBINED: references}, decided))[COMBINED]
            return again if again.sentences else draft
        return draft

    async def _checked(
        self, prompt: str, texts: Mapping[str, list[Reference]], decided: Decision | None = None
    ) -> dict[str, Draft]:
        """A text for each name, from its references."""
        written = await asyncio.gather(
            *(self._write(prompt, *each, decided) for each in texts.items())
        )
        drafts = dict(zip(texts, written, strict=True))
        for writer in dict.fromkeys(draft.writer for draft in written if draft.sentences):
            own = [
                name for name in texts if drafts[name].sentences and drafts[name].writer == writer
            ]
            for name in own:
                self.checker.caller.emit(StageEvent("check", "running", name))
            pairs = [(drafts[name].sentences, texts[name]) for name in own]
            checked = await self.checker.check_together(pairs, writer)
            mending = (
                self._mend(n, drafts[n], c, texts[n]) for n, c in zip(own, checked, strict=True)
            )
            drafts.update(zip(own, await asyncio.gather(*mending), strict=True))
        return drafts

    async def _write(
        self, prompt: str, name: str, references: list[Reference], decided: Decision | None
    ) -> Draft:
        emit = self.checker.caller.emit
        emit(StageEvent("write", "running", name))
        try:
            draft = await self.writer.write(prompt, references, decided)
        except CallError as error:
            emit(StageEvent("write", "error", name))
            failure = say("Evidence was found, but the writer failed. {error}", error=error)
            return Draft([], error=failure, writer=self.writer.models.standing[-1])
        emit(StageEvent("write", "ok" if draft.sentences else "empty", name))
        return draft

    async def _mend(
        self, name: str, draft: Draft, checked: Checked, references: list[Reference]
    ) -> Draft:
        caller, sentences = self.checker.caller, checked.sentences
        if self.checker.members and draft.writer:
            sentences = await revised(self.checker, draft.writer, sentences, references)
        caller.emit(StageEvent("check", "error" if checked.error else "ok", name))
        if checked.error:
            caller.note(checked.error)
        return replace(draft, sentences=sentences)


async def closest_passages(closeness: "Closeness", evidence: Evidence) -> Texts:
    """With no model: passages of each source's first documents."""
    own: dict[str, Draft] = {}
    for source in (report.source for report in evidence.reports if report.status == "ok"):
        usable = evidence.usable(source)
        current = [each for each in usable if prompting.SUPERSEDED not in each.notices] or usable
        first = zip(current, _PASSAGES_SHOWN, strict=False)
        own[source] = Draft([p for each in first for p in await closeness.passages_of(*each)])
    every = (passage for draft in own.values() for passage in draft.sentences)
    return Texts(Draft(list({(p.passage_in, p.text): p for p in every}.values())), own)


def _has_a_bottom_line(draft: Draft) -> bool:
    return bool(draft.writer and draft.sentences) and not draft.sentences[0].failed


def _passed(draft: Draft) -> Draft:
    """Without what failed. A conclusion falls with the bottom line that it sums up."""
    conclusion = draft.conclusion if _has_a_bottom_line(draft) else None
    sentences = [each for each in draft.sentences if not each.failed]
    return replace(draft, sentences=sentences, conclusion=conclusion)


def disagrees(draft: Draft, decision: Decision | None) -> bool:
    verdict = decision and decision.answer
    return bool(verdict) and draft.conclusion not in (None, "maybe", verdict)


def sections(
    texts: Texts, evidence: Evidence, decision: Decision | None, *, combined: bool
) -> list[Section]:
    """Every source keeps its place. `combined` puts the summary first and leaves them bare."""
    if combined and (evidence.usable() or texts.summary.error):
        first = _section(SourceReport(source=COMBINED, status="ok"), texts.summary, decision)
        return [first, *(_drawn_on(r, evidence.usable(r.source)) for r in evidence.reports)]
    return [
        _section(report, _draft_for(report.source, texts, evidence), decision)
        if report.status == "ok"
        else Section(**dict(report))
        for report in evidence.reports
    ]


def _draft_for(source: str, texts: Texts, evidence: Evidence) -> Draft:
    """Its own text, or else what the summary takes from it."""
    numbers = {reference.number for reference in evidence.usable(source)}
    if source in texts.own or len(numbers) == len(evidence.usable()):
        return texts.own.get(source, texts.summary)
    citing = [each for each in texts.summary.sentences if numbers.intersection(each.citations)]
    return replace(texts.summary, sentences=citing, conclusion=texts.answer.conclusion)


def _section(report: SourceReport, draft: Draft, decision: Decision | None) -> Section:
    is_empty = not (draft.sentences or draft.error)
    why = [say("None of these hits was of use to the answer.")] * is_empty
    draft = _passed(draft)
    fields = {
        "status": "error" if draft.error else "empty" if is_empty else "ok",
        "error": draft.error,
        "notes": [*report.notes, *why, *draft.notes],
        "sentences": draft.sentences,
        "writer": draft.writer,
        "conclusion": draft.conclusion,
        "disagrees": disagrees(draft, decision),
    }
    return Section.model_validate({**dict(report), **fields})


def _drawn_on(report: SourceReport, references: Sequence[Reference]) -> Section:
    numbers = "".join(f"[{reference.number}]" for reference in references)
    note = say("Found for the combined answer: {references}", references=numbers)
    return Section.model_validate({**dict(report), "notes": report.notes + [note] * bool(numbers)})
