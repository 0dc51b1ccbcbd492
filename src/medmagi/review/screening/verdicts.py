"""Turns the ballots on a record into a decision. In any doubt the record is left to a person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from medmagi.core.language import say
from medmagi.errors import SETTLED
from medmagi.panel import tally
from medmagi.panel.seating import distinct_models
from medmagi.results import Ballot, Frozen, Usage

Decided = Literal["include", "exclude", "review", "duplicate"]
Doubt = Literal["split", "unsure", "one_model", "failed", "no_abstract", "not_reached", "person"]


class Vote(Frozen):
    """What is stored of a seat's turn. The decision is not, so another policy costs no calls."""

    format_version: int = 1
    ballot: Ballot
    date: str
    tokens: tuple[float, float] | None = None
    """Its share of those read and written for the record, unless a reply was cached."""

    @classmethod
    def of(cls, ballot: Ballot, date: str, usage: Usage, seats: int) -> Self:
        tokens = usage.input_tokens / seats, usage.output_tokens / seats
        is_paid = usage.input_tokens and not usage.cached_calls
        return cls(ballot=ballot, date=date, tokens=tokens if is_paid else None)

    @property
    def is_final(self) -> bool:
        """Otherwise the seat is asked again."""
        return self.ballot.failure is None or self.ballot.failure in SETTLED


@dataclass(frozen=True)
class Policy:
    majority: bool = False
    one_model_excludes: bool = False


@dataclass(frozen=True, slots=True)
class Verdict:
    decision: Decided
    doubt: Doubt | None = None
    criterion: str = ""


def verdict_of(ballots: Sequence[Ballot], policy: Policy) -> Verdict:
    if any(ballot.answer is None for ballot in ballots):
        return Verdict("review", "failed")
    answer = tally.Count.of(ballots).majority
    if answer is None or not (policy.majority or tally.is_unanimous(ballots)):
        return Verdict("review", "split")
    if answer == "maybe":
        return Verdict("review", "unsure")
    agreeing = [ballot for ballot in ballots if ballot.answer == answer]
    named = Counter(filter(None, map(criterion_of, agreeing)))
    criterion = max(named, key=named.__getitem__, default="")
    if answer == "yes":
        return Verdict("include", criterion=criterion)
    if distinct_models([ballot.model for ballot in agreeing]) < 2 and not policy.one_model_excludes:
        return Verdict("review", "one_model", criterion)
    return Verdict("exclude", criterion=criterion)


def support_in(ballots: Sequence[Ballot]) -> float:
    """The share of seats in favour. One that is unsure, or gave no vote, counts as half."""
    return sum({"yes": 1, "no": 0}.get(b.answer or "", 0.5) for b in ballots) / len(ballots)


def criterion_of(ballot: Ballot) -> str:
    return str(ballot.details.get("criterion") or "")


def doubt_in_words(doubt: Doubt) -> str:
    """With no colon, by which `MarkedRow.panel_words` tells a doubt from other reasons."""
    return {
        "split": say("The seats disagree"),
        "unsure": say("The seats are unsure"),
        "one_model": say("Voted no, but by one model only"),
        "failed": say("A seat gave no vote"),
        "no_abstract": say("No abstract or text to judge"),
        "not_reached": say("Not screened yet"),
        "person": say("A person was unsure"),
    }[doubt]
