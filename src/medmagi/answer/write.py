"""An answer, written by a model from the items that it is given and nothing else."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile

from medmagi.answer.plan import Planned
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.evidence.prompting import labels_from, passage
from medmagi.models import Failover, Prompt, Reply, Unreadable, json_object, object_schema
from medmagi.panel import Question, tally
from medmagi.panel.briefs import TEXT, cited_numbers
from medmagi.panel.reading import read_value
from medmagi.results import Decision, Reference, Sentence, Study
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


@dataclass(frozen=True)
class Draft:
    sentences: list[Sentence]
    """Empty when the writer found nothing that bears on the question."""
    conclusion: str | None = None
    notes: tuple[str, ...] = ()
    writer: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Writer:
    models: Failover
    planned: Planned
    studies: Sequence[Study]
    summaries: Mapping[int, str]

    async def write(
        self, name: str, references: Sequence[Reference], decided: Decision | None = None
    ) -> Draft:
        """`name` is the prompt's. `decided` is a verdict that an earlier draft went against."""
        caller, labels = self.models.caller, labels_from(self.studies)
        # The writer counts from 1, whatever numbers its items have in the whole answer.
        passages = tuple(
            passage(each, n, self.summaries.get(each.number), labels.get(each.number, ""))
            for n, each in enumerate(references, 1)
        )
        may_be_closed = self.planned.closed is not False
        task = caller.prompt(
            name,
            question=quoted("question", self.planned.question),
            conclusion=caller.prompt("write_conclusion") if may_be_closed else "",
        )
        if decided:
            task += "\n\n" + caller.prompt("write_verdict", **_verdict(decided))
        prompt = Prompt(caller.prompt("writer"), task, passages, reply_tokens=_REPLY_TOKENS)
        writer, reply = await self.models.complete(prompt, _read, slot="write", insist=True)
        if reply.value.sentences and not any(each.citations for each in reply.value.sentences):
            with suppress(CallError):
                reply = await self._with_citations(writer, passages)
        read, unread = references[: reply.passages_read], references[reply.passages_read :]
        left_out = "; ".join(each.title or each.id for each in unread)
        note = say("Left out, to fit the writer's context: {references}", references=left_out)
        return Draft(
            [with_real_numbers(sentence, read) for sentence in reply.value.sentences],
            reply.value.conclusion if may_be_closed else None,
            (note,) if unread else (),
            writer,
        )

    async def _with_citations(self, writer: str, passages: tuple[str, ...]) -> Reply[Draft]:
        """A small model cites nothing in prose. This simpler task has a form that must."""
        caller = self.models.caller
        source = {"type": "integer", "enum": list(range(1, len(passages) + 1))}
        items = {"items": object_schema(source=source, text=TEXT), "minItems": 1, "maxItems": 3}
        task = caller.prompt("write_cited", question=quoted("question", self.planned.question))
        schema = object_schema(sentences={"type": "array", **items})
        prompt = Prompt(caller.prompt("writer"), task, passages, schema, _REPLY_TOKENS)
        return await caller.complete(writer, prompt, _read_cited, slot="write")


def _read_cited(reply: str) -> Draft:
    listed = (json_object(reply, "sentences") or {}).get("sentences")
    sentences = {
        sentence.text: sentence.model_copy(update={"citations": cited_numbers(each.get("source"))})
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
        for sentence in cited_sentences(str(each.get("text") or ""))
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
