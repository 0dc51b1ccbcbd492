"""What the bench commands return."""

# ruff: noqa: RUF012  (these are pydantic models, which copy their defaults)
from typing import Literal

from medmagi.bench.problems import Problem
from medmagi.panel import Member, Rules
from medmagi.results import Ballot, Frozen, Level, Reliability, Result, Support

Mark = Literal["right", "wrong", "tie", "unreadable", "truncated", "failed"]
RowKind = Literal["seat", "majority", "round", "decision", "oracle"]


class Sitting(Frozen):
    """One question and its ballots: all that a run stores, and all that a score is made from.

    A ballot's `details` hold its `cost`, and for a recorded answer the text as `written`.
    The checker's one ballot also holds how many `calls` lie behind it.
    """

    format_version: int = 1
    problem: Problem
    rounds: list[list[Ballot]]
    evidence: list[str] = []
    """The title and address of each reference that the seats were shown."""
    sources_failed: list[str] = []
    search_cost: float | None = 0.0
    certainty: Level | None = None
    """As a model judged it, where the question has a rating to compare with."""


class Row(Frozen):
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


class Section(Frozen):
    points: int
    max_points: int
    pass_mark: int | None = None


class Group(Frozen):
    name: str
    correct: int
    total: int
    points: int
    max_points: int
    required: Section | None = None
    general: Section | None = None
    contraindicated: int | None = None
    passed: bool | None = None
    """Null unless a whole exam with a known pass mark was sat."""


class Category(Frozen):
    name: str
    correct: int
    total: int
    students: float | None


class Pair(Frozen):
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
    """What debate did to the blind round's result."""

    name: str
    debated: int
    wrong_to_right: int
    right_to_wrong: int


class Overlap(Frozen):
    names: list[str]
    both_missed: list[list[int]]
    """Questions that both seats missed. The diagonal holds each seat's own misses."""


class Report(Result):
    suite: str
    rows: list[Row]
    pairs: list[Pair] = []
    turns: list[Turns] = []
    overlap: Overlap | None = None
    conditions: list[str] = []
    warnings: list[str] = []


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
    groups: list[Group]
    categories: list[Category] = []
    macro_f1: float | None = None
    verdicts: dict[str, dict[Support, int]] = {}
    """For a suite of claims: what the checker said of those with each label."""
    certainty: dict[Level, dict[str, int]] = {}
    """For a suite with GRADE ratings: the levels that a model gave to those with each rating."""
    seats: list[Member]
    rounds: int
    fallback: str | None
    cascade: bool
    strict: bool = False

    @property
    def rules(self) -> Rules:
        return Rules(self.rounds, self.fallback, self.cascade)

    @property
    def failed(self) -> bool:
        return bool(self.stopped) or self.counts["failed"] == self.total


class Comparison(Report):
    total: int
    """Questions that every side answered. No others are counted."""


class Option(Frozen):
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
    best_single: Option
    best_panel: Option | None
    """What fitting a panel came to, recommended or not. Null with fewer than three models."""
    recommended: Option
    calls_saved: float
    """The share saved against asking every candidate every question."""
    reliability: list[Reliability]
    config: str
    """The text of a medmagi.toml."""
