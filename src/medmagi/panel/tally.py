"""Counts ballots: weights, quorum, ties and the minority."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache

from medmagi.errors import SETTLED
from medmagi.results import Ballot, Change, Dissent, VoteOutcome

Weights = Mapping[str, float]


@lru_cache(maxsize=256)
def _exact(weight: float) -> Fraction:
    return Fraction(str(weight))


class Count:
    """The one count of votes. A vote is an answer, or None for none, and a weight."""

    def __init__(self, votes: Iterable[tuple[str | None, float]]) -> None:
        # Exact, so that 0.1 + 0.2 ties with 0.3 in whatever order the seats sit.
        self.totals: dict[str, Fraction] = {}
        self.asked = Fraction()
        for answer, weight in votes:
            self.asked += (exact := _exact(weight))
            if answer is not None:
                self.totals[answer] = self.totals.get(answer, 0) + exact

    @classmethod
    def of(cls, ballots: Sequence[Ballot], weights: Weights | None = None) -> "Count":
        return cls((ballot.answer, (weights or {}).get(ballot.seat, 1)) for ballot in ballots)

    @property
    def leaders(self) -> list[str]:
        """More than one is a tie."""
        most = max(self.totals.values(), default=0)
        return [answer for answer, total in self.totals.items() if total == most]

    @property
    def majority(self) -> str | None:
        """The answer with more than half of all that were asked."""
        return next((each for each in self.leaders if 2 * self.totals[each] > self.asked), None)


def counts(ballots: Sequence[Ballot]) -> dict[str, int]:
    """Seats per answer, largest first. A failed seat counts for nothing."""
    counted = Counter(ballot.answer for ballot in ballots if ballot.answer is not None)
    return dict(sorted(counted.items(), key=lambda item: (-item[1], item[0])))


def has_quorum(ballots: Sequence[Ballot], weights: Weights | None = None) -> bool:
    """More than half of the weight that was asked has answered.

    A seat whose reply held no answer was there. Where most seats answered, its weight counts too.
    """
    count = Count.of(ballots, weights)
    present = cast = sum(count.totals.values())
    if cast and 2 * sum(counts(ballots).values()) > len(ballots):
        present += Count.of([b for b in ballots if b.failure in SETTLED], weights).asked
    return 2 * present > count.asked


def is_split(ballots: Sequence[Ballot]) -> bool:
    return len(counts(ballots)) > 1


def is_unanimous(ballots: Sequence[Ballot]) -> bool:
    return list(counts(ballots).values()) == [len(ballots)]


def tally(
    ballots: Sequence[Ballot], weights: Weights | None = None
) -> tuple[str | None, VoteOutcome]:
    """The answer and outcome of one round in which every seat in `ballots` was asked."""
    if not has_quorum(ballots, weights):
        return None, "no_quorum"
    leaders = Count.of(ballots, weights).leaders
    if len(leaders) > 1:
        return "tie", "tie"
    return leaders[0], "unanimous" if is_unanimous(ballots) else "majority"


def last_answer(rounds: Sequence[Sequence[Ballot]], seat: str | None) -> str | None:
    answers = [b.answer for ballots in rounds for b in ballots if b.seat == seat and b.answer]
    return answers[-1] if answers else None


def last_words(rounds: Sequence[Sequence[Ballot]]) -> list[Ballot]:
    """Each seat's latest vote. A dissenter who then failed has not changed their mind."""
    return list({b.seat: b for ballots in rounds for b in ballots if b.answer is not None}.values())


def minority(ballots: Sequence[Ballot], answer: str | None) -> list[Dissent]:
    if answer in (None, "tie"):
        return []
    return [
        Dissent(seat=b.seat, answer=b.answer, reason=b.reason, citations=b.citations)
        for b in ballots
        if b.answer is not None and b.answer != answer
    ]


def changes(rounds: Sequence[Sequence[Ballot]]) -> list[Change]:
    return [
        Change(seat=ballot.seat, round=number, before=before, after=ballot.answer)
        for number, ballots in enumerate(rounds, 1)
        for ballot in ballots
        if (before := last_answer(rounds[: number - 1], ballot.seat))
        and ballot.answer
        and ballot.answer != before
    ]
