"""Builds the table of `bench table`: points by set-up and year, with intervals."""

from collections import defaultdict
from collections.abc import Sequence

from medmagi.bench.results import Gain, Points, PointsRow, PointsTable, Score
from medmagi.bench.scoring.metrics import Series, paired_tests, remarks_by_side
from medmagi.core.language import say
from medmagi.models.naming import PROVIDERS, split_spec
from medmagi.statistics.intervals import margin_of_sum, weighted_wilson


class PointsTableBuilder:
    """Add each set-up's whole run. All must have sat the same questions, in the same order."""

    def __init__(self, suite: str) -> None:
        self._suite = suite
        self._years: list[str] = []
        self._worth: list[int] = []
        self._scores: dict[str, Score] = {}
        self._setup_of: dict[Series, str] = {}
        self._rivals: list[tuple[Series, Series]] = []

    def add(self, setup: str, score: Score) -> None:
        scorer = score.scorer
        panel = Series(setup, "decision")
        oracle = Series(say("Oracle of {name}", name=setup), "oracle")
        seats: dict[str, Series] = {}
        self._years, self._worth = [], []
        for transcript in score.read_transcripts():
            self._years.append(transcript.problem.group)
            self._worth.append(transcript.problem.points)
            panel.add(scorer.decision(transcript))
            oracle.add(scorer.oracle(transcript))
            for ballot in transcript.rounds[0]:
                if ballot.seat not in seats:
                    seats[ballot.seat] = Series(_alone(ballot.model), "seat")
                seats[ballot.seat].add(scorer.ballot(transcript, ballot))
        self._scores[setup] = score
        self._setup_of[panel] = setup
        if len(score.seats) > 1:
            self._setup_of[oracle] = setup
            # A seat that a cascade passed over did not sit the whole exam.
            for seat, row in seats.items():
                if row.total == panel.total:
                    self._rivals.append((panel, self._listed(setup, seat, row)))

    def _listed(self, setup: str, seat: str, row: Series) -> Series:
        """A model that gave the same marks in two set-ups has one row."""
        for other in self._setup_of:
            if other.kind == "seat" and other.name == row.name:
                if other.right == row.right:
                    return other
                row.name += f" ({setup}: {seat})"
        self._setup_of[row] = setup
        return row

    def table(self) -> PointsTable:
        kinds = ("decision", "seat", "oracle")
        rows = sorted(self._setup_of, key=lambda row: kinds.index(row.kind))
        scores = self._scores
        return PointsTable(
            suite=self._suite,
            total=len(self._worth),
            years=sorted(set(self._years)),
            runs={setup: score.run_id for setup, score in scores.items()},
            rows=[series.row() for series in rows],
            points=[self._points_row(row) for row in rows],
            gains=[self._gain(*pair) for pair in self._rivals],
            pairs=paired_tests(self._rivals),
            turns=[t.model_copy(update={"name": n}) for n, s in scores.items() for t in s.turns],
            with_unreadable={n: s.with_unreadable for n, s in scores.items() if s.with_unreadable},
            conditions=remarks_by_side(
                {name: s.conditions + s.notes for name, s in scores.items()}
            ),
            warnings=remarks_by_side({name: s.warnings for name, s in scores.items()}),
        )

    def _points_row(self, row: Series) -> PointsRow:
        marks: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for year, worth, right in zip(self._years, self._worth, row.right, strict=True):
            marks[year].append((worth, right))
        return PointsRow(
            name=row.name,
            kind=row.kind,
            setup=self._setup_of[row],
            years={year: points_of(marks[year]) for year in sorted(marks)},
            mean=points_of(list(zip(self._worth, row.right, strict=True)), len(marks)),
        )

    def _gain(self, panel: Series, seat: Series) -> Gain:
        gaps = [w * (a - b) for w, a, b in zip(self._worth, panel.right, seat.right, strict=True)]
        years = len(set(self._years))
        gain, reach = sum(gaps) / years, margin_of_sum(gaps) / years
        return Gain(
            setup=panel.name, over=seat.name, points=gain, interval=(gain - reach, gain + reach)
        )


def points_of(marks: Sequence[tuple[int, int]], years: int = 1) -> Points:
    """From each question's worth and whether it was right."""
    most, got = sum(worth for worth, _ in marks), sum(worth * right for worth, right in marks)
    low, high = weighted_wilson(got, [worth for worth, _ in marks])
    interval = low * most / years, high * most / years
    return Points(points=got / years, max_points=most / years, interval=interval)


def _alone(model: str) -> str:
    """A recorded ballot has the recording's name in place of a model string."""
    is_a_spec = model.partition(":")[0].lower() in PROVIDERS and ":" in model
    return say("{name} alone", name=split_spec(model)[1] if is_a_spec else model)
