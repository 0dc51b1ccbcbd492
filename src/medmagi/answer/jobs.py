"""The jobs that draw on evidence: ask, search and vote. `_answer` is the whole of ask, in order."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from medmagi.answer.check import check
from medmagi.answer.plan import Planned, plan, plan_again
from medmagi.answer.read import Reader, candidates_per_source, not_believed
from medmagi.answer.references import Evidence, chosen, only_verified
from medmagi.answer.result import Texts, build_answer, only_cited
from medmagi.answer.roles import Roles, Seats, expected_calls, in_words
from medmagi.answer.search import Searcher, SearchResults
from medmagi.answer.weigh import verdict, weigh
from medmagi.answer.write import AnswerWriter, Draft, summarise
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
    return await job.run("ask", question, lambda: _answer(job, question, earlier), follows=follows)


async def _answer(job: Job, question: str, earlier: Answer | None) -> Answer:
    caller, settings = job.caller, job.settings
    roles, seats, searcher = Roles.of(caller), Seats.of(caller), await Searcher.open(job)
    _announce(job, roles, seats)

    planned = await plan(roles.planner, question, earlier)
    answer = partial(build_answer, question, planned, combined=settings.combined)
    if not roles.writer.models:
        from medmagi.answer.closest import closest_passages  # it loads numpy

        return answer(*await closest_passages(job, searcher, planned.query))

    reader = Reader(roles.reader, planned.question)
    evidence = await _search_and_read(job, roles, searcher, reader, planned)
    if not evidence.usable():
        return answer(evidence, Texts(Draft([])))

    checker = Checker(caller, seats.checking, seats.rules, planned.question, is_an_answer=True)
    decision = asyncio.ensure_future(verdict(caller, seats, planned, evidence))
    writing = _write_and_check(roles, checker, planned, evidence, decision)
    if settings.quick:
        return answer(*only_cited(evidence, await writing, planned.query))
    if reader.unreliable:
        certainty, (texts, decided) = None, await asyncio.gather(writing, decision)
    else:
        weighing = weigh(roles.reader, planned.question, evidence.usable(), evidence.studies)
        certainty, texts, decided = await asyncio.gather(weighing, writing, decision)

    if reader.unreliable or checker.unreliable.intersection(roles.reader.standing[:1]):
        job.note(not_believed())
        certainty, evidence = None, only_verified(evidence)
    said = texts.summary.sentences
    is_unjudged = checker.unreliable and not any(sentence.is_judged for sentence in said)
    is_unjudged = is_unjudged or texts.summary.writer in reader.unreliable
    # A conclusion sums up the first wording. Beside a verdict it only flags a contrary text.
    if not decided and (is_unjudged or any(first.revised_from for first in said[:1])):
        texts = texts.with_each(lambda draft: replace(draft, conclusion=None))
    return answer(evidence, texts, certainty, decided)


def _announce(job: Job, roles: Roles, seats: Seats) -> None:
    if calls := expected_calls(job.settings, roles, seats):
        job.emit(StageEvent("estimate", "ok", detail=in_words(calls)))
    if not roles.writer.models:
        job.note(say("A written answer takes a model. Run medmagi init to set one up."))
    elif not seats.voting and not job.settings.quick:
        job.note(say("No panel sat: that takes two or more models or seats."))


async def _search_and_read(
    job: Job, roles: Roles, searcher: Searcher, reader: Reader, planned: Planned
) -> Evidence:
    """With one more search if nothing bears."""
    query, settings = planned.query, job.settings
    if settings.quick:
        return chosen(await searcher.search(query, settings.limit), query, settings, is_quick=True)
    most = candidates_per_source(settings.limit, len(searcher.sources))
    found = await reader.read_hits(await searcher.search(query, most), query)
    evidence = chosen(found, query, settings)
    is_reader_down = evidence.unread and not any(hit.study for hit in found.hits)
    if evidence.usable() or is_reader_down or all(report.error for report in found.reports):
        return evidence
    if again := await plan_again(roles.planner, planned):
        found = await reader.read_hits(found.joined(await searcher.search(again, most)), again)
    return chosen(found, query, settings)


async def _write_and_check(
    roles: Roles,
    checker: Checker,
    planned: Planned,
    evidence: Evidence,
    decision: Awaitable[Decision | None],
) -> Texts:
    """The summary and the sections side by side, and beside the vote."""
    settings, references = checker.caller.settings, evidence.usable()
    summaries = await summarise(checker.caller, roles.summarizer, references)
    writer = AnswerWriter(roles.writer, planned, evidence.studies, summaries)
    best_first = prompting.ranked(references, evidence.studies)

    async def summary() -> Draft:
        [draft] = await check(checker, [await writer.write(COMBINED, best_first)])
        if not draft.disagrees_with(decided := await decision):
            return draft
        [again] = await check(checker, [await writer.write(COMBINED, best_first, decided)])
        return again if again.sentences else draft

    async def sections() -> dict[str, Draft]:
        if settings.combined or settings.quick or len(evidence.sources) < 2:
            return {}
        drafts = await asyncio.gather(
            *(writer.write(s, evidence.usable(s)) for s in evidence.sources)
        )
        return {draft.source: draft for draft in await check(checker, drafts)}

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
        if not (usable := [each for each in references if each.usable]):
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
