"""A decision as a table, with a row for each round and seat."""

from typing import Any

from medmagi.files.tables.frames import frame_of
from medmagi.results import Decision

_OF_A_BALLOT = ("seat", "model", "answer", "reason", "citations", "quote", "failure", "error")


def decision_frame(decision: Decision) -> Any:
    changes = {(change.round, change.seat) for change in decision.changes}
    return frame_of(
        {
            "round": number,
            **{name: getattr(ballot, name) for name in _OF_A_BALLOT},
            "changed": (number, ballot.seat) in changes,
            "panel_answer": decision.answer,
            "outcome": decision.outcome,
        }
        for number, ballots in enumerate(decision.rounds, 1)
        for ballot in ballots
    )
