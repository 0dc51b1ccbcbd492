"""The jobs that draw on evidence: ask, search and vote. `answer_to` is all of ask, in order."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from medmagi.answer.check import check
from medmagi.answer.draft import Draft
from medmagi.answer.evidence import Evidence, as_unread, only_verified
from medmagi.answer.gather import Gatherer, has_a_key_term
from medmagi.answer.plan import plan
from medmagi.answer.read import Reader
from medmagi.answer.result import Texts, build_answer, only_cited
from medmagi.answer.roles import Roles, Seats, expected_calls, has_sections, in_words
from medmagi.answer.search import Searcher, SearchResults
from medmagi.answer.weigh import verdict
from medmagi.answer.write import AnswerWriter, summarise
from medmagi.checking.checker import Checker, with_doses_marked
from medmagi.core.language import say
from medmagi.core.limits import checked_text
from medmagi.events import StageEvent
from medmagi.evidence import prompting
from medmagi.job import Job
from medmagi.panel import MotionBrief, Rules, deliberate, seat_panel
from medmagi.panel.seating import MAGI
from medmagi.results import COMBINED, Answer, Decision, Document, Search
from medmagi.text.personal import without_identifiers


async def ask(job: Job, question: str, earlier: Answer | None = None) -> Answer:
    """`earlier` is the answer that this question follows up."""
    question = checked_text(question, say("question"))
    follows = earlier.run_id if earlier else None

    async def work() -> Answer:
        _announce(job, Roles.of(job.caller), Seats.of(job.caller))
        return await answer_to(job, question, earlier)

    return await job.run("ask", question, work, follows=follows)


async def answer_to(job: Job, question: str, earlier: Answer | None = None) -> Answer:
    caller, settings = job.caller, job.settings
    roles, seats, searcher = Roles.of(caller), Seats.of(caller), await Searcher.open(job)
    planned = await plan(roles.planner, question, earlier, in_parts=bool(roles.writer.models))
    answer = partial(build_answer, question, planned, settings.combined, earlier is not None)
    if not roles.writer.models:
        from medmagi.answer.closest import closest_passages  # it loads numpy

        return answer(*await closest_passages(job, searcher, planned.query))

    reader = Reader(roles.reader, planned)
    if reused := earlier if planned.plan and planned.plan.reuses else None:
        evidence = Evidence.behind(reused)
        job.note(say("Nothing was searched again. This rests on the earlier answer's evidence."))
    else:
        evidence = await Gatherer(searcher, roles.planner, reader, planned).evidence()
    if reader.unreliable:
        job.note(_not_believed())
        evidence = only_verified(evidence)
    if not evidence.usable():
        return answer(evidence, Texts(Draft([])))

    writer = AnswerWriter(roles.writer, planned, evidence, reused).fitted()
    seen = writer.evidence

    async def voted() -> Decision | None:
        return reused.decision if reused else await verdict(caller, seats, planned, seen)

    decision = asyncio.ensure_future(voted())
    shown = {r.number: seen.text_of(r, planned.question) for r in seen.usable()}
    writer = replace(writer, summaries=await summarise(caller, roles.summarizer, shown))
    asked = planned.question + f" ({planned.since}–)" * bool(planned.since)
    checker = Checker(caller, seats.checking, seats.rules, asked, True, noted=seen.noted)
    texts, decided = await asyncio.gather(_write_and_check(writer, checker, decision), decision)
    if settings.quick:
        return answer(*only_cited(evidence, texts, planned.query))

    unreliable = reader.unreliable | checker.unreliable
    if unreliable.intersection([*roles.reader.standing[:1], texts.summary.writer]):
        job.note(_not_believed())
        # A model that is found out only now may have been alone in taking these for evidence.
        if not (reused or any(has_a_key_term(each, planned.query) for each in evidence.usable())):
            return answer(as_unread(evidence), Texts(Draft([])))
        evidence = only_verified(evidence)
        texts = texts.with_each(lambda draft: replace(draft, certainty=None, outcomes=()))
    said = texts.summary.sentences
    is_unjudged = checker.unreliable and not any(sentence.is_judged for sentence in said)
    is_unjudged = is_unjudged or texts.summary.writer in reader.unreliable
    # A conclusion sums up the first wording. Beside a verdict it only flags a contrary text.
    if not decided and (is_unjudged or any(first.revised_from for first in said[:1])):
        texts = texts.with_each(lambda draft: replace(draft, conclusion=None))
    return answer(evidence, texts, decided)


def _not_believed() -> str:
    return say("The reader misjudged a control, so its notes and certainty are left out.")


def _announce(job: Job, roles: Roles, seats: Seats) -> None:
    writes = bool(roles.writer.models)
    steps = {"refine": bool(roles.planner.models), "search": True}
    steps |= {"read": writes and not job.settings.quick, "write": writes, "check": writes}
    job.steps.expect(*(name for name, is_due in steps.items() if is_due))
    if calls := expected_calls(job.settings, roles, seats):
        job.emit(StageEvent("estimate", "ok", detail=in_words(calls)))
    if not writes:
        job.note(say("A written answer takes a model. Run medmagi init to set one up."))
    elif not seats.voting and not job.settings.quick:
        job.note(say("No panel sat: that takes two or more models or seats."))


async def _write_and_check(
    writer: AnswerWriter, checker: Checker, decision: Awaitable[Decision | None]
) -> Texts:
    """The summary and any sections side by side, and beside the vote."""
    evidence = writer.evidence

    async def summary() -> Draft:
        [draft] = await check(checker, evidence, [await writer.write(COMBINED)])
        if not draft.disagrees_with(decided := await decision):
            return draft
        [again] = await check(checker, evidence, [await writer.write(COMBINED, decided)])
        return again if again.sentences else draft

    async def sections() -> dict[str, Draft]:
        if not has_sections(checker.caller.settings, len(evidence.sources)):
            return {}
        drafts = await asyncio.gather(*map(writer.write, evidence.sources))
        return {draft.source: draft for draft in await check(checker, evidence, drafts)}

    return Texts(*await asyncio.gather(summary(), sections()))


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
        if not (usable := [each for each in references if each.usable]) and not job.stop.pressed:
            job.note(say("No usable evidence came back, so the seats voted without any."))
        brief = MotionBrief(without_identifiers(topic), yes, no, prompting.for_panel(usable))
        decision = await deliberate(job.caller, brief, members, rules)
        decision = with_doses_marked(decision, references, f"{topic}\n{yes}\n{no}")
        return decision.model_copy(update={"references": references, "sources": found.reports})

    return await job.run("vote", topic, work, yes=yes, no=no, with_evidence=with_evidence)


async def look_up(job: Job, text: str) -> SearchResults:
    """Plan and search, for a job that does its own reading."""
    planner = Roles.of(job.caller).planner
    searcher = await Searcher.open(job)
    return await searcher.search((await plan(planner, text)).query, job.settings.limit)
