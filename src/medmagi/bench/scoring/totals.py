"""From sittings to a score, in one pass and without keeping them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import get_args

from medmagi.bench.results import Row, RowKind, Score, Sitting
from medmagi.bench.scoring.breakdown import Breakdown
from medmagi.bench.scoring.marking import Marked, Marker, Misses, RowCount
from medmagi.bench.scoring.statistics import Discord, paired_tests
from medmagi.bench.scoring.turns import TurnCount
from medmagi.core.language import say
from medmagi.errors import SETTLED
from medmagi.results import Level, Outcome


def score_of(sittings: Iterable[Sitting], marker: Marker, suite: str) -> Score:
    scorer = _Scorer(marker)
    for sitting in sittings:
        scorer.add(sitting)
    return scorer.score(suite)


class _Scorer:
    def __init__(self, marker: Marker) -> None:
        self._marker = marker
        self._seats = {member.name: RowCount() for member in marker.members}
        self._majority, self._decision, self._oracle = RowCount(), RowCount(), RowCount()
        self._rounds = {number: RowCount() for number in range(1, marker.rules.rounds + 1)}
        self._deepest = 1
        self._turns = TurnCount()
        self._outcomes: Counter[Outcome] = Counter()
        self._with_unreadable: Counter[Outcome] = Counter()
        self._errors: dict[tuple[str, str | None], str] = {}
        # By seat: was the decision right, and was the seat?
        self._against: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
        self._levels: dict[Level, Counter[str]] = defaultdict(Counter)
        self._misses, self._breakdown = Misses(list(self._seats)), Breakdown()

    def add(self, sitting: Sitting) -> None:
        decision = self._marker.decision(sitting)
        self._decision.add(decision)
        self._note_errors(sitting)
        self._breakdown.add(sitting.problem, decision)
        if sitting.problem.certainty and sitting.evidence:
            self._levels[sitting.problem.certainty][sitting.certainty or "not judged"] += 1
        if len(self._seats) > 1:
            self._add_blind_round(sitting, decision)
            self._add_debate(sitting, decision)
            self._add_outcome(sitting)

    def _note_errors(self, sitting: Sitting) -> None:
        """The first message of each kind of failed call, so that the report says what to mend."""
        for ballot in (ballot for ballots in sitting.rounds for ballot in ballots):
            if ballot.error and ballot.failure not in (None, "unreadable"):
                self._errors.setdefault((ballot.seat, ballot.failure), ballot.error)

    def _add_blind_round(self, sitting: Sitting, decision: Marked) -> None:
        seats, majority = self._marker.seats(sitting), self._marker.majority(sitting)
        for name, marked in seats.items():
            self._seats[name].add(marked)
            self._against[name][decision.right, marked.right] += 1
        self._misses.add(seats)
        self._majority.add(majority)
        self._oracle.add(self._marker.oracle(sitting))

    def _add_debate(self, sitting: Sitting, decision: Marked) -> None:
        held = len(sitting.rounds)
        self._turns.add(sitting, self._marker)
        self._deepest = max(self._deepest, held)
        for number, count in self._rounds.items():
            count.add(self._marker.after(sitting, number) if number < held else decision)

    def _add_outcome(self, sitting: Sitting) -> None:
        outcome = self._marker.outcome(sitting)
        self._outcomes[outcome] += 1
        if any(ballot.failure in SETTLED for ballots in sitting.rounds for ballot in ballots):
            self._with_unreadable[outcome] += 1

    def score(self, suite: str) -> Score:
        rows = self._rows()
        main = next(row for row in rows if row.kind == "decision" or len(rows) == 1)
        images = self._breakdown.with_image
        about_images = say("Questions that refer to an image not included: {n:,}.", n=images)
        return Score(
            suite=suite,
            rows=rows,
            **main.model_dump(include={"correct", "total", "accuracy", "counts"}),
            planned=main.total,
            pairs=paired_tests(self._discords(main)),
            turns=self._turns.turns(main.name),
            outcomes=dict(sorted(self._outcomes.items())),
            with_unreadable=dict(sorted(self._with_unreadable.items())),
            notes=self._marker.rules.cascade_caveats(self._marker.members)
            if self._outcomes["cascade"]
            else [],
            overlap=self._misses.overlap(),
            conditions=[about_images] if images else [],
            warnings=list(dict.fromkeys(self._errors.values())),
            groups=self._breakdown.groups(),
            categories=self._breakdown.categories(),
            macro_f1=self._breakdown.macro_f1(),
            certainty={k: dict(self._levels[k]) for k in get_args(Level) if k in self._levels},
            seats=list(self._marker.members),
            rounds=self._marker.rules.rounds,
            fallback=self._marker.rules.fallback,
            cascade=self._marker.rules.cascade,
            strict=self._marker.strict,
        )

    def _rows(self) -> list[Row]:
        if len(self._seats) == 1:
            return [self._decision.row(next(iter(self._seats)), "seat")]
        counts: list[tuple[str, RowKind, RowCount]] = [
            (name, "seat", count) for name, count in self._seats.items()
        ]
        counts.append((say("Blind majority"), "majority", self._majority))
        # With a fallback seat, round 1 alone gives more than the majority does.
        start = 1 if self._marker.rules.fallback and self._deepest > 1 else 2
        for number in range(start, self._deepest + 1):
            counts.append((say("After round {n}", n=number), "round", self._rounds[number]))
        counts.append((say("The panel"), "decision", self._decision))
        counts.append((say("Oracle (any seat right)"), "oracle", self._oracle))
        return [count.row(name, kind) for name, kind, count in counts]

    def _discords(self, main: Row) -> list[Discord]:
        """The panel against each seat that was asked every question."""
        return [
            Discord.of(main.name, rival, both)
            for rival, both in self._against.items()
            if both.total() == main.total
        ]
