"""One number, with everything around it that changes what it means."""

from dataclasses import dataclass

from medmagi.text.quantities.units import Unit, converted


@dataclass(frozen=True)
class Schedule:
    hours: float
    """Between one dose and the next."""
    is_total: bool = False
    """True of "daily" and "/day", which do not say into how many doses the amount is split."""
    or_hours: float = 0
    """The other end of a range: "every 4 to 6 hours"."""

    @property
    def ends(self) -> set[float]:
        return {self.hours, self.or_hours or self.hours}

    def fits(self, given: "Schedule") -> bool:
        """Twice daily is daily too, and a month is called four weeks."""
        every_day = self.is_total and self.hours == 24 and given.hours < 24
        return every_day or self.overlaps(given, 0.085 if self.hours > 600 else 0)

    def overlaps(self, other: "Schedule", slack: float) -> bool:
        latest_start, earliest_end = (
            max(map(min, (self.ends, other.ends))),
            min(map(max, (self.ends, other.ends))),
        )
        return latest_start <= earliest_end * (1 + slack + 1e-9)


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
    schedule: Schedule | None = None
    is_frequency: bool = False
    """It is a schedule and nothing else: "twice daily"."""
    is_incidental: bool = False
    """A source need not spell it out: "the two groups", the 19 of COVID-19."""
    is_negative: bool = False
    is_approximate: bool = False
    is_change: bool = False
    """It is given as a difference: "12 mg less"."""
    owner: str = ""
    """The word just before a dose or after its "of", which is often its drug."""
    sentence: str = ""
    """All the text that it was read from, in lower case."""
    up_to: float | None = None
    """The other end of the range that it opens."""

    @property
    def is_dose(self) -> bool:
        return self.unit is not None and self.unit.is_dose

    @property
    def row(self) -> str:
        """In a table, the first cell of its row."""
        return self.sentence.partition("|")[0].strip() if "|" in self.sentence else ""

    @property
    def roundness(self) -> float:
        """The place of the last digit that is not zero: 1000 for 12,000 and 0.1 for 2.5."""
        digits, exponent = f"{self.value:.9e}".split("e")
        return float(10.0 ** (int(exponent) - len(digits.rstrip("0").partition(".")[2])))

    def in_unit_of(self, other: "Quantity") -> float | None:
        """None unless both have units that measure one thing."""
        return converted(self.value, self.unit, other.unit) if self.unit and other.unit else None
