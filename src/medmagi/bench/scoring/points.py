"""Several runs of one exam as a table of points by year. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from statistics import variance

from medmagi.bench.results import Gain, Points, PointsRow, PointsTable, RowKind, Score, Sitting
from medmagi.bench.scoring.marking import Marked, Marker, RowCount
from medmagi.bench.scoring.statistics import Discord, paired_tests
from medmagi.core.language import say
from medmagi.models.naming import PROVIDERS, split_spec
from medmagi.statistics.intervals import Z, wilson


@dataclass
class _Line:
    name: str
    kind: RowKind
    setup: str
    right: bytearray = field(default_factory=bytearray)
    count: RowCount = field(default_factory=RowCount)

    def add(self, marked: Marked) -> None:
        self.right.append(marked.right)
        self.count.add(marked)


class Tabulator:
    """Add each set-up's whole run. All must have sat the same questions, in the same order."""

    def __init__(self, suite: str) -> None:
        self._suite = suite
        self._years: list[str] = []
        self._worth: list[int] = []
        self._scores: dict[str, Score] = {}
        self._lines: list[_Line] = []
        self._rivals: list[tuple[_Line, _Line]] = []

    def add(self, setup: str, score: Score, sittings: Iterable[Sitting]) -> None:
        marker = Marker(score.seats, score.rules)
        panel = _Line(setup, "decision", setup)
        oracle = _Line(say("Oracle of {name}", name=setup), "oracle", setup)
        seats: dict[str, _Line] = {}
        self._years, self._worth = [], []
        for sitting in sittings:
            self._years.append(sitting.problem.group)
            self._worth.append(sitting.problem.points)
            panel.add(marker.decision(sitting))
            oracle.add(marker.oracle(sitting))
            for ballot in sitting.rounds[0]:
                if ballot.seat not in seats:
                    seats[ballot.seat] = _Line(_alone(ballot.model), "seat", setup)
                seats[ballot.seat].add(marker.ballot(sitting, ballot))
        self._scores[setup] = score
        self._lines.append(panel)
        if len(score.seats) > 1:
            self._lines.append(oracle)
            # A seat that a cascade passed over did not sit the whole exam.
            for seat, line in seats.items():
                if len(line.right) == len(panel.right):
                    self._rivals.append((panel, self._listed(seat, line)))

    def _listed(self, seat: str, line: _Line) -> _Line:
        """A model that gave the same marks in two set-ups has one row."""
        for other in self._lines:
            if other.kind == "seat" and other.name == line.name:
                if other.right == line.right:
                    return other
                line = replace(line, name=f"{line.name} ({line.setup}: {seat})")
        self._lines.append(line)
        return line

    def table(self) -> PointsTable:
        lines = sorted(
            self._lines, key=lambda line: ("decision", "seat", "oracle").index(line.kind)
        )
        scores = self._scores
        return PointsTable(
            suite=self._suite,
            total=len(self._worth),
            years=sorted(set(self._years)),
            runs={setup: score.run_id for setup, score in scores.items()},
            rows=[line.count.row(line.name, line.kind) for line in lines],
            points=[self._points_row(line) for line in lines],
            gains=[self._gain(*pair) for pair in self._rivals],
            pairs=paired_tests([_discord(*pair) for pair in self._rivals]),
            turns=[t.model_copy(update={"name": n}) for n, s in scores.items() for t in s.turns],
            with_unreadable={n: s.with_unreadable for n, s in scores.items() if s.with_unreadable},
            conditions=by_side({name: s.conditions + s.notes for name, s in scores.items()}),
            warnings=by_side({name: s.warnings for name, s in scores.items()}),
        )

    def _points_row(self, line: _Line) -> PointsRow:
        marks: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for year, worth, right in zip(self._years, self._worth, line.right, strict=True):
            marks[year].append((worth, right))
        return PointsRow(
            name=line.name,
            kind=line.kind,
            setup=line.setup,
            years={year: points_of(marks[year]) for year in sorted(marks)},
            mean=points_of(list(zip(self._worth, line.right, strict=True)), len(marks)),
        )

    def _gain(self, panel: _Line, seat: _Line) -> Gain:
        gaps = [w * (a - b) for w, a, b in zip(self._worth, panel.right, seat.right, strict=True)]
        years = len(set(self._years))
        gain = sum(gaps) / years
        reach = Z * sqrt(len(gaps) * variance(gaps)) / years if len(gaps) > 1 else 0.0
        return Gain(
            setup=panel.name, over=seat.name, points=gain, interval=(gain - reach, gain + reach)
        )


def points_of(marks: Sequence[tuple[int, int]], years: int = 1) -> Points:
    """From each question's worth and whether it was right.

    Questions of unequal worth say less than as many equal ones: Kish's effective sample size.
    """
    most, got = sum(worth for worth, _ in marks), sum(worth * right for worth, right in marks)
    size = most**2 / sum(worth**2 for worth, _ in marks) if most else 0.0
    low, high = wilson(size * (got / most) if most else 0.0, size)
    return Points(
        points=got / years,
        max_points=most / years,
        interval=(low * most / years, high * most / years),
    )


def by_side(remarks: dict[str, list[str]]) -> list[str]:
    """A remark that does not hold for every side is given its side's name."""
    said = (
        text if all(text in others for others in remarks.values()) else f"{name}: {text}"
        for name, texts in remarks.items()
        for text in texts
    )
    return list(dict.fromkeys(said))


def _alone(model: str) -> str:
    """A recorded ballot has the recording's name in place of a model string."""
    is_a_spec = model.partition(":")[0].lower() in PROVIDERS and ":" in model
    return say("{name} alone", name=split_spec(model)[1] if is_a_spec else model)


def _discord(a: _Line, b: _Line) -> Discord:
    outcomes = Counter(zip(map(bool, a.right), map(bool, b.right), strict=True))
    return Discord.of(a.name, b.name, outcomes)
