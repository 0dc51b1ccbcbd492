"""Has each model read a paper whole, without sight of another's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

from medmagi.answer.whole import in_parts, on_parts, together
from medmagi.errors import CallError
from medmagi.models import Caller
from medmagi.results import Document
from medmagi.review.extraction.entries import Question, Reading
from medmagi.review.extraction.forms import Notes, notes_in, prompt_for
from medmagi.review.extraction.verifying import PaperText

# With more, a reply runs to thousands of tokens and its last entries are the worse for it.
QUESTIONS_A_CALL = 8

_Answers = list[tuple[Question, Notes | CallError]]


async def read_paper(
    caller: Caller, paper: Document, asked: Mapping[str, Sequence[Question]]
) -> list[tuple[Question, Reading]]:
    """`asked` gives the questions for each model."""
    text = PaperText(paper)
    return await together(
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

        try:
            answers = await on_parts(in_parts(paper.text, fits), partial(self._ask, questions))
        except CallError as error:  # a part is too long, and cannot be cut further
            if questions[1:]:
                return await together(self.read([each]) for each in questions)
            answers = [(questions[0], error)]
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

    async def _ask(self, questions: Sequence[Question], part: str) -> _Answers:
        """What the model skips, or has no room to answer, gets more calls."""
        prompt = prompt_for(self.caller, self.text.paper, part, questions)
        try:
            parse = partial(notes_in, questions)
            notes = (await self.caller.complete(self.model, prompt, parse, slot="extract")).value
        except CallError as error:
            if error.failure == "too_long":
                raise
            if error.failure == "truncated" and questions[1:]:
                return await together(self._ask([each], part) for each in questions)
            return [(each, error) for each in questions]
        skipped = (self._ask([each], part) for each in questions if each not in notes)
        return [*notes.items(), *await together(skipped)]
