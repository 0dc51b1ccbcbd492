"""Ratios from runs that took turns, so that load on the machine falls on both sides alike."""

import statistics
from dataclasses import dataclass

TURNS = 5


@dataclass(frozen=True)
class Ratio:
    each: list[float]

    @classmethod
    def of(cls, above, below):
        return cls([a / b for a, b in zip(above, below, strict=True)])

    @property
    def median(self):
        return statistics.median(self.each)

    def __str__(self):
        spread = f"{min(self.each):.2f}-{max(self.each):.2f}"
        return f"{self.median:.2f} × ({spread} over {len(self.each)} pairs)"
