"""The two layers together: the rules first, then the seats on whatever the rules left open."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from medmagi.answer.checking.ballots import CheckBrief, Claim, disputed
from medmagi.answer.checking.certifying import certified, voices_on
from medmagi.answer.checking.rules import check_by_rule
from medmagi.answer.checking.shelf import Shelf
from medmagi.job import Job
from medmagi.language import say
from medmagi.panel import Member, Rules, deliberate, tally
from medmagi.results import Ballot, Reference, Sentence

# The blind round, and one debate.
_ROUNDS = 2


@dataclass(frozen=True)
class Checked:
    sentences: list[Sentence]
    error: str | None = None
    """Set when too few seats answered for any sentence to be certified."""


@dataclass(frozen=True)
class Checker:
    job: Job
    members: Sequence[Member]
    writer: str | None
    """The model that wrote the sentences, if one did."""
    quotations: bool = False
    """The sentences are separate quotations, not a text that reads on."""

    async def check(
        self, sentences: Sequence[Sentence], references: Sequence[Reference]
    ) -> Checked:
        # In a thread, so that a long file holds up no other job of a server.
        shelf = await asyncio.to_thread(Shelf, references)
        checked, claims = await asyncio.to_thread(self._by_rule, sentences, shelf)
        if not claims:
            return Checked(_with_headings(checked, shelf))
        # With no listener of its own: the seats' events are those of the verdict.
        brief = CheckBrief(dict(enumerate(claims.values(), 1)))
        rounds = (await deliberate(self.job.part(), brief, self.members, self._rules())).rounds
        for number, place in enumerate(claims, 1):
            voices = voices_on(number, rounds, self.members, self.writer)
            checked[place] = certified(checked[place], voices)
        return Checked(_with_headings(checked, shelf), self._failures(rounds[0]))

    def _by_rule(
        self, sentences: Sequence[Sentence], shelf: Shelf
    ) -> tuple[list[Sentence], dict[int, Claim]]:
        checked = check_by_rule(sentences, shelf, as_prose=not self.quotations)
        claims = {
            place: Claim(sentence.text, shelf.parts_for(sentence.text, sentence.citations))
            for place, sentence in enumerate(checked)
            if sentence.support == "unchecked" and self.members
        }
        if shelf.was_excerpted:
            self.job.note(
                say("The sources are long, so each sentence was held to the parts most like it.")
            )
        return checked, claims

    def _rules(self) -> Rules:
        settings = self.job.settings
        return Rules(
            rounds=min(settings.rounds or _ROUNDS, _ROUNDS),
            cascade=settings.cascade,
            rotate=settings.rotate,
            seed=settings.seed,
            is_split=lambda ballots: bool(disputed(ballots)),
        )

    def _failures(self, ballots: list[Ballot]) -> str | None:
        failures = [
            say("{seat} could not check the sentences. {error}", seat=b.seat, error=b.error)
            for b in ballots
            if b.error
        ]
        if not tally.has_quorum(ballots):
            return " ".join(failures)
        for failure in failures:
            self.job.note(failure)
        return None


def _with_headings(sentences: list[Sentence], shelf: Shelf) -> list[Sentence]:
    return [
        each.model_copy(update={"heading": shelf.heading_over(each.passage_in, each.start or 0)})
        if each.passage_in
        else each
        for each in sentences
    ]
