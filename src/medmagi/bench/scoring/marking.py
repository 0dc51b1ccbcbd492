"""Marks one question: each seat alone, the blind majority, and each round's result. Pure."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import get_args

from medmagi.bench.results import Mark, Overlap, Row, RowKind, Sitting
from medmagi.panel import Member, Rules, tally
from medmagi.panel.engine import verdict
from medmagi.results import Ballot, Outcome
from medmagi.statistics.intervals import wilson


@dataclass(frozen=True, slots=True)
class Marked:
    answer: str | None
    mark: Mark
    points: int = 0
    calls: int = 1
    cost: float | None = None

    @property
    def right(self) -> bool:
        return self.mark == "right"


@dataclass(frozen=True)
class Marker:
    members: Sequence[Member]
    rules: Rules
    strict: bool = False

    @classmethod
    def of_names(cls, *names: str) -> "Marker":
        return cls([Member(name, name) for name in names], Rules())

    def seats(self, sitting: Sitting) -> dict[str, Marked]:
        """A seat that a cascade did not ask is left out."""
        return {b.seat: self.ballot(sitting, b) for b in sitting.rounds[0]}

    def ballot(self, sitting: Sitting, ballot: Ballot) -> Marked:
        return self._marked(sitting, ballot.answer, [[ballot]])

    def oracle(self, sitting: Sitting) -> Marked:
        """The best of the blind answers, at the cost of them all."""
        is_right, blind = sitting.problem.is_right, sitting.rounds[0]
        best = max(blind, key=lambda b: (is_right(b.answer, strict=self.strict), bool(b.answer)))
        return self._marked(sitting, best.answer, [blind])

    def majority(self, sitting: Sitting) -> Marked:
        return self._decided(sitting, 1, replace(self.rules, fallback=None))

    def after(self, sitting: Sitting, rounds: int) -> Marked:
        """The result had the panel been allowed only this many rounds."""
        return self._decided(sitting, rounds, self.rules)

    def decision(self, sitting: Sitting) -> Marked:
        return self.after(sitting, len(sitting.rounds))

    def outcome(self, sitting: Sitting) -> Outcome:
        last = sitting.rounds[-1]
        if tally.is_unanimous(last):
            return "unanimous" if len(last) == len(self.members) else "cascade"
        return verdict(sitting.rounds, self.members, self.rules)[1]

    def _decided(self, sitting: Sitting, count: int, rules: Rules) -> Marked:
        rounds = sitting.rounds[:count]
        # Most questions are agreed at once, and a report marks each of them several times.
        answer = rounds[-1][0].answer
        if answer is None or any(ballot.answer != answer for ballot in rounds[-1]):
            answer = verdict(rounds, self.members, rules)[0]
        return self._marked(sitting, answer, rounds)

    def _marked(self, sitting: Sitting, answer: str | None, rounds: list[list[Ballot]]) -> Marked:
        ballots = [ballot for each in rounds for ballot in each]
        cost = total_cost([sitting.search_cost, *(b.details.get("cost") for b in ballots)])
        calls = sum(n if isinstance(n := b.details.get("calls"), int) else 1 for b in ballots)
        if sitting.problem.is_right(answer, strict=self.strict):
            return Marked(answer, "right", sitting.problem.points, calls, cost)
        mark = _why_none(rounds[-1]) if answer is None else "tie" if answer == "tie" else "wrong"
        return Marked(answer, mark, 0, calls, cost)


def _why_none(ballots: Sequence[Ballot]) -> Mark:
    failures = {ballot.failure for ballot in ballots if ballot.answer is None}
    if not failures <= {"unreadable", "truncated"}:
        return "failed"
    return "truncated" if "truncated" in failures else "unreadable"


def total_cost(costs: Iterable[object]) -> float | None:
    """One unknown makes the whole unknown."""
    total = 0.0
    for cost in costs:
        if not isinstance(cost, int | float):
            return None
        total += cost
    return total


@dataclass
class RowCount:
    counts: Counter[Mark] = field(default_factory=Counter)
    points: int = 0
    calls: int = 0
    cost: float | None = 0.0

    def add(self, marked: Marked) -> None:
        self.counts[marked.mark] += 1
        self.points += marked.points
        self.calls += marked.calls
        self.cost = total_cost([self.cost, marked.cost])

    def row(self, name: str, kind: RowKind) -> Row:
        correct, total = self.counts["right"], self.counts.total()
        return Row(
            name=name,
            kind=kind,
            correct=correct,
            total=total,
            accuracy=correct / total if total else 0.0,
            interval=wilson(correct, total),
            counts={mark: self.counts[mark] for mark in get_args(Mark)},
            points=self.points,
            calls=self.calls,
            cost=None if self.cost is None else round(self.cost, 6),
        )


def row_of(name: str, kind: RowKind, marks: Iterable[Marked]) -> Row:
    count = RowCount()
    for marked in marks:
        count.add(marked)
    return count.row(name, kind)


class Misses:
    """Which seats fail together."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)
        self._both: Counter[tuple[str, ...]] = Counter()

    def add(self, marks: dict[str, Marked]) -> None:
        missed = sorted(name for name, marked in marks.items() if not marked.right)
        self._both.update(combinations_with_replacement(missed, 2))

    def overlap(self) -> Overlap | None:
        names = self._names
        both = [[self._both[min(a, b), max(a, b)] for b in names] for a in names]
        return Overlap(names=names, both_missed=both) if len(names) > 1 else None
