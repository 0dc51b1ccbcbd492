"""Builds the Answer from the checked drafts: what is withheld, and a section for each source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from medmagi.answer.draft import Draft
from medmagi.answer.evidence import Evidence
from medmagi.answer.plan import Planned
from medmagi.answer.references import as_related
from medmagi.answer.search import numbered
from medmagi.core.language import say
from medmagi.evidence.prompting import by_rank
from medmagi.evidence.source import Query
from medmagi.results import (
    COMBINED,
    Answer,
    Decision,
    Reference,
    Section,
    Sentence,
    SourceReport,
)
from medmagi.text.citations import renumbered


@dataclass(frozen=True)
class Texts:
    summary: Draft
    own: Mapping[str, Draft] = field(default_factory=dict)
    """By source, where a source's section was written apart from the summary."""

    @property
    def sentences(self) -> list[Sentence]:
        return [s for draft in (self.summary, *self.own.values()) for s in draft.claims]

    @property
    def answer(self) -> Draft:
        """What passed of the summary. With no bottom line, the rest of it answers nothing."""
        return self.summary.passed() if self.summary.has_a_bottom_line else Draft([])

    def with_each(self, change: Callable[[Draft], Draft]) -> "Texts":
        return Texts(change(self.summary), {name: change(own) for name, own in self.own.items()})


def build_answer(
    question: str,
    planned: Planned,
    combined: bool,
    is_follow_up: bool,
    evidence: Evidence,
    texts: Texts,
    decided: Decision | None = None,
) -> Answer:
    summary = texts.answer
    withheld = list({each.text: each for each in texts.sentences if each.failed}.values())
    remarks = [*texts.summary.notes, *filter(None, [texts.summary.error])]
    return Answer(
        question=question,
        is_follow_up=is_follow_up,
        read_as=planned.question if planned.question != question else None,
        plan=planned.plan and planned.plan.model_copy(update={"since": evidence.since}),
        summary=summary.sentences,
        withheld=withheld,
        certainty=summary.certainty,
        outcomes=list(summary.outcomes),
        writer=summary.writer,
        conclusion=summary.conclusion,
        disagrees=summary.disagrees_with(decided),
        decision=decided,
        studies=evidence.studies,
        sections=_sections(texts, evidence, decided, combined),
        references=evidence.references,
        related=evidence.related,
        unread=evidence.unread,
        notes=remarks if texts.own and texts.summary.writer else [],
    )


def only_cited(evidence: Evidence, texts: Texts, query: Query) -> tuple[Evidence, Texts]:
    """Where nothing read the hits, only those that are cited are references."""
    cited = {n for s in texts.sentences for n in (*s.citations, s.passage_in) if n}
    cited |= {passage.reference for s in texts.sentences for passage in s.more_passages}
    kept = [each for each in evidence.references if each.number in cited or not each.usable]
    rest = [as_related(each, query) for each in by_rank(evidence.references) if each not in kept]
    numbers = {each.number: n for n, each in enumerate(kept, 1)}

    def moved(draft: Draft) -> Draft:
        return replace(draft, sentences=[renumbered(each, numbers) for each in draft.sentences])

    pruned = replace(
        evidence, references=numbered(kept), studies=[], related=rest + evidence.related
    )
    return pruned, texts.with_each(moved)


def _sections(
    texts: Texts, evidence: Evidence, decision: Decision | None, combined: bool
) -> list[Section]:
    """Every source keeps its place. `combined` puts the summary first and leaves them bare."""
    if combined and (evidence.usable() or texts.summary.error):
        first = _section(SourceReport(source=COMBINED, status="ok"), texts.summary, decision)
        return [first, *(_drawn_on(r, evidence.usable(r.source)) for r in evidence.reports)]
    # A source with studies that bear is not empty, though the answer may cite none of them.
    is_answered = evidence.studies and texts.summary.claims
    bearing = set(evidence.sources) - set(texts.own) if is_answered else set()
    return [
        _section(
            report, _draft_for(report.source, texts, evidence), decision, report.source in bearing
        )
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
    rows = [each for each in texts.summary.outcomes if numbers.intersection(each.references)]
    conclusion = texts.answer.conclusion
    return replace(texts.summary, sentences=citing, outcomes=rows, conclusion=conclusion)


def _section(
    report: SourceReport, draft: Draft, decision: Decision | None, bears: bool = False
) -> Section:
    is_empty = not (draft.claims or draft.error or bears)
    why = [say("None of these hits was of use to the answer.")] * is_empty
    draft = draft.passed()
    fields = {
        "status": "error" if draft.error else "empty" if is_empty else "ok",
        "error": draft.error,
        "notes": list(dict.fromkeys([*report.notes, *why, *draft.notes])),
        "sentences": draft.sentences,
        "writer": draft.writer,
        "conclusion": draft.conclusion,
        "disagrees": draft.disagrees_with(decision),
    }
    return Section.model_validate({**dict(report), **fields})


def _drawn_on(report: SourceReport, references: Sequence[Reference]) -> Section:
    numbers = "".join(f"[{reference.number}]" for reference in references)
    note = say("Found for the combined answer: {references}", references=numbers)
    notes = dict.fromkeys(report.notes + [note] * bool(numbers))
    return Section.model_validate({**dict(report), "notes": list(notes)})
