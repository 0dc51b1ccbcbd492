"""Read: a model takes notes on each chosen document, whole, in as many calls as that needs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from medmagi.answer.control import control_for
from medmagi.answer.notes import Notes, study_of
from medmagi.answer.plan import Planned
from medmagi.answer.whole import in_parts, on_parts
from medmagi.checking.quotes import SHOWN_WHOLE, source_text
from medmagi.core.language import say
from medmagi.errors import SETTLED, CallError
from medmagi.evidence.prompting import passage
from medmagi.models import Failover, Prompt
from medmagi.models.replies import Unreadable, numbered_schema
from medmagi.results import Document, Study

# Small models mix up more documents than this.
DOCUMENTS_A_CALL = 4
# The most quotations and results.
_ON_AN_ABSTRACT, _ON_A_PAPER = (4, 5), (24, 10)
# In tokens: the notes on an abstract with one result, and each further quotation or result.
NOTES, _A_QUOTE, _A_RESULT = 250, 20, 90


@dataclass(frozen=True)
class Reader:
    models: Failover
    planned: Planned
    unreliable: set[str] = field(default_factory=set)
    """The models that took the control for evidence."""

    async def read(self, documents: Sequence[Document]) -> list[Study | None]:
        """In their order. None where any part of a document could not be read."""
        short = [n for n, each in enumerate(documents) if len(each.text) <= SHOWN_WHOLE]
        groups = [short[n : n + DOCUMENTS_A_CALL] for n in range(0, len(short), DOCUMENTS_A_CALL)]
        groups += [[n] for n in range(len(documents)) if n not in short]
        read = await asyncio.gather(*(self._read([documents[n] for n in g]) for g in groups))
        by_place = {
            n: s for g, own in zip(groups, read, strict=True) for n, s in zip(g, own, strict=True)
        }
        return [by_place[place] for place in range(len(documents))]

    async def _read(self, documents: Sequence[Document]) -> list[Study | None]:
        """Those that do not fit together, or that the model skips or mixes up, get more calls."""
        try:
            if not documents[1:]:
                return [await self._alone(documents[0])]
            entries = await self._together(documents)
        except CallError as error:
            if not (documents[1:] and error.failure in SETTLED):
                self.models.caller.note(say("Some hits could not be read. {error}", error=error))
                return [None] * len(documents)
            middle = len(documents) // 2
            halves = await asyncio.gather(
                *map(self._read, [documents[:middle], documents[middle:]])
            )
            return [*halves[0], *halves[1]]

        async def study(number: int, document: Document) -> Study | None:
            if notes := entries.get(number):
                return study_of(document, [notes], self.planned.points)
            return (await self._read([document]))[0]

        return await asyncio.gather(*(study(*each) for each in enumerate(documents, 1)))

    async def _together(self, documents: Sequence[Document]) -> dict[int, Notes]:
        shown = [*documents, *control_for(self.planned.question)]
        blocks = [passage(each, number) for number, each in enumerate(shown, 1)]
        prompt = self._prompt(blocks, len(documents), is_long=False)
        parse = partial(_entries, documents, len(shown))
        model, reply = await self.models.complete(prompt, parse, slot="read")
        if (control := reply.value.get(len(documents) + 1)) and control.bears == "direct":
            self.unreliable.add(model)
        return reply.value

    async def _alone(self, document: Document) -> Study:
        holds, model = self.models.caller.models.holds, self.models.standing[0]
        parts = in_parts(document.text, lambda text: holds(model, self._prompt_on(document, text)))
        notes = await on_parts(parts, partial(self._notes_on, document))
        return await asyncio.to_thread(study_of, document, notes, self.planned.points)

    async def _notes_on(self, document: Document, text: str) -> list[Notes]:
        prompt, parse = self._prompt_on(document, text), partial(_entries, [document], 1)
        return [(await self.models.complete(prompt, parse, slot="read"))[1].value[1]]

    def _prompt_on(self, document: Document, text: str) -> Prompt:
        label = "" if text == document.text else "one part of it; the rest is read separately"
        block = passage(document, 1, text, label)
        return self._prompt([block], 1, is_long=len(document.text) > SHOWN_WHOLE)

    def _prompt(self, blocks: Sequence[str], documents: int, *, is_long: bool) -> Prompt:
        caller = self.models.caller
        quotes, results = _ON_A_PAPER if is_long else _ON_AN_ABSTRACT
        # A small model fills every place that it is given, and slowly.
        results = min(results, (1 + is_long) * (1 + (len(self.planned.points) or 2)))
        reply_tokens = NOTES + _A_QUOTE * (quotes - _ON_AN_ABSTRACT[0]) + _A_RESULT * (results - 1)
        long = caller.prompt("read_long") if is_long else ""
        forms = Notes.forms(quotes, results, len(self.planned.points))
        return Prompt(
            caller.prompt("reader"),
            caller.prompt("read", question=self.planned.in_full(), long=long),
            tuple(blocks),
            numbered_schema("source", range(1, len(blocks) + 1), *forms),
            reply_tokens * documents,
            needs_all=True,
        )


def _entries(documents: Sequence[Document], shown: int, reply: str) -> dict[int, Notes]:
    """By number, without the notes that quote another of the documents."""
    entries = Notes.numbered_in(reply, "source", range(1, shown + 1))
    if not entries and shown == 1:
        entries = {1: Notes.found_in(reply, "bears")}
    texts = [source_text(each.text) for each in documents if documents[1:]]
    for number, own in enumerate(texts, 1):
        notes = entries.get(number)
        if notes and not notes.passages_in(own) and any(map(notes.passages_in, texts)):
            del entries[number]
    if not any(number <= len(documents) for number in entries):
        raise Unreadable
    return entries
