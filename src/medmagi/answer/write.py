"""Write: a model's answer and its outcomes, from the references that it is given and nothing else."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import dropwhile
from typing import Annotated

from pydantic import Field

from medmagi.answer.effects import are_too_wide
from medmagi.answer.outcomes import Row, as_one_sentence, bound_on, outcome_of
from medmagi.answer.plan import Planned
from medmagi.answer.references import Evidence
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.models import Caller, Failover, Prompt, json_object
from medmagi.models.replies import Citations, Listed, ReplyForm, Text, Unreadable, asked_for, object_schema
from medmagi.panel import Question, tally
from medmagi.panel.answer_parser import read_value
from medmagi.results import COMBINED, Answer, Certainty, Decision, Outcome, Reference, Sentence, StudyResult
from medmagi.text.citations import cited_sentences

_REPLY_TOKENS, _TOKENS_A_ROW, _TOKENS_OF_A_FORM = 200, 120, 300
_FEWEST_ROWS, _MOST_ROWS = 3, 28
_YES_OR_NO = Question("", "yes_no_maybe")
_CONCLUSION = re.compile(
    r"[*_]{0,2}(?:(?:final |short )?answer|答え|回答|結論)"
    r"[*_]{0,2}[:：][*_ ]{0,4}(?P<said>.{1,400})",
    re.I,
)
_LONGEST_BARE_VERDICT = 14
_OPENS_WITH_VERDICT = re.compile(r"\W{0,3}(?:yes|no|はい|いいえ)\W{0,2}[,.、。!:;—]", re.I)

_PREAMBLE = re.compile(
    r"(?:yes|no|はい|いいえ)[.。!]|(?:based on [a-z ]{1,40}, )?here(?: is|'s) [a-z ]{0,30}"
    r"(?:answer|summary):|(?:資料に基づき、?)?以下(?:のとおり|の通り|に)回答します[。:：]",
    re.I,
)

_LONG_CHARS = 1000


@dataclass(frozen=True)
class Draft:
    sentences: list[Sentence]
    """Empty when the writer found nothing that bears on the question."""
    conclusion: str | None = None
    source: str = COMBINED
    references: Sequence[Reference] = ()
    """Those that its writer was given."""
    notes: tuple[str, ...] = ()
    writer: str | None = None
    error: str | None = None
    certainty: Certainty | None = None
    outcomes: Sequence[Outcome] = ()
    bounds: Mapping[str, str] = field(default_factory=dict)
    """By a sentence's text, how sure it may be."""

    @property
    def claims(self) -> list[Sentence]:
        return [*self.sentences, *(each.finding for each in self.outcomes)]

    @property
    def has_a_bottom_line(self) -> bool:
        return bool(self.writer and self.sentences) and not self.sentences[0].failed

    def passed(self) -> "Draft":
        """Without what failed. A conclusion falls with the bottom line that it sums up."""
        conclusion = self.conclusion if self.has_a_bottom_line else None
        sentences = [each for each in self.sentences if not each.failed]
        outcomes = [each for each in self.outcomes if not each.finding.failed]
        return replace(self, sentences=sentences, conclusion=conclusion, outcomes=outcomes)

    def disagrees_with(self, decision: Decision | None) -> bool:
        verdict = decision and decision.answer
        return bool(verdict) and self.conclusion not in (None, "maybe", verdict)


class _CitedSentence(ReplyForm):
    source: Citations = Field([])
    text: Text


class _CitedReply(ReplyForm):
    sentences: Annotated[Listed[_CitedSentence], asked_for(fewest=1, most=3)]


class _Weighed(ReplyForm):
    """The outcomes come first, so that the answer follows from their certainty."""

    outcomes: Listed[Row] = Field([])
    answer: Text


@dataclass(frozen=True)
class AnswerWriter:
    models: Failover
    planned: Planned
    evidence: Evidence
    summaries: Mapping[int, str]
    earlier: Answer | None = None
    """The answer to put in another form."""

    async def write(self, source: str, decided: Decision | None = None) -> Draft:
        """A source's section, or for COMBINED the one answer with its outcomes.

        `decided` is a verdict that an earlier draft went against.
        """
        caller = self.models.caller
        references = self.evidence.best_first(None if source == COMBINED else source)
        caller.emit(StageEvent("write", "running", source))
        prompt = self._prompt(source, references, decided)
        try:
            writer, reply = await self.models.complete(prompt, _read, slot="write", insist=True)
        except CallError as error:
            caller.emit(StageEvent("write", "error", source))
            failure = say("Evidence was found, but the writer failed. {error}", error=error)
            return Draft([], source=source, error=failure, writer=self.models.standing[-1])
        (said, rows), read = reply.value, references[: reply.passages_read]
        if _is_mostly_uncited(said):
            with suppress(CallError):
                citing = self._citing(replace(prompt, passages=prompt.passages[: len(read)]))
                said = (await caller.complete(writer, citing, _read_cited, slot="write")).value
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
        return self._weighed(draft, rows, read) if draft.sentences and rows else draft

    def _weighed(self, draft: Draft, rows: Sequence[Row], read: Sequence[Reference]) -> Draft:
        """The first row is the one that the bottom line rests on."""
        results, outcomes, bounds = self._results(read), [], {}
        for place, row in enumerate(rows[:_MOST_ROWS]):
            certainty, outcome = row.certainty_in(read, self.planned.question), None
            if finding := as_one_sentence(row.finding):
                finding = with_real_numbers(finding, read)
                outcome = outcome_of(row, finding, certainty, results, self.evidence)
            bounded = [outcome.finding] if outcome else []
            outcomes += [outcome] if outcome else []
            if place == 0:
                is_open = outcome.shows == "uncertain" if outcome else row.certainty == "very low"
                conclusion = "maybe" if is_open and draft.conclusion else draft.conclusion
                draft = replace(draft, certainty=certainty, conclusion=conclusion)
                bounded.append(draft.sentences[0])
            if bound := bound_on(certainty, outcome):
                bounds |= {each.text: bound for each in bounded}
        return replace(draft, outcomes=outcomes, bounds=bounds)

    def _results(self, references: Sequence[Reference]) -> dict[int, StudyResult]:
        """By the numbers that the writer knows them by."""
        by_reference = {study.reference: study.results for study in self.evidence.studies}
        results = (r for each in references for r in by_reference.get(each.number, ()))
        return dict(enumerate(results, 1))

    def _prompt(
        self, source: str, references: Sequence[Reference], decided: Decision | None
    ) -> Prompt:
        caller, question = self.models.caller, self.planned.question
        weighs = source == COMBINED and not caller.settings.quick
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
        most = min(_MOST_ROWS, max(_FEWEST_ROWS, points * (points + 1) // 2))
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
        form = [prompt("write_form", form=quoted("question", plan.form))] if plan and plan.form else []
        return "\n\n".join([quoted("question", "\n".join(facts)), *form])

    def _citing(self, prompt: Prompt) -> Prompt:
        """A small model seldom cites in prose. This simpler task has a form that must."""
        question = quoted("question", self.planned.question)
        schema = _CitedReply.json_schema(source=range(1, len(prompt.passages) + 1))
        task = self.models.caller.prompt("write_cited", question=question)
        return replace(prompt, task=task, schema=schema, reply_tokens=_REPLY_TOKENS)


def _listed(results: Mapping[int, StudyResult]) -> str:
    lines = (
        f"Result {n}: {', '.join(filter(None, [each.outcome, each.time]))}"
        + " (wide interval)" * are_too_wide([each])
        for n, each in results.items()
    )
    return "\n" + quoted("source", "\n".join(lines)) if results else ""


def _is_mostly_uncited(draft: Draft) -> bool:
    """A rewrite can mend a sentence or two, but not a writer that does not cite."""
    findings = [each for each in draft.sentences if each.kind != "limit"]
    return 2 * sum(not each.citations for each in findings) > len(findings)


def _read_cited(reply: str) -> Draft:
    sentences = {
        sentence.text: sentence.model_copy(update={"citations": each.source})
        for each in _CitedReply.found_in(reply, "sentences").sentences
        for sentence in cited_sentences(each.text)
    }
    if not sentences:
        raise Unreadable
    return Draft(list(sentences.values()))


def _verdict(decided: Decision) -> dict[str, str]:
    said = (f"{b.answer}: {b.reason}" for b in tally.last_words(decided.rounds))
    verdict = decided.answer if decided.answer in ("yes", "no") else "maybe"
    return {"verdict": verdict, "opinions": quoted("opinion", "\n".join(said))}


def _read(reply: str) -> tuple[Draft, list[Row]]:
    """A reply in plain prose is an answer too, with no outcomes."""
    if json_object(reply, "outcomes", "answer") is None:
        return _read_prose(reply), []
    said = _Weighed.found_in(reply, "answer")
    return _read_prose(said.answer), said.outcomes


def _read_prose(reply: str) -> Draft:
    # "No evidence shows that it works [1]" is a finding, not the signal.
    if re.search(r"NO_EVIDENCE|^\W*NO EVIDENCE\W*$", reply) and not re.search(r"\[\d", reply):
        return Draft([])
    prose, conclusion = _without_conclusion(reply)
    if opening := _OPENS_WITH_VERDICT.match(prose):
        # What the reader sees first counts for more than a last line that they never see.
        conclusion = read_value(opening[0], _YES_OR_NO)
    if not (sentences := cited_sentences(prose)):
        raise Unreadable
    return Draft(_without_preamble(sentences), conclusion)


def _without_preamble(sentences: list[Sentence]) -> list[Sentence]:
    """ "Here is the answer:" claims nothing, and a bare "Yes." is kept as the conclusion."""
    kept = dropwhile(lambda each: not each.citations and _PREAMBLE.fullmatch(each.text), sentences)
    return list(kept) or sentences


def _without_conclusion(reply: str) -> tuple[str, str | None]:
    """Take out "Answer: yes". If it runs on into a sentence, that stays and is checked."""
    for line in reversed(list(_CONCLUSION.finditer(reply))):
        if conclusion := read_value(line["said"], _YES_OR_NO):
            runs_on = len(line["said"].split()) > 2 or len(line["said"]) > _LONGEST_BARE_VERDICT
            kept = line["said"] if runs_on else ""
            return f"{reply[: line.start()]}{kept}{reply[line.end() :]}".strip(), conclusion
    return reply, None


def with_real_numbers(sentence: Sentence, read: Sequence[Reference]) -> Sentence:
    """A number that the writer was not given is never shown as a citation."""
    real = [read[number - 1].number for number in sentence.citations if 1 <= number <= len(read)]
    if len(real) == len(sentence.citations):
        return sentence.model_copy(update={"citations": real})
    reason = say("It cites a source that does not exist.")
    return Sentence(text=sentence.text, citations=real, support="unsupported", reason=reason)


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
