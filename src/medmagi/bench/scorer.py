"""Scores one question's transcript: each seat alone, the blind majority and each round."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from medmagi.bench.problems import Problem
from medmagi.core.redaction import redact
from medmagi.panel import Member, Rules, tally
from medmagi.panel.engine import verdict
from medmagi.results import Ballot, Frozen, Level, VoteOutcome

Mark = Literal["right", "wrong", "tie", "unreadable", "truncated", "failed"]
Turn = Literal[
    "unchanged", "wrong_to_right", "right_to_wrong", "wrong_to_wrong", "right_to_right",
    "tie_to_right", "tie_to_wrong", "right_to_tie", "wrong_to_tie",
    "failed_seat_gain", "failed_seat_loss", "failed_seat",
]  # fmt: skip
"""How debate changed the panel's answer.

The last three are changes with a seat that gave no answer in the first or the last round.
"""

_BETWEEN: dict[tuple[str, str], Turn] = {
    ("wrong", "right"): "wrong_to_right",
    ("right", "wrong"): "right_to_wrong",
    ("wrong", "wrong"): "wrong_to_wrong",
    ("tie", "right"): "tie_to_right",
    ("tie", "wrong"): "tie_to_wrong",
    ("right", "tie"): "right_to_tie",
    ("wrong", "tie"): "wrong_to_tie",
}
BALLOT_COLUMNS = (
    *("question_id", "year", "category", "round", "seat", "model", "answer", "key", "right"),
    *("mark", "points", "max_points", "changed", "failure", "cost"),
    *("panel_answer", "panel_right", "outcome", "turn", "question", "reply"),
)


class Transcript(Frozen):
    """One question and its ballots: all that a run stores, and all that a score is made from.

    A ballot's `details` hold its `cost`, and for a recorded answer the text as `written`.
    The checker's one ballot also holds how many `calls` lie behind it.
    """

    format_version: int = 1
    problem: Problem
    rounds: list[list[Ballot]]
    evidence: list[str] = Field(default_factory=list)
    """The title and address of each reference that the seats were shown."""
    sources_failed: list[str] = Field(default_factory=list)
    search_cost: float | None = 0.0
    certainty: Level | None = None
    """As a model judged it, where the question has a rating to compare with."""


@dataclass(frozen=True, slots=True)
class ScoredAnswer:
    answer: str | None
    mark: Mark
    points: int = 0
    calls: int = 1
    cost: float | None = None

    @property
    def right(self) -> bool:
        return self.mark == "right"


@dataclass(frozen=True)
class Scorer:
    """Applies one panel's weights and rules to a transcript."""

    members: Sequence[Member]
    rules: Rules
    strict: bool = False

    @classmethod
    def of_names(cls, *names: str) -> "Scorer":
        return cls([Member(name, name) for name in names], Rules())

    def seats(self, transcript: Transcript) -> dict[str, ScoredAnswer]:
        """A seat that a cascade did not ask is left out."""
        return {b.seat: self.ballot(transcript, b) for b in transcript.rounds[0]}

    def ballot(self, transcript: Transcript, ballot: Ballot) -> ScoredAnswer:
        return self._scored(transcript, ballot.answer, [[ballot]])

    def oracle(self, transcript: Transcript) -> ScoredAnswer:
        """The best of the blind answers, at the cost of them all."""
        is_right, blind = transcript.problem.is_right, transcript.rounds[0]
        best = max(blind, key=lambda b: (is_right(b.answer, strict=self.strict), bool(b.answer)))
        return self._scored(transcript, best.answer, [blind])

    def majority(self, transcript: Transcript) -> ScoredAnswer:
        return self._decided(transcript, 1, replace(self.rules, fallback=None))

    def after(self, transcript: Transcript, rounds: int) -> ScoredAnswer:
        """The result had the panel been allowed only this many rounds."""
        return self._decided(transcript, rounds, self.rules)

    def decision(self, transcript: Transcript) -> ScoredAnswer:
        return self.after(transcript, len(transcript.rounds))

    def outcome(self, transcript: Transcript) -> VoteOutcome:
        last = transcript.rounds[-1]
        if tally.is_unanimous(last):
            return "unanimous" if len(last) == len(self.members) else "cascade"
        return verdict(transcript.rounds, self.members, self.rules)[1]

    def turn(self, transcript: Transcript) -> Turn | None:
        """From the answer that the same rules give after round 1. None if there was no debate."""
        rounds = transcript.rounds
        if len(rounds) == 1:
            return None
        start, end = self.after(transcript, 1), self.decision(transcript)
        if start.answer == end.answer:
            return "unchanged"
        if any(ballot.answer is None for ballot in (*rounds[0], *rounds[-1])):
            gain = end.right - start.right
            return "failed_seat_gain" if gain > 0 else "failed_seat_loss" if gain else "failed_seat"
        return _BETWEEN.get((start.mark, end.mark), "right_to_right")

    def _decided(self, transcript: Transcript, count: int, rules: Rules) -> ScoredAnswer:
        rounds = transcript.rounds[:count]
        # Most questions are agreed at once, and a report marks each of them several times.
        answer = rounds[-1][0].answer
        if answer is None or any(ballot.answer != answer for ballot in rounds[-1]):
            answer = verdict(rounds, self.members, rules)[0]
        return self._scored(transcript, answer, rounds)

    def _scored(
        self, transcript: Transcript, answer: str | None, rounds: list[list[Ballot]]
    ) -> ScoredAnswer:
        ballots = [ballot for each in rounds for ballot in each]
        cost = total_cost([transcript.search_cost, *(b.details.get("cost") for b in ballots)])
        calls = sum(n if isinstance(n := b.details.get("calls"), int) else 1 for b in ballots)
        if transcript.problem.is_right(answer, strict=self.strict):
            return ScoredAnswer(answer, "right", transcript.problem.points, calls, cost)
        mark = _why_none(rounds[-1]) if answer is None else "tie" if answer == "tie" else "wrong"
        return ScoredAnswer(answer, mark, 0, calls, cost)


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


def ballot_rows(transcripts: Iterable[Transcript], scorer: Scorer) -> Iterator[dict[str, Any]]:
    """`changed` is of the seat against its last answer; `turn` of the panel over the debate."""
    for transcript in transcripts:
        problem, rounds, panel = transcript.problem, transcript.rounds, scorer.decision(transcript)
        of_the_question = {
            "question_id": problem.id,
            "year": None if problem.group == "all" else problem.group,
            "category": problem.category,
            "key": " or ".join(problem.gold),
            "max_points": problem.points,
            "panel_answer": panel.answer,
            "panel_right": panel.right,
            "outcome": scorer.outcome(transcript),
            "turn": scorer.turn(transcript),
            "question": problem.question.text,
        }
        for number, ballots in enumerate(rounds, 1):
            for ballot in ballots:
                scored = scorer.ballot(transcript, ballot)
                before = tally.last_answer(rounds[: number - 1], ballot.seat)
                row = of_the_question | {
                    "round": number,
                    **ballot.model_dump(include={"seat", "model", "answer", "failure"}),
                    "right": scored.right,
                    "mark": scored.mark,
                    "points": scored.points,
                    "changed": bool(before and ballot.answer and before != ballot.answer),
                    "cost": ballot.details.get("cost"),
                    "reply": redact(ballot.reply or ballot.reason),
                }
                yield {name: row[name] for name in BALLOT_COLUMNS}
