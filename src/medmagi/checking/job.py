"""The check job: any text, sentence by sentence, against the user's own texts and files."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from medmagi.checking.against import read_references
from medmagi.checking.checker import Checker
from medmagi.checking.pasted import names_a_topic, undressed, without_references
from medmagi.checking.quotes import split
from medmagi.core.language import say
from medmagi.core.limits import CLAIM_CHARS, checked_text
from medmagi.errors import InputError
from medmagi.events import StageEvent
from medmagi.job import Job
from medmagi.models import Caller
from medmagi.panel import Rules, seat_panel
from medmagi.results import Check, Reference, Sentence, Support
from medmagi.text.citations import renumbered, without_markers

_WORST_FIRST: tuple[Support, ...] = ("contradicted", "unsupported", "unchecked", "supported")
_MOST_SENTENCES = 500
_MOST_LISTED = 20


async def check(
    job: Job,
    claim: str,
    against: Sequence[str | Path],
    written_by: str | None = None,
    question: str | None = None,
) -> Check:
    """In `against`, a str is text and a Path is a file or folder."""
    claim = checked_text(claim, say("claim"), most=CLAIM_CHARS)
    asked = checked_text(question or "", say("question"), required=False)
    return await job.run(
        "check", claim, lambda: check_item(job.caller, claim, against, written_by, asked)
    )


async def check_item(
    caller: Caller,
    claim: str,
    against: Sequence[str | Path],
    written_by: str | None = None,
    question: str = "",
) -> Check:
    """One claim, inside a run that has begun, such as a batch."""
    settings = caller.settings
    members = seat_panel(caller) if settings.models or settings.seats else []
    texts = _statements(caller, claim)
    references = await asyncio.to_thread(read_references, against, settings, caller.note)
    everything = [reference.number for reference in references]
    caller.emit(StageEvent("check", "running"))
    rules = Rules.of(settings.model_copy(update={"fallback": None}), members, default_rounds=2)
    checked = await Checker(caller, members, rules, question).check(
        [Sentence(text=t, citations=everything) for t in texts], references, written_by
    )
    caller.emit(StageEvent("check", "error" if checked.error else "ok"))
    sentences, references = _citing_their_passages(checked.sentences, references)
    if not members and any(sentence.support == "unchecked" for sentence in sentences):
        caller.note(say("With no model, only a verbatim sentence is supported. Add one with -m."))
    worst = min((sentence.support for sentence in sentences), key=_WORST_FIRST.index)
    return Check(support=worst, sentences=sentences, references=references, error=checked.error)


def _statements(caller: Caller, claim: str) -> list[str]:
    """The sentences of a pasted answer, without its markup and its list of references."""
    whole = undressed(claim)
    prose = without_references(whole)
    if prose != whole:
        caller.note(say("The text's own list of references was not checked."))
    spans = [s for s in split(prose) if any(map(str.isalnum, without_markers(s.text)))]
    if not spans:
        raise InputError(say("The claim holds no sentence. Give the text that is to be checked."))
    if len(spans) > _MOST_SENTENCES:
        raise InputError(
            say(
                "The text has {n:,} sentences and the limit is {most}. Check it in parts.",
                n=len(spans),
                most=_MOST_SENTENCES,
            )
        )
    return [span.with_label for span in [s for s in spans if not names_a_topic(s)] or spans]


def _citing_their_passages(
    sentences: list[Sentence], references: list[Reference]
) -> tuple[list[Sentence], list[Reference]]:
    quoted = {number for sentence in sentences for number in _quoted_in(sentence)}
    listed = [r for r in references if len(references) <= _MOST_LISTED or r.number in quoted]
    numbers = {reference.number: n for n, reference in enumerate(listed, 1)}
    return (
        [renumbered(s.model_copy(update={"citations": _quoted_in(s)}), numbers) for s in sentences],
        [
            reference.model_copy(update={"number": numbers[reference.number]})
            for reference in listed
        ],
    )


def _quoted_in(sentence: Sentence) -> list[int]:
    numbers = [sentence.passage_in, *(passage.reference for passage in sentence.more_passages)]
    return list(dict.fromkeys(filter(None, numbers)))
