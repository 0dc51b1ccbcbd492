"""The jobs that can draw on evidence: ask, search and vote."""

import asyncio

from medmagi.answer import passages
from medmagi.answer.checking.checker import Checker
from medmagi.answer.followup import self_contained
from medmagi.answer.gather import Evidence, gather
from medmagi.answer.roles import Roles
from medmagi.answer.sections import SectionMaker
from medmagi.answer.summarise import summarise
from medmagi.answer.verdict import VerdictBrief, is_closed
from medmagi.evidence.terms import query_from
from medmagi.job import Job
from medmagi.language import say
from medmagi.limits import checked_text
from medmagi.models.naming import split_spec
from medmagi.panel import Member, MotionBrief, Question, Rules, deliberate, seat_panel
from medmagi.panel.seating import CLINICAL, MAGI
from medmagi.results import Answer, Decision, Document, Search, Section

# The blind vote, and one round of debate if it splits.
ASK_ROUNDS = 2


async def ask(job: Job, question: str, earlier: Answer | None = None) -> Answer:
    """`earlier` is the answer that this question follows up."""
    question = checked_text(question, "question")
    return await job.run("ask", question, lambda: _answer(job, question, earlier))


async def search(job: Job, query: str) -> Search:
    query = checked_text(query, "query")

    async def work() -> Search:
        found = await gather(job, query, relevant_only=False)
        documents = [Document.model_validate(dict(each)) for each in found.references]
        return Search(
            query=query, documents=documents, related=found.related, sources=found.reports
        )

    return await job.run("search", query, work)


async def vote(job: Job, topic: str, yes: str, no: str, *, with_evidence: bool) -> Decision:
    topic = checked_text(topic, "topic")
    yes, no = (checked_text(text, "criterion", required=False) for text in (yes, no))

    async def work() -> Decision:
        members = seat_panel(job, MAGI)
        rules = Rules.of(job.settings, members, default_rounds=1)
        if not with_evidence:
            return await deliberate(job, MotionBrief(topic, yes, no), members, rules)
        found = await gather(job, topic)
        if not found.usable():
            job.note(say("No usable evidence came back, so the seats voted without any."))
        brief = MotionBrief(topic, yes, no, passages.for_panel(found.usable()))
        decision = await deliberate(job, brief, members, rules)
        return decision.model_copy(
            update={"references": found.references, "sources": found.reports}
        )

    return await job.run("vote", topic, work)


async def _answer(job: Job, question: str, earlier: Answer | None) -> Answer:
    roles, members = Roles.of(job), _panel(job)
    rules = Rules.of(job.settings, members, default_rounds=ASK_ROUNDS) if members else Rules()
    if roles.writer and (not roles.refiner or query_from(question).verbatim):
        job.models.warm_up()
    read_as = await self_contained(job, question, earlier, roles.refiner) if earlier else question
    evidence = await gather(job, read_as)
    summaries = asyncio.create_task(summarise(job, roles.summarizer, evidence.usable()))
    seats = members or _lone_seat(job, roles.writer)
    checker = Checker(job, seats, roles.writer, quotations=roles.writer is None)
    maker = SectionMaker(job, evidence, checker, summaries, is_closed(read_as))
    decision, sections = await asyncio.gather(
        _verdict(job, evidence, members, rules), maker.sections()
    )
    await summaries
    return Answer(
        question=question,
        read_as=read_as if read_as != question else None,
        decision=decision,
        sections=[_compared(section, decision) for section in sections],
        references=evidence.references,
        related=evidence.related,
    )


def _panel(job: Job) -> list[Member]:
    """One model alone is no panel, unless the user gave it seats."""
    settings = job.settings
    if len(settings.models) > 1 or len(settings.seats or settings.personas) > 1:
        return seat_panel(job, CLINICAL)
    job.note(say("No panel sat: that takes two or more models or seats."))
    return []


def _lone_seat(job: Job, writer: str | None) -> list[Member]:
    """With no panel, the one model there is still checks, if only its own text."""
    if job.settings.models or job.settings.seats:
        return seat_panel(job)
    return [Member(split_spec(writer)[1], writer)] if writer else []


async def _verdict(
    job: Job, evidence: Evidence, members: list[Member], rules: Rules
) -> Decision | None:
    if not members or not evidence.usable():
        return None
    if not is_closed(evidence.query.text):
        job.note(say("This is not a yes/no question, so the panel gave no verdict."))
        return None
    brief = VerdictBrief(Question(evidence.query.text, "yes_no_maybe"), evidence.usable())
    return await deliberate(job, brief, members, rules)


def _compared(section: Section, decision: Decision | None) -> Section:
    if decision and decision.answer and section.conclusion in ("yes", "no"):
        return section.model_copy(update={"disagrees": section.conclusion != decision.answer})
    return section
