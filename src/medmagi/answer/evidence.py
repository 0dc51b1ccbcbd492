"""An answer's references and their readings, and what the later steps are shown of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from medmagi.answer.effects import worked_out
from medmagi.checking.quotes import SHOWN_WHOLE, Cited, Noted
from medmagi.core.language import say
from medmagi.evidence.prompting import by_rank, passage
from medmagi.results import (
    COMBINED,
    Answer,
    Document,
    Reference,
    Related,
    SourceReport,
    Study,
)
from medmagi.text.relevance import Coverage

_HOW_MUCH: dict[str | None, str] = {
    "abstract": "only the abstract was read",
    "cut abstract": "only the abstract was read, and it may be cut off",
    "parts": "only parts were read",
    "whole": "read whole",
}
# PubMed's own mark, an ellipsis, or a sentence of some length that ends on a word or a comma.
_CUT_OFF = re.compile(
    r"(?:TRUNCATED[ A-Z\d]*\)\.?|\.\.\.|…|(?<![^\s])(?:[^\s.:：]+(?:\.\d\S*)? ){5}(?:[a-z]+,?|\S+,)"
    r"|[、のがをにはと])$"
)


@dataclass(frozen=True)
class Evidence:
    references: list[Reference]
    studies: list[Study]
    related: list[Related]
    reports: list[SourceReport]
    unread: list[Document] = field(default_factory=list)
    left_out: int = 0
    """How many more bear on the question."""
    since: int | None = None
    """The plan's first year, where the search kept to it."""
    is_shortened: bool = False
    """For a small context. Even of a short text, only quotations are then shown."""

    @classmethod
    def behind(cls, answer: Answer) -> "Evidence":
        searched = (each for each in answer.sections if each.source != COMBINED)
        reports = [SourceReport.model_validate(dict(each)) for each in searched]
        return cls(
            answer.references,
            answer.studies,
            answer.related,
            reports,
            answer.unread,
            since=answer.plan.since if answer.plan else None,
        )

    @property
    def sources(self) -> list[str]:
        """Those that gave something to answer from."""
        return [report.source for report in self.reports if report.status == "ok"]

    def usable(self, source: str | None = None) -> list[Reference]:
        """What a claim may rest on: from one source, or from all."""
        return [r for r in self.references if r.usable and source in (None, *r.found_in)]

    def best_first(self, source: str | None = None) -> list[Reference]:
        """A small context loses the last: those that lack the outcome, then the indirect."""
        ranks = {
            s.reference: (bool(s.unreported and not s.results), s.bears == "indirect")
            for s in self.studies
        }
        return sorted(by_rank(self.usable(source)), key=lambda each: ranks.get(each.number, ()))

    @cached_property
    def noted(self) -> dict[int, Noted]:
        """All that a model sees of another's reading. The rest it must get from the source."""
        references = {each.number: each for each in self.references}
        return {
            s.reference: _noted(references[s.reference], s, self.is_shortened) for s in self.studies
        }

    def shortened(self, asked: Coverage) -> "Evidence | None":
        """With fewer quotations, those of results last to go. None if there can be no fewer."""
        most = max((len(study.passages) for study in self.studies), default=0)
        if most <= self.is_shortened:
            return None
        most = most * 3 // 4 if self.is_shortened else most

        def fewer(study: Study) -> Study:
            figures = {each for result in study.results for each in result.passages}
            kept = sorted(study.passages, key=lambda p: (p not in figures, -asked.of(p.text)))[
                :most
            ]
            results = [each for each in study.results if set(each.passages) <= set(kept)]
            return study.model_copy(update={"passages": kept, "results": results})

        return replace(self, studies=list(map(fewer, self.studies)), is_shortened=True)

    def can_lack(self, shown: Sequence[Reference]) -> bool:
        """Whether a writer who was shown these can say that something is missing.

        Of a text that it did not see whole, only the reader can.
        """
        seen = {each.number for each in shown if self.text_of(each, "") == each.text}
        lacking = {study.reference for study in self.studies if study.unreported}
        return not self.left_out and all(r.number in seen | lacking for r in self.usable())

    def text_of(self, reference: Reference, question: str) -> str:
        return self._cited.shown(reference.number, question)

    def shown(
        self, reference: Reference, number: int, question: str, summary: str | None = None
    ) -> str:
        """For a prompt that calls it `number`."""
        text = summary or self.text_of(reference, question)
        return passage(reference, number, text, self.remark_on(reference))

    def remark_on(self, reference: Reference) -> str:
        return self.noted.get(reference.number, Noted()).remark

    @cached_property
    def _cited(self) -> Cited:
        return Cited(self.references, self.noted)


def extent_read(reference: Reference, *, by_a_reader: bool) -> str | None:
    """Its `read`, or less: with no reader, the writer sees only parts of a long text."""
    if reference.read == "abstract" and _CUT_OFF.search(reference.text.rstrip()[-300:]):
        return "cut abstract"
    is_excerpted = not by_a_reader and len(reference.text) > SHOWN_WHOLE
    return "parts" if reference.read == "whole" and is_excerpted else reference.read


def _noted(reference: Reference, study: Study, is_shortened: bool) -> Noted:
    is_long = is_shortened or len(reference.text) > SHOWN_WHOLE
    worked = [f"{each.outcome}: {text}" for each in study.results if (text := worked_out(each))]
    lacking = "; ".join(study.unreported)
    remarks = [
        "bears on the question only indirectly" * (study.bears == "indirect"),
        _HOW_MUCH.get(extent_read(reference, by_a_reader=True), ""),
        "only quotations are shown here, so they prove no omission" * is_long,
        f"looked for, and not in what was read: {lacking}" * bool(lacking),
        f"not its words, but calculated from its figures: {' / '.join(worked)}" * bool(worked),
    ]
    return Noted(study.passages if is_long else (), " | ".join(filter(None, remarks)))


def as_unread(evidence: Evidence) -> Evidence:
    """With nothing to answer from, as the reading cannot be believed."""
    unread = [*evidence.unread, *(Document.model_validate(dict(r)) for r in evidence.references)]
    error = say("Hits that were found, but could not be read: {n}.", n=len(unread))
    failed = {"status": "error", "error": error}
    reports = [r.model_copy(update=failed) if r.status == "ok" else r for r in evidence.reports]
    return replace(evidence, references=[], studies=[], reports=reports, unread=unread)


def only_verified(evidence: Evidence) -> Evidence:
    """Of each reading, what code has found in the source: its quotation."""

    def bare(study: Study) -> Study:
        said = study.finding
        quoted = said.model_copy(update={"text": said.passage}) if said and said.passage else None
        return Study(
            reference=study.reference, bears=study.bears, finding=quoted, passages=study.passages
        )

    return replace(evidence, studies=list(map(bare, evidence.studies)))
