"""Cross-validation: what a way of choosing seats gets on questions that it has not seen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from medmagi.batch import digest
from medmagi.bench.advice.fitting import Lineup, Votes
from medmagi.bench.results import Sitting
from medmagi.bench.scoring.marking import Marked, Marker
from medmagi.panel import Member, Rules, tally

FOLDS = 10


@dataclass(frozen=True, slots=True)
class Replay:
    marked: Marked
    agreeing: int
    """Seats behind the answer, of the `marked.calls` that were asked."""


class Trial:
    """Blind answers of every candidate, ready to be put to any line-up of them."""

    def __init__(self, names: Sequence[str], sittings: Iterable[Sitting], seed: int) -> None:
        self.names = list(names)
        self.sittings = [_without_text(sitting) for sitting in sittings]
        self.votes = _votes(self.sittings)
        # By id alone: neither a key nor the order of the file decides a question's fold.
        draws = [digest([seed, sitting.problem.id]) for sitting in self.sittings]
        self._fold = np.argsort(np.argsort(draws)) % FOLDS

    def out_of_fold(self, choose: Callable[[Votes], Lineup]) -> list[Replay]:
        """Each question as answered by the line-up that `choose` makes from the other folds."""
        lineups = [choose(self.votes.on(self._fold != fold)) for fold in range(FOLDS)]
        markers = [self.marker(lineup) for lineup in lineups]
        return [
            _replay(sitting, lineups[fold], markers[fold])
            for sitting, fold in zip(self.sittings, self._fold, strict=True)
        ]

    def marker(self, lineup: Lineup) -> Marker:
        seats = zip(lineup.seats, lineup.weights, strict=True)
        members = [Member(self.names[seat], self.names[seat], weight=w) for seat, w in seats]
        lead = max(members, key=lambda member: member.weight)
        # A seat that outweighs all the rest decides every split: they are only its stand-ins.
        decides = len(members) > 1 and 2 * lead.weight > sum(lineup.weights)
        return Marker(members, Rules(1, lead.name if decides else None, lineup.cascade))


def _replay(sitting: Sitting, lineup: Lineup, marker: Marker) -> Replay:
    ballots = [sitting.rounds[0][seat] for seat in lineup.seats]
    if tally.is_unanimous(first := ballots[: marker.rules.asked_first(marker.members)]):
        ballots = first
    marked = marker.decision(sitting.model_copy(update={"rounds": [ballots]}))
    return Replay(marked, tally.counts(ballots).get(marked.answer or "", 0))


def _without_text(sitting: Sitting) -> Sitting:
    problem = sitting.problem.model_copy(update={"text": "", "context": "", "choices": {}})
    ballots = [b.model_copy(update={"reply": "", "reason": ""}) for b in sitting.rounds[0]]
    return Sitting(problem=problem, rounds=[ballots])


def _votes(sittings: Sequence[Sitting]) -> Votes:
    given = [[ballot.answer for ballot in sitting.rounds[0]] for sitting in sittings]
    return Votes(
        answers=np.array([[-1 if a is None else row.index(a) for a in row] for row in given]),
        right=np.array(
            [list(map(s.problem.is_right, row)) for s, row in zip(sittings, given, strict=True)]
        ),
    )
