"""Classifies how debate changed the panel's answer and each seat's."""

from collections import Counter, defaultdict
from typing import get_args

from medmagi.bench.results import Sitting, Turn, Turns
from medmagi.bench.scoring.marking import Marker
from medmagi.panel import tally

_BETWEEN: dict[tuple[str, str], Turn] = {
    ("wrong", "right"): "wrong_to_right",
    ("right", "wrong"): "right_to_wrong",
    ("wrong", "wrong"): "wrong_to_wrong",
    ("tie", "right"): "tie_to_right",
    ("tie", "wrong"): "tie_to_wrong",
    ("right", "tie"): "right_to_tie",
    ("wrong", "tie"): "wrong_to_tie",
}


def turn_of(sitting: Sitting, marker: Marker) -> Turn | None:
    """From the answer that the same rules give after round 1. None if there was no debate."""
    if len(sitting.rounds) == 1:
        return None
    start, end = marker.after(sitting, 1), marker.decision(sitting)
    if start.answer == end.answer:
        return "unchanged"
    if any(ballot.answer is None for ballot in (*sitting.rounds[0], *sitting.rounds[-1])):
        gain = end.right - start.right
        return "failed_seat_gain" if gain > 0 else "failed_seat_loss" if gain else "failed_seat"
    return _BETWEEN.get((start.mark, end.mark), "right_to_right")


def was_changed(sitting: Sitting, marker: Marker) -> bool:
    return turn_of(sitting, marker) not in (None, "unchanged")


class TurnCount:
    def __init__(self) -> None:
        self._panel: Counter[Turn] = Counter()
        self._seats: dict[str, Counter[Turn]] = defaultdict(Counter)

    def add(self, sitting: Sitting, marker: Marker) -> None:
        if turn := turn_of(sitting, marker):
            self._panel[turn] += 1
            for ballot in sitting.rounds[0]:
                answers = ballot.answer, tally.last_answer(sitting.rounds, ballot.seat)
                was, now = (sitting.problem.is_right(a, strict=marker.strict) for a in answers)
                counts = self._seats[ballot.seat]
                counts["wrong_to_right"] += ballot.answer is not None and now and not was
                counts["right_to_wrong"] += was and not now

    def turns(self, name: str) -> list[Turns]:
        """Empty where nothing was debated."""
        panel = self._panel
        turns = Turns(
            name=name,
            debated=panel.total(),
            wrong_to_right=panel["wrong_to_right"],
            right_to_wrong=panel["right_to_wrong"],
            counts={turn: panel[turn] for turn in get_args(Turn)},
            seats={seat: dict(counts) for seat, counts in self._seats.items()},
        )
        return [turns] if turns.debated else []
