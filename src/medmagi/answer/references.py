"""Chooses which hits become the answer's references, and which are only related."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from medmagi.answer import excerpts
from medmagi.answer.effects import worked_out
from medmagi.answer.notes import with_number
from medmagi.answer.search import Hit, SearchResults, numbered
from medmagi.checking.quotes import SHOWN_WHOLE, Cited, Noted
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.evidence.prompting import by_rank, passage
from medmagi.evidence.source import Query
from medmagi.results import (
    COMBINED,
    Answer,
    Bearing,
    Document,
    Reference,
    Related,
    SourceReport,
    Study,
)
from medmagi.text.relevance import Coverage

_HOW_MUCH: dict[str | None, str] = {
    "abstract": "only the abstract was read",
    "cut abstract": "only the start of the abstract was read",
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
    remarks = [
        "bears on the question only indirectly" * (study.bears == "indirect"),
        _HOW_MUCH.get(extent_read(reference, by_a_reader=True), ""),
        "only quotations are shown here, so they prove no omission" * is_long,
        f"looked for, and not in what was read: {'; '.join(study.unreported)}"
        * bool(study.unreported),
        f"not its words, but calculated from its figures: {' / '.join(worked)}" * bool(worked),
    ]
    return Noted(study.passages if is_long else (), ", ".join(filter(None, remarks)))


def chosen(
    found: SearchResults, query: Query, settings: Settings, *, is_quick: bool = False
) -> Evidence:
    """What bears, the direct first.

    Only a limit that the user set leaves out a study that was read, as that can turn the answer.
    """
    hits, limit = found.hits, settings.limit
    wanted = _wanted(hits, is_quick=is_quick)
    first, is_firm = _within(limit, wanted), "limit" in settings.model_fields_set
    kept = [hit for hit in wanted if hit in first or (hit.study and not is_firm)]
    over = Counter(hit.document.found_in[0] for hit in wanted if hit.study and hit not in kept)
    # A retracted paper is read by no model. It is listed, for those who would have relied on it.
    best = _within(limit, (hit for hit in hits if not hit.is_related))
    listed = kept + [hit for hit in best if hit.document.retracted]
    places = {report.source: place for place, report in enumerate(found.reports)}
    listed.sort(key=lambda hit: places.get(hit.document.found_in[0], 0))
    references = numbered([hit.document for hit in listed])
    rest = [hit for hit in hits if hit not in listed and not hit.is_unread]
    rest.sort(key=lambda hit: (_bears(hit) == "no", not hit.study))
    related = [as_related(h.document, None if h.study else query) for h in _within(limit, rest)]
    return Evidence(
        references,
        [with_number(hit.study, n) for n, hit in enumerate(listed, 1) if hit.study],
        by_rank(related),
        [_settled(report, references, hits, over[report.source]) for report in found.reports],
        [hit.document for hit in hits if hit.is_unread],
        over.total(),
    )


def only_verified(evidence: Evidence) -> Evidence:
    """Of each reading, what code has found in the source: its quotation."""

    def bare(study: Study) -> Study:
        said = study.finding
        quoted = said.model_copy(update={"text": said.passage}) if said and said.passage else None
        return Study(
            reference=study.reference, bears=study.bears, finding=quoted, passages=study.passages
        )

    return replace(evidence, studies=list(map(bare, evidence.studies)))


def _wanted(hits: list[Hit], *, is_quick: bool) -> list[Hit]:
    usable = [hit for hit in hits if hit.document.usable]
    if any(hit.was_read for hit in hits):
        return [hit for bears in ("direct", "indirect") for hit in usable if _bears(hit) == bears]
    # With no reader, the writer judges the related hits if there are no others.
    is_last_resort = is_quick and all(hit.is_related for hit in hits)
    return [hit for hit in usable if is_last_resort or not hit.is_related]


def _bears(hit: Hit) -> Bearing:
    return hit.study.bears if hit.study else "no"


def _settled(
    report: SourceReport, references: Sequence[Reference], hits: list[Hit], over: int
) -> SourceReport:
    """A source is "ok" if it gave something to answer from, and otherwise says why not."""
    if any(each.usable and report.source in each.found_in for each in references):
        more = say("{n} more bear on the question. Raise the limit to use them.", n=over)
        notes = report.notes + [more] * bool(over)
        return report.model_copy(update={"status": "ok", "error": None, "notes": notes})
    own = [hit for hit in hits if report.source in hit.document.found_in]
    if report.error or not own:
        return report
    if not any(hit.document.usable for hit in own):
        why = say("Every hit was retracted, a notice, or a title with no text.")
    elif read := sum(hit.study is not None for hit in own):
        why = say("Hits that were read: {n}. None bears on the question.", n=read)
    elif unread := sum(hit.is_unread for hit in own):
        error = say("Hits that were found, but could not be read: {n}.", n=unread)
        return report.model_copy(update={"status": "error", "error": error})
    else:
        why = say("No hit matches the question's wording closely.")
    return report.model_copy(update={"status": "empty", "notes": [*report.notes, why]})


def _within(limit: int, hits: Iterable[Hit]) -> list[Hit]:
    taken: Counter[str] = Counter()
    kept = []
    for hit in hits:
        if any(taken[source] < limit for source in hit.document.found_in):
            taken.update(hit.document.found_in)
            kept.append(hit)
    return kept


def as_related(document: Document, query: Query | None) -> Related:
    """With its closest passage, unless a model has read it and so knows better."""
    asked = query and Coverage.asked_by(query.terms)
    best = excerpts.by_words(document, asked) if asked and document.usable else []
    quoted = {"passage": best[0][0].text, "heading": best[0][0].heading} if best else {}
    return Related.model_validate({**dict(document), **quoted})
