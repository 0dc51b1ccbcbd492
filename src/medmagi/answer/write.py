"""An answer, written by a model from the items that it is given and nothing else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from medmagi.answer.citations import cited_sentences
from medmagi.answer.passages import passage
from medmagi.job import Job
from medmagi.language import say
from medmagi.models import Prompt, Unreadable
from medmagi.panel import Question
from medmagi.panel.reading import read_value
from medmagi.prompts import quoted
from medmagi.results import Reference, Sentence

_YES_OR_NO = Question("", "yes_no_maybe")
_CONCLUSION_LINE = re.compile(r"[*_ ]{0,4}(?:Answer|答え)[*_]{0,2}[:：](.{1,24})\Z", re.I)
_OPENS_WITH_VERDICT = re.compile(r"\W{0,3}(?:yes|no|はい|いいえ)\W{0,2}[,.、。!:;—]", re.I)


@dataclass(frozen=True)
class Draft:
    sentences: list[Sentence]
    """Empty when the writer found nothing that bears on the question."""
    conclusion: str | None = None
    notes: tuple[str, ...] = ()


async def write(
    job: Job,
    model: str,
    question: str,
    references: Sequence[Reference],
    summaries: Mapping[int, str],
    *,
    closed: bool,
    combined: bool = False,
) -> Draft:
    # The writer counts from 1, whatever numbers its items have in the whole answer.
    passages = [passage(r, n, summaries.get(r.number)) for n, r in enumerate(references, 1)]
    task = job.prompt(
        "write_combined" if combined else "write",
        question=quoted("question", question),
        conclusion=job.prompt("write_conclusion") if closed else "",
    )
    prompt = Prompt(job.prompt("writer"), task, tuple(passages))
    reply = await job.complete(model, prompt, _read, slot="write")
    read, unread = references[: reply.passages_read], references[reply.passages_read :]
    left_out = ", ".join(f"[{reference.number}]" for reference in unread)
    note = say("Left out, to fit the writer's context: {references}", references=left_out)
    sentences = [renumbered(sentence, read) for sentence in reply.value.sentences]
    return Draft(sentences, reply.value.conclusion if closed else None, (note,) if unread else ())


def _read(reply: str) -> Draft:
    if re.match(r"\W*NO[_ ]EVIDENCE(?:\W*$|\W*\n)", reply):
        return Draft([])
    line = _CONCLUSION_LINE.search(reply)
    conclusion = read_value(line[1], _YES_OR_NO) if line else None
    prose = reply[: line.start()] if line and conclusion else reply
    if opening := _OPENS_WITH_VERDICT.match(prose):
        # What the reader sees first counts for more than a last line that they never see.
        conclusion = read_value(opening[0], _YES_OR_NO)
    if not (sentences := cited_sentences(prose)):
        raise Unreadable
    return Draft(sentences, conclusion)


def renumbered(sentence: Sentence, read: Sequence[Reference]) -> Sentence:
    """A number that the writer was not given is never shown as a citation."""
    real = [read[number - 1].number for number in sentence.citations if 1 <= number <= len(read)]
    if len(real) == len(sentence.citations):
        return sentence.model_copy(update={"citations": real})
    reason = say("It cites a source that does not exist.")
    return Sentence(text=sentence.text, citations=real, support="unsupported", reason=reason)
