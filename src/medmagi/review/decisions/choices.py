"""A person's decision on one record."""

import time
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from medmagi.results import Frozen

Said = Literal["include", "exclude", "review", "duplicate", "distinct", "undo"]
LONGEST_NOTE = 2_000


def _on_one_line(note: str) -> str:
    return " ".join(note.split())[:LONGEST_NOTE]


class Choice(Frozen):
    """One that says nothing is kept too, so that an older decision cannot come back."""

    format_version: int = 1
    decision: Literal["include", "exclude", "review"] | None = None
    duplicate_of: str | None = None
    """The key of the record that this one repeats."""
    distinct: bool = False
    """It is no duplicate, whatever the comparison found."""
    blind: Literal["include", "exclude", "review"] | None = None
    """The person's first decision, if it was made with the votes hidden."""
    note: Annotated[str, AfterValidator(_on_one_line)] = ""
    made: int = Field(default_factory=time.time_ns)

    @property
    def date(self) -> str:
        return date.fromtimestamp(self.made / 1e9).isoformat()

    @property
    def says_something(self) -> bool:
        return bool(self.decision or self.duplicate_of or self.distinct)

    def overturns(self, earlier: "Choice") -> bool:
        return earlier.decision not in (None, self.decision)

    def with_note(self, note: str) -> "Choice":
        return Choice(**self.model_dump(exclude={"made", "note"}), note=note)

    def says_the_same_as(self, other: "Choice") -> bool:
        return self.model_dump(exclude={"made"}) == other.model_dump(exclude={"made"})
