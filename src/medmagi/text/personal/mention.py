"""A stretch of text that may identify a person."""

import re
from dataclasses import dataclass
from typing import Literal, Self

Certainty = Literal["sure", "likely", "unknown"]


@dataclass(frozen=True)
class Mention:
    start: int
    text: str
    certainty: Certainty = "sure"
    """A lone surname is "likely". A strange word where a person would stand is "unknown"."""
    is_by_spelling: bool = False
    """Nothing around it marks a person, so it may as well be a place, a brand or a scale."""

    @classmethod
    def of(cls, match: re.Match[str]) -> Self:
        return cls(match.start(), match[0])

    @property
    def end(self) -> int:
        return self.start + len(self.text)
