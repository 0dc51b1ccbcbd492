"""One number, with everything around it that changes what it means."""

from dataclasses import dataclass
from typing import Literal

from medmagi.answer.checking.quantities.units import Unit

Bound = Literal["", "<", ">", "~"]
Role = Literal["", "count", "whole", "one in", "ratio", "p", "fraction", "points", "confidence"]
WHOLES: tuple[Role, ...] = ("whole", "one in")


@dataclass(frozen=True)
class Schedule:
    hours: float
    """Between one dose and the next."""
    is_total: bool = False
    """True of "daily" and "/day", which do not say into how many doses the amount is split."""


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    value: float
    """Without its sign: "−2.3" is fairly retold as "2.3 lower"."""
    step: float = 1.0
    """The place of its last digit: 0.1 for 2.5."""
    unit: Unit | None = None
    implied: Unit | None = None
    """A unit that it may have without saying so, like the 10 in "10 or 20 mg"."""
    schedule: Schedule | None = None
    is_frequency: bool = False
    """It is a schedule and nothing else: "twice daily"."""
    is_incidental: bool = False
    """A source need not spell it out: "the two groups", the 19 of COVID-19."""
    is_negative: bool = False
    bound: Bound = ""
    role: Role = ""
    owner: str = ""
    """The drug named just before a dose."""
    up_to: float | None = None
    """The other end of the range that it opens."""
    rate: tuple[float, float] | None = None
    """Both figures of "4.8 per 100,000", on each of them."""

    @property
    def is_dose(self) -> bool:
        return self.unit is not None and self.unit.is_dose
