"""Write: a model's answer, from the references that it is given and nothing else."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import Annotated

from pydantic import Field

from medmagi.answer.plan import Planned
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.prompting import labels_from, passage
from medmagi.models import Caller, Failover, Prompt
from medmagi.models.replies import Citations, Listed, ReplyForm, Text, Unreadable, asked_for
from medmagi.panel import Question, tally
from medmagi.panel.answer_parser import read_value
from medmagi.results import COMBINED, Decision, Reference, Sentence, Study
from medmagi.text.citations import cited_sentences

_REPLY_TOKENS = 200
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

    @property
    def has_a_bottom_line(self) -> bool:
        return bool(self.writer and self.sentences) and not self.sentences[0].failed

    def passed(self) -> "Draft":
        """Without what failed. A conclusion falls with the bottom line that it sums up."""
        conclusion = self.conclusion if self.has_a_bottom_line else None
        sentences = [each for each in self.sentences if not each.failed]
        return replace(self, sentences=sentences, conclusion=conclusion)

    def disagrees_with(self, decision: Decision | None) -> bool:
        verdict = decision and decision.answer
        return bool(verdict) and self.conclusion not in (None, "maybe", verdict)


class _CitedSentence(ReplyForm):
    source: Citations = Field([])
    text: Text


class _CitedReply(ReplyForm):
    sentences: Annotated[Listed[_CitedSentence], asked_for(fewest=1, most=3)]


@dataclass(frozen=True)
class AnswerWriter:
    models: Failover
    planned: Planned
    studies: Sequence[Study]
    summaries: Mapping[int, str]

    async def write(
        self, source: str, references: Sequence[Reference], decided: Decision | None = None
    ) -> Draft:
        """A source's section, or for COMBINED the one answer.

        `decided` is a verdict that an earlier draft went against.
        """
        caller, labels = self.models.caller, labels_from(self.studies)
        caller.emit(StageEvent("write", "running", source))
        # The writer counts from 1, whatever numbers its items have in the whole answer.
        passages = tuple(
            passage(each, n, self.summaries.get(each.number), labels.get(each.number, ""))
            for n, each in enumerate(references, 1)
        )
        prompt = Prompt(
            caller.prompt("writer"),
            self._task(source, decided),
            passages,
            reply_tokens=_REPLY_TOKENS,
        )
        try:
            writer, reply = await self.models.complete(prompt, _read, slot="write", insist=True)
        except CallError as error:
            caller.emit(StageEvent("write", "error", source))
            failure = say("Evidence was found, but the writer failed. {error}", error=error)
            return Draft([], source=source, error=failure, writer=self.models.standing[-1])
        if _is_mostly_uncited(reply.value):
            with suppress(CallError):
                reply = await caller.complete(
                    writer, self._citing(prompt), _read_cited, slot="write"
                )
        caller.emit(StageEvent("write", "ok" if reply.value.sentences else "empty", source))
        read, unread = references[: reply.passages_read], references[reply.passages_read :]
        left_out = "; ".join(each.title or each.id for each in unread)
        note = say("Left out, to fit the writer's context: {references}", references=left_out)
        return Draft(
            [with_real_numbers(sentence, read) for sentence in reply.value.sentences],
            None if self.planned.closed is False else reply.value.conclusion,
            source,
            references,
            (note,) if unread else (),
            writer,
        )

    def _task(self, source: str, decided: Decision | None) -> str:
        prompt = self.models.caller.prompt
        task = prompt(
            "write_combined" if source == COMBINED else "write",
            question=quoted("question", self.planned.question),
            conclusion="" if self.planned.closed is False else prompt("write_conclusion"),
        )
        return f"{task}\n\n{prompt('write_verdict', **_verdict(decided))}" if decided else task

    def _citing(self, prompt: Prompt) -> Prompt:
        """A small model seldom cites in prose. This simpler task has a form that must."""
        question = quoted("question", self.planned.question)
        schema = _CitedReply.json_schema(source=range(1, len(prompt.passages) + 1))
        return replace(
            prompt, task=self.models.caller.prompt("write_cited", question=question), schema=schema
        )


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


def _read(reply: str) -> Draft:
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


async def summarise(
    caller: Caller, model: str | None, references: Sequence[Reference]
) -> dict[int, str]:
    """Long items in short, by number, for the writer. Checks go back to the source's own text."""
    long = [reference for reference in references if len(reference.text) > _LONG_CHARS]
    if model is None or not long:
        return {}
    caller.emit(StageEvent("summarise", "running"))
    texts = await asyncio.gather(*(_summary(caller, model, reference) for reference in long))
    caller.emit(StageEvent("summarise", "ok" if any(texts) else "error"))
    return {reference.number: text for reference, text in zip(long, texts, strict=True) if text}


async def _summary(caller: Caller, model: str, reference: Reference) -> str | None:
    task = reference.text
    if not caller.models.model(model, must_chat=False).only_summarises:
        task = caller.prompt("summarise", source=quoted("source", task))
    try:
        return (await caller.complete(model, Prompt("", task), str, slot="summarise")).value
    except CallError as error:
        caller.note(
            say("An item was not summarised, so the writer read all of it. {error}", error=error)
        )
        return None
