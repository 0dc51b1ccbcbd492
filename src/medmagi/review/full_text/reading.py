"""Has a seat read a paper whole and vote on it.

A paper that fits the seat's context takes one call. A longer one is read in parts, of which none
gets a vote, since what one part lacks another may have. The seat then votes on its own notes.
"""

import math
import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

from medmagi.answer.whole import MOST_TOKENS, SMALLEST_PART, in_parts, quoted_in, together
from medmagi.checking.quotes import SourceText
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.models import Caller, Prompt, Unreadable
from medmagi.models.replies import Choice, Listed, ReplyForm, Text, asked_for
from medmagi.panel import Member, Question, Reading
from medmagi.panel.engine import hold_rounds
from medmagi.results import Ballot, Document
from medmagi.review.full_text.studies import numbers_in
from medmagi.review.screening.brief import RULES, Criteria
from medmagi.text.gaps import has_a_gap

_INSTRUCTION_TOKENS, _VOTE_TOKENS, _NOTES_TOKENS = 600, 250, 600
_UNEVEN = 1.1  # parts end at headings, so they are not full
_MOST_NOTES = 12
_ANSWERS = {"include": "yes", "exclude": "no", "lacks": "no", "unsure": "maybe"}


class _PaperVote(ReplyForm):
    registrations: Listed[Text] = []  # noqa: RUF012
    quote: Text = ""
    reason: Text = ""
    criterion: Text = ""
    vote: Choice[Literal["include", "exclude", "lacks", "unsure"]]


class _PartNote(ReplyForm):
    quote: Text = ""
    shows: Text = ""


class _PartNotes(ReplyForm):
    notes: Annotated[list[_PartNote], asked_for(most=_MOST_NOTES)]
    """One bad note makes the reply unreadable, or a part could go unheard."""


@dataclass(frozen=True)
class PaperReader:
    criteria: Criteria
    title: str
    """The record's, so that a seat can tell a paper that is not the one sought."""
    paper: Document

    @cached_property
    def source(self) -> SourceText:
        return SourceText(self.paper.text)

    async def ballots(self, caller: Caller, members: Sequence[Member]) -> list[Ballot]:
        return await together(self._ballot(caller, member) for member in members)

    def room(self, caller: Caller, member: Member) -> int:
        """About how many tokens of a paper the seat reads in one call."""
        sizes = range(SMALLEST_PART // 4, MOST_TOKENS + 1, SMALLEST_PART // 4)
        too_long = bisect_left(
            sizes, True, key=lambda n: not self._fits(caller, member, "word" * n)
        )
        return sizes[max(too_long - 1, 0)]

    def _fits(self, caller: Caller, member: Member, part: str) -> bool:
        return caller.models.holds(member.model, _VoteBrief(self, part).prompt(caller, member, []))

    def prompt(self, caller: Caller, member: Member, name: str, text: str, **more: str) -> Prompt:
        task = caller.prompt(
            name,
            include=self.criteria.include,
            exclude=self.criteria.exclude or say("(none given)"),
            **more,
        )
        blocks = quoted("record", self.title), quoted("record", text)
        system = caller.prompt("screen_seat", persona=member.persona)
        return Prompt(system, task, blocks, needs_all=True)

    async def _ballot(self, caller: Caller, member: Member) -> list[Ballot]:
        """A context is often learnt only from a refusal, and the paper is then cut smaller."""

        async def ask(brief: _VoteBrief | _NotesBrief) -> list[Ballot]:
            return (await hold_rounds(caller, brief, [member], RULES))[0]

        def fits(part: str) -> bool:
            return len(part) <= longest and self._fits(caller, member, part)

        longest = sys.maxsize
        while True:
            parts = in_parts(self.paper.text, fits)
            briefs = [_NotesBrief(self, part, n, len(parts)) for n, part in enumerate(parts, 1)]
            read = await together(map(ask, briefs if parts[1:] else [_VoteBrief(self, parts[0])]))
            failed = [ballot for ballot in read if ballot.answer is None]
            longest = min(longest, max(map(len, parts))) * 2 // 3
            if {b.failure for b in failed} != {"too_long"} or longest < SMALLEST_PART:
                break
        if failed or not parts[1:]:
            return [max(failed or read, key=lambda ballot: ballot.failure == "stopped")]
        notes = "\n\n".join(ballot.reason for ballot in read)
        return await ask(_VoteBrief(self, notes, is_notes=True))


def calls_to_read(tokens: int, room: int) -> tuple[int, int, int]:
    """The calls that a seat makes on a paper, and the tokens that each reads and writes."""
    parts = math.ceil(tokens * _UNEVEN / room) if tokens > room else 0
    notes, calls = parts * _NOTES_TOKENS, parts + 1
    return calls, _INSTRUCTION_TOKENS + (tokens + notes) // calls, (notes + _VOTE_TOKENS) // calls


@dataclass(frozen=True)
class _PaperBrief:
    reader: PaperReader
    text: str

    @property
    def question(self) -> Question:
        return Question(self.reader.title, "yes_no_maybe")


@dataclass(frozen=True)
class _VoteBrief(_PaperBrief):
    is_notes: bool = False

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        notes = caller.prompt("full_text_notes") if self.is_notes else ""
        prompt = self.reader.prompt(caller, member, "full_text", self.text, notes=notes)
        return replace(prompt, schema=_PaperVote.json_schema())

    def read(self, reply: str) -> Reading:
        said, paper = _PaperVote.found_in(reply, "vote"), self.reader.paper
        passages = quoted_in(self.reader.source, said.quote)
        quote = " … ".join(" ".join(passage.text.split()) for passage in passages)
        printed = set(numbers_in(paper.text))
        trials = ([n for n in numbers_in(trial) if n in printed] for trial in said.registrations)
        return Reading(
            _ANSWERS[said.vote],
            said.reason,
            quote=quote if quote and not has_a_gap(quote) else None,
            details={
                "criterion": self.reader.criteria.named(said.criterion),
                "lacks": said.vote == "lacks",
                "in_parts": self.is_notes,
                "spans": [[passage.start, passage.end] for passage in passages],
                "page": paper.page_at(passages[0].start) if passages else None,
                "trials": [[*trial] for trial in trials if trial],
            },
        )


@dataclass(frozen=True)
class _NotesBrief(_PaperBrief):
    number: int
    count: int

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        place = {"number": str(self.number), "count": str(self.count), "most": str(_MOST_NOTES)}
        prompt = self.reader.prompt(caller, member, "full_text_part", self.text, **place)
        return replace(prompt, schema=_PartNotes.json_schema())

    def read(self, reply: str) -> Reading:
        """A note whose quotation is false stays, without it: it may be all that keeps a paper."""
        notes = _PartNotes.found_in(reply, "notes").notes
        if not all(note.quote or note.shows for note in notes):
            raise Unreadable
        lines = [f"## {self.number}/{self.count}"]
        for note in notes:
            passages = quoted_in(self.reader.source, note.quote)
            lines += [f"- {note.shows}", *(f"  “{passage.text}”" for passage in passages)]
        return Reading("maybe", "\n".join(lines))
