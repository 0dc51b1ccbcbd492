"""The jobs that can draw on evidence: ask, search and vote."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, replace

from medmagi.answer import compose
from medmagi.answer.compose import Composer, Texts
from medmagi.answer.evidence import (
    Evidence,
    candidates_per_source,
    chosen,
    only_cited,
    only_verified,
    read_hits,
)
from medmagi.answer.plan import Planned, plan, plan_again
from medmagi.answer.read import Reader
from medmagi.answer.roles import Roles, Seats, expected_calls, in_words
from medmagi.answer.search import Hits, Searcher
from medmagi.answer.summarise import summarise
from medmagi.answer.verdict import verdict
from medmagi.answer.weigh import weigh
from medmagi.answer.write import Draft, Writer
from medmagi.checking.checker import Checker, with_doses_marked
from medmagi.core.language import say
from medmagi.core.limits import checked_text
from medmagi.events import StageEvent
from medmagi.evidence import prompting
from medmagi.job import Job
from medmagi.panel import MotionBrief, Rules, deliberate, seat_panel
from medmagi.panel.seating import MAGI
from medmagi.results import Answer, Certainty, Decision, Document, Search
from medmagi.text.citations import renumbered
from medmagi.text.personal import without_identifiers


async def ask(job: Job, question: str, earlier: Answer | None = None) -> Answer:
    """`earlier` is the answer that this question follows up."""
    question = checked_text(question, say("question"))
    follows = earlier.run_id if earlier else None
    return await job.run("ask", question, lambda: _answer(job, question, earlier), follows=follows)


async def search(job: Job, query: str) -> Search:
    query = checked_text(query, say("query"))

    async def work() -> Search:
        found = await look_up(job, query)
        documents = [Document.model_validate(dict(each)) for each in found.references]
        return Search(
            query=query, documents=documents, related=found.related, sources=found.reports
        )

    return await job.run("search", query, work)


async def vote(job: Job, topic: str, yes: str, no: str, *, with_evidence: bool) -> Decision:
    topic = checked_text(topic, say("topic"))
    yes, no = (checked_text(text, say("criterion"), required=False) for text in (yes, no))

    async def work() -> Decision:
        members = seat_panel(job.caller, MAGI)
        rules = Rules.of(job.settings, members, default_rounds=1)
        if not with_evidence:
            return await deliberate(job.caller, MotionBrief(topic, yes, no), members, rules)
        found = await look_up(job, topic)
        references = found.references
        if not (usable := [each for each in references if each.usable]):
            job.note(say("No usable evidence came back, so the seats voted without any."))
        brief = MotionBrief(without_identifiers(topic), yes, no, prompting.for_panel(usable))
        decision = await deliberate(job.caller, brief, members, rules)
        decision = with_doses_marked(decision, references, f"{topic}\n{yes}\n{no}")
        return decision.model_copy(update={"references": references, "sources": found.reports})

    return await job.run("vote", topic, work, yes=yes, no=no, with_evidence=with_evidence)


async def look_up(job: Job, text: str) -> Hits:
    """Plan and search, for a job that does its own reading."""
    planner = Roles.of(job.caller).planner
    searcher = await Searcher.open(job)
    return await searcher.search((await plan(planner, text)).query, job.settings.limit)


async def _answer(job: Job, question: str, earlier: Answer | None) -> Answer:
    steps = await _Steps.of(job)
    planned = await steps.plan(question, earlier)
    if not steps.roles.writer.models:
        return _result(job, question, planned, *await steps.find_passages(planned))
    evidence = await steps.search_and_read(planned)
    seats = steps.seats
    checker = Checker(job.caller, seats.checking, seats.rules, planned.question, is_an_answer=True)
    decision = asyncio.ensure_future(steps.vote(planned, evidence))
    certainty, (texts, evidence) = await asyncio.gather(
        steps.weigh(planned, evidence), steps.write_and_check(planned, evidence, checker, decision)
    )
    decided = await decision
    if checker.unreliable.intersection(steps.roles.reader.standing[:1]):
        job.note(say("The reader misjudged a control, so its notes and certainty are left out."))
        certainty, evidence = None, only_verified(evidence)
    said = texts.summary.sentences
    is_unjudged = checker.unreliable and not any(sentence.is_judged for sentence in said)
    # A conclusion sums up the first wording. Beside a verdict it only flags a contrary text.
    if not decided and (is_unjudged or any(first.revised_from for first in said[:1])):
        texts = texts.without_conclusions()
    return _result(job, question, planned, texts, evidence, certainty, decided)


def _result(
    job: Job,
    question: str,
    planned: Planned,
    texts: Texts,
    evidence: Evidence,
    certainty: Certainty | None = None,
    decided: Decision | None = None,
) -> Answer:
    summary = texts.answer
    remarks = [*texts.summary.notes, *filter(None, [texts.summary.error])]
    return Answer(
        question=question,
        read_as=planned.question if planned.question != question else None,
        plan=planned.plan,
        summary=summary.sentences,
        withheld=texts.withheld,
        certainty=certainty if summary.sentences or (decided and not texts.withheld) else None,
        writer=summary.writer,
        conclusion=summary.conclusion,
        disagrees=compose.disagrees(summary, decided),
        decision=decided,
        studies=evidence.studies,
        sections=compose.sections(texts, evidence, decided, combined=job.settings.combined),
        references=evidence.references,
        related=evidence.related,
        unread=evidence.unread,
        notes=remarks if texts.own and texts.summary.writer else [],
    )


@dataclass(frozen=True)
class _Steps:
    """Hands each step what it needs, and leaves out those that the settings or models rule out."""

    job: Job
    roles: Roles
    seats: Seats
    searcher: Searcher

    @classmethod
    async def of(cls, job: Job) -> "_Steps":
        roles, seats = Roles.of(job.caller), Seats.of(job.caller)
        searcher = await Searcher.open(job)
        if calls := expected_calls(job.settings, roles, seats):
            job.emit(StageEvent("estimate", "ok", detail=in_words(calls)))
        if not roles.writer.models:
            job.note(say("A written answer takes a model. Run medmagi init to set one up."))
        elif not seats.voting and not job.settings.quick:
            job.note(say("No panel sat: that takes two or more models or seats."))
        return cls(job, roles, seats, searcher)

    @property
    def _reads(self) -> bool:
        return bool(self.roles.reader.models) and not self.job.settings.quick

    async def plan(self, question: str, earlier: Answer | None) -> Planned:
        planned = await plan(self.roles.planner, question, earlier)
        if earlier and planned.question != question:
            self.job.note(say("Read as a follow-up: {question}", question=planned.question))
        elif earlier and not planned.plan:
            self.job.note(say("With no model to plan, this was read without the earlier question."))
        return planned

    async def find_passages(self, planned: Planned) -> tuple[Texts, Evidence]:
        from medmagi.answer.closeness import Closeness

        query, settings = planned.query, self.job.settings
        closeness = await Closeness.to(query, self.job)
        searcher = replace(self.searcher, reorder=closeness.ordered if closeness.embedder else None)
        evidence = chosen(await searcher.search(query, settings.limit), {}, query, settings)
        return _pruned(await compose.closest_passages(closeness, evidence), evidence, planned)

    async def search_and_read(self, planned: Planned) -> Evidence:
        query, settings = planned.query, self.job.settings
        limit = settings.limit
        if not self._reads:
            hits = await self.searcher.search(query, limit)
            return chosen(hits, {}, query, settings, is_quick=True)
        reader = Reader(self.roles.reader, planned.question)
        most = candidates_per_source(limit, len(self.searcher.sources))
        hits = await self.searcher.search(query, most)
        readings = await read_hits(reader, hits, {})
        evidence = chosen(hits, readings, query, settings)
        is_reader_down = evidence.unread and not any(readings.values())
        if evidence.usable() or is_reader_down or all(report.error for report in hits.reports):
            return evidence
        if again := await plan_again(self.roles.planner, planned):
            hits = hits.joined(await self.searcher.search(again, most))
            readings = await read_hits(reader, hits, readings)
        return chosen(hits, readings, query, settings)

    async def vote(self, planned: Planned, evidence: Evidence) -> Decision | None:
        if not (self.seats.voting and evidence.usable()):
            return None
        return await verdict(
            self.job.caller, self.seats.voting, self.seats.rules, planned, evidence
        )

    async def weigh(self, planned: Planned, evidence: Evidence) -> Certainty | None:
        if not (self._reads and evidence.usable()):
            return None
        return await weigh(self.roles.reader, planned.question, evidence.usable(), evidence.studies)

    async def write_and_check(
        self,
        planned: Planned,
        evidence: Evidence,
        checker: Checker,
        decision: Awaitable[Decision | None],
    ) -> tuple[Texts, Evidence]:
        job, roles = self.job, self.roles
        if not evidence.usable():
            return Texts(Draft([])), evidence
        summaries = await summarise(job.caller, roles.summarizer, evidence.usable())
        writer = Writer(roles.writer, planned, evidence.studies, summaries)
        per_source = not (job.settings.combined or job.settings.quick)
        texts = await Composer(writer, checker, evidence, per_source).texts(decision)
        return _pruned(texts, evidence, planned) if job.settings.quick else (texts, evidence)


def _pruned(texts: Texts, evidence: Evidence, planned: Planned) -> tuple[Texts, Evidence]:
    """Where nothing read the hits, only those that are cited are references."""
    cited = {n for s in texts.sentences for n in (*s.citations, s.passage_in) if n}
    cited |= {passage.reference for s in texts.sentences for passage in s.more_passages}
    evidence, numbers = only_cited(evidence, cited, planned.query)

    def moved(draft: Draft) -> Draft:
        return replace(draft, sentences=[renumbered(each, numbers) for each in draft.sentences])

    own = {source: moved(draft) for source, draft in texts.own.items()}
    return Texts(moved(texts.summary), own), evidence
