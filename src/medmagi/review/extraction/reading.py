"""Has each model read a paper whole, without sight of another's answers."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain
from typing import TypeVar

from medmagi.answer.whole import SMALLEST_PART, cut, in_parts
from medmagi.errors import CallError
from medmagi.models import Caller
from medmagi.results import Document
from medmagi.review.extraction.entries import Question, Reading
from medmagi.review.extraction.forms import Notes, notes_in, prompt_for
from medmagi.review.extraction.verifying import PaperText

T = TypeVar("T")

# With more, a reply runs to thousands of tokens and its last entries are the worse for it.
QUESTIONS_A_CALL = 8

_Answers = list[tuple[Question, Notes | CallError]]


async def read_paper(
    caller: Caller, paper: Document, asked: Mapping[str, Sequence[Question]]
) -> list[tuple[Question, Reading]]:
    """`asked` gives the questions for each model."""
    text = PaperText(paper)
    return await _together(
        _PaperReader(caller, model, text).read(questions[n : n + QUESTIONS_A_CALL])
        for model, questions in asked.items()
        for n in range(0, len(questions), QUESTIONS_A_CALL)
    )


@dataclass(frozen=True)
class _PaperReader:
    caller: Caller
    model: str
    text: PaperText

    async def read(self, questions: Sequence[Question]) -> list[tuple[Question, Reading]]:
        caller, paper = self.caller, self.text.paper

        def fits(part: str) -> bool:
            return caller.models.holds(self.model, prompt_for(caller, paper, part, questions))

        answers = await _together(self._ask(part, questions) for part in in_parts(paper.text, fits))
        return [(q, self._reading([said for of, said in answers if of == q])) for q in questions]

    def _reading(self, answers: Sequence[Notes | CallError]) -> Reading:
        """One part that went unread fails it: that part may hold the result, or a better one."""
        notes = [each for each in answers if not isinstance(each, CallError)]
        errors = [each for each in answers if isinstance(each, CallError)]
        if error := max(errors, key=lambda each: each.failure == "stopped", default=None):
            reading = Reading(status="failed", failure=error.failure, doubts=[str(error)])
        else:
            reading = self.text.reading(notes)
        return reading.model_copy(update={"model": self.model, "date": date.today().isoformat()})

    async def _ask(self, part: str, questions: Sequence[Question]) -> _Answers:
        """What does not fit, or the model skips, gets more calls."""
        prompt = prompt_for(self.caller, self.text.paper, part, questions)
        try:
            parse = partial(notes_in, questions)
            notes = (await self.caller.complete(self.model, prompt, parse, slot="extract")).value
        except CallError as error:
            if error.failure == "too_long" and len(part) > 2 * SMALLEST_PART:
                halves = cut(part, 2)
                if max(map(len, halves)) < len(part):
                    return await _together(self._ask(half, questions) for half in halves)
            if error.failure in ("too_long", "truncated") and questions[1:]:
                return await _together(self._ask(part, [each]) for each in questions)
            return [(each, error) for each in questions]
        skipped = (self._ask(part, [each]) for each in questions if each not in notes)
        return [*notes.items(), *await _together(skipped)]


async def _together(work: Iterable[Awaitable[list[T]]]) -> list[T]:
    """Lets all of it end before raising, so that every call reaches a batch file in one pass."""
    ended = await asyncio.gather(*work, return_exceptions=True)
    for each in ended:
        if isinstance(each, BaseException):
            raise each
    return list(chain.from_iterable(each for each in ended if isinstance(each, list)))
