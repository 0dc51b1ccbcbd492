"""Runs the rounds: a blind vote, then debate for as long as the seats differ."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import SETTLED, CallError, InputError, ModelError
from medmagi.events import SeatEvent
from medmagi.models import Caller
from medmagi.panel import tally
from medmagi.panel.briefs import Brief
from medmagi.panel.seating import Member, distinct_models
from medmagi.results import Ballot, Decision, VoteOutcome

# How many seats a cascade asks before the rest.
_FIRST = 2


@dataclass(frozen=True)
class Rules:
    rounds: int = 1
    fallback: str | None = None
    """The seat whose last answer stands if the seats have not agreed by the last round."""
    cascade: bool = False
    """Ask the first two seats, and the rest only if those two differ."""
    rotate: bool = True
    seed: int = 0
    is_split: Callable[[Sequence[Ballot]], bool] = tally.is_split
    """Whether a round's ballots differ in a way that is worth a debate."""

    @classmethod
    def of(cls, settings: Settings, members: Sequence[Member], *, default_rounds: int) -> Self:
        names = [member.name for member in members]
        fallback = next((m.name for m in members if m.model == settings.fallback), None)
        if settings.fallback in names:
            fallback = settings.fallback
        if settings.fallback is not None and fallback is None:
            raise InputError(
                say(
                    "The fallback {name!r} is not a seat. Name one of: {seats}.",
                    name=settings.fallback,
                    seats=", ".join(names),
                )
            )
        rounds = settings.rounds or default_rounds
        return cls(rounds, fallback, settings.cascade, settings.rotate, settings.seed)

    def asked_first(self, members: Sequence[Member]) -> int:
        """How many seats end the blind round by agreeing.

        A cascade never stops ahead of the fallback seat, or of a seat that counts for more.
        """
        first, rest = members[:_FIRST], members[_FIRST:]
        if not self.cascade or any(member.name == self.fallback for member in rest):
            return len(members)
        lightest = min(member.weight for member in first)
        may_stop = _first_outweigh(members) or all(member.weight <= lightest for member in rest)
        return _FIRST if may_stop else len(members)

    def cascade_caveats(self, members: Sequence[Member]) -> list[str]:
        """For a vote that stopped early. In a debate, a light dissenter could win others over."""
        if self.rounds == 1 and _first_outweigh(members):
            return []
        return [
            say("The cascade is approximate: the seats not asked could have changed the result.")
        ]

    def goes_on(self, ballots: Sequence[Ballot], recorded: Collection[str] = ()) -> bool:
        """Whether another round follows these ballots, if one is left.

        A `recorded` seat whose reply gave no answer has not been asked here yet.
        """
        if tally.has_quorum(ballots):
            return self.is_split(ballots)
        unread = any(ballot.answer is None and ballot.seat in recorded for ballot in ballots)
        return unread or (self.fallback is not None and _most_replied(ballots))


async def deliberate(
    caller: Caller,
    brief: Brief,
    members: Sequence[Member],
    rules: Rules,
    recorded: Mapping[str, Ballot] | None = None,
) -> Decision:
    """Put a brief to the panel. `recorded` holds first-round ballots, by seat, to use unasked."""
    decision = decide(await hold_rounds(caller, brief, members, rules, recorded), members, rules)
    if decision.outcome == "cascade":
        for caveat in rules.cascade_caveats(members):
            caller.note(caveat)
    asked = brief.question
    terms = {"choices": asked.choices, "select": asked.select, "criteria": asked.criteria}
    personas = {member.name: member.persona for member in members if member.persona}
    return decision.model_copy(update={"question": asked.text, "personas": personas, **terms})


async def hold_rounds(
    caller: Caller,
    brief: Brief,
    members: Sequence[Member],
    rules: Rules,
    recorded: Mapping[str, Ballot] | None = None,
) -> list[list[Ballot]]:
    """The ballots alone, for a job that counts them later."""
    deliberation = _Deliberation(caller, brief, members, rules, recorded or {})
    await deliberation.blind_round()
    while deliberation.must_debate():
        await deliberation.debate_round()
    return deliberation.rounds


def decide(rounds: list[list[Ballot]], members: Sequence[Member], rules: Rules) -> Decision:
    """The decision that these rounds come to. Pure."""
    last = rounds[-1]
    weights = {member.name: member.weight for member in members}
    asked = {ballot.seat for ballot in last}
    not_asked = [member.name for member in members if member.name not in asked]
    answer, outcome = verdict(rounds, members, rules)
    counts, totals = tally.counts(last), tally.Count.of(last, weights).totals
    weighted = {key: float(totals[key]) for key in counts}
    is_weighted = len(set(weights.values())) > 1
    return Decision(
        answer=answer,
        outcome="cascade" if not_asked and outcome == "unanimous" else outcome,
        counts=counts,
        weighted_counts=weighted if is_weighted else None,
        weights=weights if is_weighted else {},
        rounds=rounds,
        minority=tally.minority(tally.last_words(rounds), answer),
        changes=tally.changes(rounds),
        not_asked=not_asked,
        distinct_models=distinct_models([b.model for b in last if b.answer is not None]),
    )


def verdict(
    rounds: list[list[Ballot]], members: Sequence[Member], rules: Rules
) -> tuple[str | None, VoteOutcome]:
    last = rounds[-1]
    if _was_stopped(last):
        return None, "stopped"
    differ = tally.is_split(last) if tally.has_quorum(last) else _most_replied(last)
    if differ and (standing := tally.last_answer(rounds, rules.fallback)):
        return standing, "fallback"
    return tally.tally(last, {member.name: member.weight for member in members})


def _first_outweigh(members: Sequence[Member]) -> bool:
    votes = (("first" if n < _FIRST else "rest", m.weight) for n, m in enumerate(members))
    return tally.Count(votes).leaders == ["first"]


def _most_replied(ballots: Sequence[Ballot]) -> bool:
    """A seat whose reply held no answer was there, and did not agree. One that is down was not."""
    replied = sum(ballot.answer is not None or ballot.failure in SETTLED for ballot in ballots)
    return len(ballots) > 1 and 2 * replied > len(ballots)


def _was_stopped(ballots: Sequence[Ballot]) -> bool:
    return any(ballot.failure == "stopped" for ballot in ballots)


@dataclass
class _Deliberation:
    caller: Caller
    brief: Brief
    members: Sequence[Member]
    rules: Rules
    recorded: Mapping[str, Ballot]
    rounds: list[list[Ballot]] = field(default_factory=list)

    async def blind_round(self) -> None:
        first = self.rules.asked_first(self.members)
        ballots = await self._poll(self.members[:first], [])
        if not tally.is_unanimous(ballots) and not _was_stopped(ballots):
            ballots += await self._poll(self.members[first:], [])
        self.rounds.append(ballots)

    def must_debate(self) -> bool:
        last = self.rounds[-1]
        can_go_on = len(self.rounds) < self.rules.rounds and not _was_stopped(last)
        return can_go_on and self.rules.goes_on(
            last, self.recorded if len(self.rounds) == 1 else ()
        )

    async def debate_round(self) -> None:
        self.rounds.append(await self._poll(self.members, self._in_speaking_order()))

    def _in_speaking_order(self) -> list[Ballot]:
        """Models favour what they read first, so the first place moves with the question."""
        ballots = self.rounds[-1]
        digest = hashlib.sha256(f"{self.rules.seed}\n{self.brief.question.text}".encode()).digest()
        start = int.from_bytes(digest[:4]) % len(ballots) if self.rules.rotate else 0
        return [ballot for ballot in ballots[start:] + ballots[:start] if ballot.answer is not None]

    async def _poll(self, members: Sequence[Member], previous: list[Ballot]) -> list[Ballot]:
        if len(members) == 1:  # a task of its own would cost more than the rest of the round
            return [await self._ballot_of(members[0], previous)]
        return await asyncio.gather(*(self._ballot_of(member, previous) for member in members))

    async def _ballot_of(self, member: Member, previous: list[Ballot]) -> Ballot:
        number = len(self.rounds) + 1
        event = partial(SeatEvent, member.name, number, model=member.model_in(number))
        self.caller.emit(event("thinking"))
        on_record = self.recorded.get(member.name) if number == 1 else None
        ballot = on_record or await self._ask(member, number, previous)
        if ballot.failure == "stopped":
            self.caller.emit(event("stopped"))
        elif ballot.answer is None:
            self.caller.emit(event("failed", detail=ballot.error or ""))
        else:
            changed = tally.last_answer(self.rounds, member.name) not in (None, ballot.answer)
            self.caller.emit(event("changed" if changed else "voted", ballot.answer, ballot.reason))
        return ballot

    async def _ask(self, member: Member, number: int, previous: list[Ballot]) -> Ballot:
        model = member.model_in(number)
        prompt = self.brief.prompt(self.caller, member, previous)
        slot = f"seat {member.name}, round {number}"
        try:
            reply = await self.caller.complete(model, prompt, self.brief.read, slot=slot)
        except CallError as error:
            text = error.reply if isinstance(error, ModelError) else ""
            return Ballot(
                seat=member.name, model=model, error=str(error), failure=error.failure, reply=text
            )
        if reply.passages_read < len(prompt.passages):
            note = say(
                "Only the first {read} of {given} references fitted the context of {seat}.",
                read=reply.passages_read,
                given=len(prompt.passages),
                seat=member.name,
            )
            self.caller.note(note)
        return Ballot(seat=member.name, model=model, reply=reply.text, **vars(reply.value))
