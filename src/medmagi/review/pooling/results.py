"""What `pool` returns. Ratios are given as ratios, and intervals are 95% ones."""

from medmagi.results import Frozen, Result
from medmagi.statistics.effects import Measure
from medmagi.statistics.pooling import Method


class LeftOut(Frozen):
    row: int
    study: str
    outcome: str
    reason: str


class PooledStudy(Frozen):
    row: int
    study: str
    numbers: dict[str, float]
    """As they were read, by the name of their column."""
    estimate: float | None = None
    """Null if the study says nothing about this measure."""
    low: float | None = None
    high: float | None = None
    weight: float = 0
    """In percent."""


class PooledEffect(Frozen):
    k: int
    """The number of studies."""
    estimate: float
    low: float
    high: float
    se: float
    """For a ratio, this and tau2 are on the log scale."""
    p: float
    tau2: float | None
    """Null for a common effect."""
    i2: float
    """In percent."""
    q: float
    df: int
    q_p: float


class PerThousand(Frozen):
    baseline: float
    """How many of 1,000 had the outcome in the comparator arms, taken together."""
    baseline_events: int
    baseline_people: int
    difference: float
    """How many more have it with the intervention. Below 0 is fewer."""
    low: float
    high: float


class PooledOutcome(Frozen):
    name: str
    """Empty if the table names no outcomes."""
    studies: list[PooledStudy]
    not_estimable: list[PooledStudy]
    """Those that the method cannot use. `notes` says why."""
    pooled: PooledEffect | None
    absolute: PerThousand | None
    notes: list[str]


class Pooling(Result):
    measure: Measure
    method: Method
    outcomes: list[PooledOutcome]
    left_out: list[LeftOut]
    """The rows that are unconfirmed or incomplete."""
    methods: str
    """For the methods section of a paper."""
    plot: str | None = None
    """The file that the forest plot was written to."""

    @property
    def failed(self) -> bool:
        return not any(outcome.pooled for outcome in self.outcomes)
