"""Write: a model's answer and its outcomes, from the references alone."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

from medmagi.answer.draft import (
    CitedReply,
    Draft,
    Row,
    is_mostly_uncited,
    read_cited,
    read_draft,
    with_real_numbers,
)
from medmagi.answer.effects import are_too_wide
from medmagi.answer.evidence import Evidence
from medmagi.answer.outcomes import Weighing
from medmagi.answer.plan import Planned
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.models import Caller, Failover, Prompt, Reply, estimate_tokens
from medmagi.models.replies import object_schema
from medmagi.panel import tally
from medmagi.results import COMBINED, Answer, Decision, Reference, StudyResult
from medmagi.text.relevance import Coverage

_REPLY_TOKENS, _TOKENS_A_ROW, _TOKENS_OF_A_FORM = 200, 120, 300
_FEWEST_ROWS, _MOST_ROWS = 3, 28
_LONG_CHARS = 1000


@dataclass(frozen=True)
class AnswerWriter:
    models: Failover
    planned: Planned
    evidence: Evidence
    earlier: Answer | None = None
    """The answer to put in another form."""
    summaries: Mapping[int, str] = field(default_factory=dict)

    def fitted(self) -> "AnswerWriter":
        """A paper that was read in many calls may give more quotations than one call holds."""
        caller, writer = self.models.caller, self
        asked = Coverage.asked_by([*self.planned.query.terms, *self.planned.points])
        while not writer._holds_any_one() and (less := writer.evidence.shortened(asked)):
            writer = replace(writer, evidence=less)
        if writer is not self:
            caller.note(say("To fit the writer's context, it saw only a part of what was read."))
        return writer

    def _holds_any_one(self) -> bool:
        prompt = self._prompt(COMBINED, self.evidence.best_first(), None)
        # A first passage is always kept, so an empty one goes before it.
        longest = replace(prompt, passages=("", max(prompt.passages, key=estimate_tokens)))
        return self.models.caller.models.holds(self.models.standing[0], longest)

    async def write(self, source: str, decided: Decision | None = None) -> Draft:
        """A source's section, or for COMBINED the one answer with its outcomes.

        `decided` is a verdict that an earlier draft went against.
        """
        caller = self.models.caller
        references = self.evidence.best_first(None if source == COMBINED else source)
        caller.emit(StageEvent("write", "running", source))
        prompt = self._prompt(source, references, decided)
        try:
            writer, reply = await self._drafted(prompt)
        except CallError as error:
            caller.emit(StageEvent("write", "error", source))
            failure = say("Evidence was found, but the writer failed. {error}", error=error)
            return Draft([], source=source, error=failure, writer=self.models.standing[-1])
        (said, rows), read = reply.value, references[: reply.passages_read]
        if is_mostly_uncited(said):
            with suppress(CallError):
                citing = self._citing(replace(prompt, passages=prompt.passages[: len(read)]))
                said = (await caller.complete(writer, citing, read_cited, slot="write")).value
        caller.emit(StageEvent("write", "ok" if said.sentences else "empty", source))
        left_out = "; ".join(each.title or each.id for each in references[len(read) :])
        note = say("Left out, to fit the writer's context: {references}", references=left_out)
        draft = Draft(
            [with_real_numbers(sentence, read) for sentence in said.sentences],
            None if self.planned.closed is False else said.conclusion,
            source,
            references,
            (note,) if left_out else (),
            writer,
        )
        weighing = Weighing(self.evidence, self.planned.question, read, self._results(read))
        is_weighed = draft.sentences and rows and self._weighs(source)
        return weighing.of(draft, rows[:_MOST_ROWS]) if is_weighed else draft

    async def _drafted(self, prompt: Prompt) -> tuple[str, Reply[tuple[Draft, list[Row]]]]:
        """A small model may go round in circles among the outcomes, and still manage a sentence."""
        complete = partial(self.models.complete, slot="write", insist=True)
        try:
            return await complete(prompt, read_draft)
        except CallError as error:
            if not (prompt.schema and error.failure in ("truncated", "unreadable")):
                raise
            writer, reply = await complete(self._citing(prompt), read_cited)
            self.models.caller.note(say("The certainty was not judged. {error}", error=error))
            return writer, Reply((reply.value, []), reply.text, reply.passages_read)

    def _weighs(self, source: str) -> bool:
        return source == COMBINED and not self.models.caller.settings.quick

    def _results(self, references: Sequence[Reference]) -> dict[int, StudyResult]:
        """By the numbers that the writer knows them by."""
        by_reference = {study.reference: study.results for study in self.evidence.studies}
        results = (r for each in references for r in by_reference.get(each.number, ()))
        return dict(enumerate(results, 1))

    def _prompt(
        self, source: str, references: Sequence[Reference], decided: Decision | None
    ) -> Prompt:
        caller, question = self.models.caller, self.planned.question
        weighs = self._weighs(source)
        results = self._results(references) if weighs else {}
        # The writer counts from 1, whatever numbers its items have in the whole answer.
        passages = tuple(
            self.evidence.shown(each, n, question, self.summaries.get(each.number))
            + _listed({k: r for k, r in results.items() if r.reference == each.number})
            for n, each in enumerate(references, 1)
        )
        task = caller.prompt(
            "write_combined" if source == COMBINED else "write",
            question=self.planned.in_full(),
            conclusion="" if self.planned.closed is False else caller.prompt("write_conclusion"),
        )
        tasks = [task, self._setting()]
        tasks += [caller.prompt("write_verdict", **_verdict(decided))] if decided else []
        plan, points = self.planned.plan, len(self.planned.points)
        length = _REPLY_TOKENS + _TOKENS_OF_A_FORM * bool(plan and plan.form)
        if not weighs:
            return Prompt(caller.prompt("writer"), "\n\n".join(tasks), passages, None, length)
        tasks.append(caller.prompt("outcomes", grade=caller.prompt("grade")))
        most = min(_MOST_ROWS, max(_FEWEST_ROWS, 3 * points, points * (points + 1) // 2))
        rows = {"type": "array", "items": Row.form(), "minItems": 1, "maxItems": most}
        schema = object_schema(outcomes=rows, answer={"type": "string"})
        length += _TOKENS_A_ROW * max(2, points)
        return Prompt(caller.prompt("writer"), "\n\n".join(tasks), passages, schema, length)

    def _setting(self) -> str:
        """What the writer could not know from the sources."""
        prompt, plan = self.models.caller.prompt, self.planned.plan
        no_label = [drug for report in self.evidence.reports for drug in report.not_found]
        facts = [f"Today is {date.today()}."]
        if self.evidence.left_out:
            facts.append(f"{self.evidence.left_out} more sources bear on it, and are not shown.")
        if no_label:
            facts.append(f"No label was found for: {', '.join(no_label)}.")
        if plan and plan.assumed:
            facts.append(f"It was assumed: {'; '.join(plan.assumed)}")
        if earlier := self.earlier:
            level = f" (certainty: {earlier.certainty.level})" if earlier.certainty else ""
            facts.append(f"They were told{level}: {' '.join(s.text for s in earlier.summary)}")
        form = (
            [prompt("write_form", form=quoted("question", plan.form))] if plan and plan.form else []
        )
        return "\n\n".join([quoted("question", "\n".join(facts)), *form])

    def _citing(self, prompt: Prompt) -> Prompt:
        """A small model seldom cites in prose. This simpler task has a form that must."""
        question = quoted("question", self.planned.question)
        schema = CitedReply.json_schema(source=range(1, len(prompt.passages) + 1))
        task = self.models.caller.prompt("write_cited", question=question)
        return replace(prompt, task=task, schema=schema, reply_tokens=_REPLY_TOKENS)


def _listed(results: Mapping[int, StudyResult]) -> str:
    lines = (
        f"Result {n}: {', '.join(filter(None, [each.outcome, each.time]))}"
        + " (wide interval)" * are_too_wide([each])
        for n, each in results.items()
    )
    return "\n" + quoted("source", "\n".join(lines)) if results else ""


def _verdict(decided: Decision) -> dict[str, str]:
    said = (f"{b.answer}: {b.reason}" for b in tally.last_words(decided.rounds))
    verdict = decided.answer if decided.answer in ("yes", "no") else "maybe"
    return {"verdict": verdict, "opinions": quoted("opinion", "\n".join(said))}


async def summarise(caller: Caller, model: str | None, texts: Mapping[int, str]) -> dict[int, str]:
    """Long items in short, by number, for the writer. Checks go back to the source's own text."""
    long = {number: text for number, text in texts.items() if len(text) > _LONG_CHARS}
    if model is None or not long:
        return {}
    caller.emit(StageEvent("summarise", "running"))
    short = await asyncio.gather(*(_summary(caller, model, text) for text in long.values()))
    caller.emit(StageEvent("summarise", "ok" if any(short) else "error"))
    return {number: text for number, text in zip(long, short, strict=True) if text}


async def _summary(caller: Caller, model: str, text: str) -> str | None:
    task = text
    if not caller.models.model(model, must_chat=False).only_summarises:
        task = caller.prompt("summarise", source=quoted("source", task))
    try:
        return (await caller.complete(model, Prompt("", task), str, slot="summarise")).value
    except CallError as error:
        caller.note(
            say("An item was not summarised, so the writer read all of it. {error}", error=error)
        )
        return None
