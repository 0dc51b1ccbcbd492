"""What the bench commands return."""

# ruff: noqa: RUF012  (these are pydantic models, which copy their defaults)
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import PrivateAttr

from medmagi.bench.scorer import Mark, Scorer, Transcript, Turn, ballot_rows
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.frames import frame_of
from medmagi.panel import Member, Rules
from medmagi.results import Frozen, Level, Reliability, Result, Support, VoteOutcome

RowKind = Literal["seat", "majority", "round", "decision", "oracle"]


class ScoreRow(Frozen):
    """How one seat, or one way of combining the seats, did."""

    name: str
    kind: RowKind
    correct: int
    total: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson, 95%."""
    counts: dict[Mark, int]
    points: int
    calls: int
    """Answers that it took, whether paid for now, cached or recorded."""
    cost: float | None
    """What those answers cost when they were made, in US dollars; null when unknown."""


class SectionScore(Frozen):
    points: int
    max_points: int
    pass_mark: int | None = None


class GroupScore(Frozen):
    name: str
    correct: int
    total: int
    points: int
    max_points: int
    required: SectionScore | None = None
    general: SectionScore | None = None
    contraindicated: int | None = None
    passed: bool | None = None
    """Null unless a whole exam with a known pass mark was sat."""


class CategoryScore(Frozen):
    name: str
    correct: int
    total: int
    students: float | None


class PairedTest(Frozen):
    """Two sets of answers to the same questions."""

    a: str
    b: str
    total: int
    only_a: int
    only_b: int
    """Questions that this one got right and the other did not."""
    p: float
    """Exact McNemar, two-sided."""
    adjusted_p: float
    """By Holm's method, over all the pairs tested together."""
    better: str | None
    """Null when no difference is shown."""


class Turns(Frozen):
    """What debate did to the answer that the same rules gave after round 1."""

    name: str
    debated: int
    wrong_to_right: int
    right_to_wrong: int
    """Both only from one answer to another, with every seat answering."""
    counts: dict[Turn, int] = {}
    """Every debated question, once."""
    seats: dict[str, dict[Turn, int]] = {}
    """Each seat's last answer against its own first."""


class Overlap(Frozen):
    names: list[str]
    both_missed: list[list[int]]
    """Questions that both seats missed. The diagonal holds each seat's own misses."""


class Report(Result):
    suite: str
    rows: list[ScoreRow]
    pairs: list[PairedTest] = []
    turns: list[Turns] = []
    overlap: Overlap | None = None
    conditions: list[str] = []
    warnings: list[str] = []

    def to_pandas(self) -> Any:
        """Its `rows`."""
        return frame_of(
            row.model_dump(exclude={"interval", "counts"})
            | dict(zip(("low", "high"), row.interval, strict=True))
            | row.counts
            for row in self.rows
        )


@dataclass(frozen=True)
class _TranscriptSource:
    """It holds an open store, so it is left out of comparisons and pickles."""

    read: Callable[[], Iterator[Transcript]] | None = field(default=None, compare=False)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _TranscriptSource, ()


class Score(Report):
    """The top-level figures are those of the panel's decision, or of its only seat."""

    correct: int
    total: int
    accuracy: float
    counts: dict[Mark, int]
    planned: int
    """More than `total` when the run ended early."""
    complete: bool = True
    stopped: str | None = None
    """Why the run ended early, such as a cap or a refused key."""
    batch_files: list[str] = []
    """The files of calls whose results the run is waiting for."""
    groups: list[GroupScore]
    categories: list[CategoryScore] = []
    macro_f1: float | None = None
    verdicts: dict[str, dict[Support, int]] = {}
    """For a suite of claims: what the checker said of those with each label."""
    certainty: dict[Level, dict[str, int]] = {}
    """For a suite with GRADE ratings: the levels that a model gave to those with each rating."""
    tokens: int | None = None
    """For an exam of `ask`: the mean for a question, sent and received, by estimate."""
    seats: list[Member]
    rounds: int
    fallback: str | None
    cascade: bool
    strict: bool = False
    outcomes: dict[VoteOutcome, int] = {}
    """How the questions were decided, where there are several seats."""
    with_unreadable: dict[VoteOutcome, int] = {}
    """The same for those on which a reply, in any round, held no answer."""
    transcripts: list[Transcript] | None = None
    """Only in a score of the questions that debate changed."""
    _source: _TranscriptSource = PrivateAttr(default_factory=_TranscriptSource)

    def backed_by(self, read: Callable[[], Iterator[Transcript]]) -> "Score":
        self._source = _TranscriptSource(read)
        return self

    def read_transcripts(self) -> Iterator[Transcript]:
        """Each question with all its ballots, read from the store as they are asked for."""
        if self._source.read is None:
            raise InputError(say("This copy holds no ballots. Get them with bench_score(RUN)."))
        return self._source.read()

    def ballots(self) -> Iterator[dict[str, Any]]:
        """A row for each question, round and seat."""
        return ballot_rows(self.read_transcripts(), self.scorer)

    def to_pandas(self, *, summary: bool = False) -> Any:
        """Its `ballots()`, or with `summary` its `rows`."""
        return super().to_pandas() if summary else frame_of(self.ballots())

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.seats, Rules(self.rounds, self.fallback, self.cascade), self.strict)

    @property
    def failed(self) -> bool:
        if self.transcripts is not None:
            return False
        return bool(self.stopped) or self.counts["failed"] == self.total


class Comparison(Report):
    total: int
    """Questions that every side answered. No others are counted."""


class Points(Frozen):
    points: float
    max_points: float
    interval: tuple[float, float]
    """Wilson, 95%, at the effective number of questions."""


class PointsRow(Frozen):
    name: str
    kind: RowKind
    setup: str
    """For a model alone, the first set-up in which it gave these answers."""
    years: dict[str, Points]
    mean: Points


class Gain(Frozen):
    """A set-up's points a year over one of its own models alone."""

    setup: str
    over: str
    points: float
    interval: tuple[float, float]
    """95%, from the differences question by question."""


class PointsTable(Report):
    """Set-ups by years. One that stopped early is left out, and so are those after it."""

    total: int
    years: list[str]
    runs: dict[str, str | None]
    points: list[PointsRow]
    gains: list[Gain]
    with_unreadable: dict[str, dict[VoteOutcome, int]] = {}
    """By set-up, as in a Score."""
    complete: bool = True
    stopped: str | None = None
    batch_files: list[str] = []

    @property
    def failed(self) -> bool:
        return bool(self.stopped) or any(row.counts["failed"] == row.total for row in self.rows)

    def to_pandas(self) -> Any:
        """A row for each set-up, model or oracle and each year, and for their mean."""
        return frame_of(
            row.model_dump(include={"name", "kind", "setup"})
            | {"year": year, "points": cell.points, "max_points": cell.max_points}
            | dict(zip(("low", "high"), cell.interval, strict=True))
            for row in self.points
            for year, cell in (row.years | {"mean": row.mean}).items()
        )


class PanelOption(Frozen):
    """Seats to use. Its figures come from questions left out when it was chosen and fitted."""

    seats: list[str]
    weights: dict[str, float]
    fallback: str | None = None
    cascade: bool = False
    accuracy: float
    interval: tuple[float, float]
    calls_per_question: float
    predictions: dict[str, str | None] = {}


class Advice(Report):
    total: int
    folds: int
    best_single: PanelOption
    best_panel: PanelOption | None
    """What fitting a panel came to, recommended or not. Null with fewer than three models."""
    recommended: PanelOption
    calls_saved: float
    """The share saved against asking every candidate every question."""
    reliability: list[Reliability]
    config: str
    """The text of a medmagi.toml."""
