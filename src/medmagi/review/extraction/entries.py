"""An extraction's entries: the models' readings, and a person's confirmation or correction."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from typing import Literal

from pydantic import Field

from medmagi.batch import digest
from medmagi.errors import Failure
from medmagi.files.tables.rows import letters_of
from medmagi.message import Remark
from medmagi.panel.seating import distinct_models
from medmagi.results import Frozen
from medmagi.review.pooling.conversions import Conversion

ARMS = ("intervention", "comparator")
NUMBERS = tuple(
    f"{arm}_{number}"
    for arm in ARMS
    for number in ("events", "mean", "standard_deviation", "group_size")
)
OUTCOME_CELLS = ("time_point", *NUMBERS, "value_type", "measure", *ARMS)
FIELD_CELL = "value"

Status = Literal["found", "incomplete", "not reported", "not found", "failed", "not read"]
"""Incomplete lacks a number that pooling needs. Not found is for a paper that was read in part."""
Concord = Literal["differ", "one model", "agree", ""]


class Question(Frozen):
    """An outcome, which has numbers for two groups, or a field, which has a few words."""

    kind: Literal["outcome", "field"]
    text: str
    intervention: str = ""
    comparator: str = ""
    stored_key: str = ""
    """For one that is known only from a table, which does not say how its groups were asked for."""

    @property
    def key(self) -> str:
        parts = self.kind, self.text, self.intervention, self.comparator
        return self.stored_key or digest(part.casefold().split() for part in parts)[:8]

    @property
    def cells(self) -> tuple[str, ...]:
        return OUTCOME_CELLS if self.kind == "outcome" else (FIELD_CELL,)


class Paper(Frozen):
    key: str
    """Follows from its text, so that a file may be renamed, moved or annotated."""
    study: str
    file: str
    checksum: str = ""
    doi: str | None = None
    tokens: int = 0


class Quotation(Frozen):
    """Whole sentences or rows: the paper's text from `start` to `end`."""

    text: str
    start: int
    end: int
    page: int | None = None
    columns: str = ""
    """The headings over a table's row."""
    doubt: Remark | None = None
    """Why it may not be what the page prints."""


class Value(Frozen):
    """A number from a model has a quotation, which prints it or what it was derived from."""

    value: float | str
    quotation: Quotation | None = None
    derived: Remark | None = None
    """How code worked it out."""
    conversion: Conversion | None = None
    by_person: bool = False


class Reading(Frozen):
    """One model's answer to one question, after code has verified it."""

    model: str = ""
    status: Status
    values: dict[str, Value] = Field(default_factory=dict)
    """By the name of their cell."""
    context: list[Quotation] = Field(default_factory=list)
    """What else it quoted, such as a table's legend or a median."""
    doubts: list[Remark] = Field(default_factory=list)
    failure: Failure | None = None
    date: str = ""

    @cached_property
    def gist(self) -> Hashable:
        """What two readings must share to agree. Each words the rest in its own way."""
        said = {name: each.value for name, each in self.values.items()}
        numbers = tuple(said.get(name) for name in (*NUMBERS, "value_type"))
        field = str(said.get(FIELD_CELL, ""))
        return self.status, numbers, letters_of(field), tuple(c for c in field if c in "<>≤≥")


class Confirmation(Frozen):
    """A person's word on an entry. It stands alone, so it outlives the readings."""

    version: int = 1
    paper: Paper
    question: Question
    confirmed: bool
    values: dict[str, Value] | None = None
    """All that they saw or typed. Null while the models' values stand unconfirmed."""
    corrected: bool = False
    """Whether those differ from what every model read."""
    note: str = ""
    outcome: str = ""
    """Their own name for it, under which it is pooled."""
    source: str = ""
    """The file that this was typed in."""
    made: int
    """In nanoseconds."""

    @property
    def says_something(self) -> bool:
        return bool(self.confirmed or self.values or self.note or self.outcome)


class Entry(Frozen):
    """One paper's answer to one question."""

    paper: Paper
    question: Question
    readings: list[Reading] = Field(default_factory=list)
    person: Confirmation | None = None

    @property
    def id(self) -> str:
        return entry_id(self.paper.key, self.question.key)

    @property
    def name(self) -> str:
        return (self.person and self.person.outcome) or self.question.text

    @property
    def answers(self) -> list[Reading]:
        return [each for each in self.readings if not each.failure]

    @property
    def offered(self) -> Reading:
        """One model's whole reading, as values from two could be of different time points."""
        if not self.answers:
            return self.readings[0] if self.readings else Reading(status="not read")
        return fullest(self.answers)

    @property
    def values(self) -> dict[str, Value]:
        """The person's, or else those offered."""
        theirs = self.person.values if self.person else None
        return self.offered.values if theirs is None else theirs

    def as_read_in(self, reading: Reading) -> "Entry":
        """With that reading's values in place of any others."""
        person = self.person and self.person.model_copy(update={"values": None})
        return self.model_copy(update={"readings": [reading], "person": person})

    @property
    def confirmed(self) -> bool:
        return self.person is not None and self.person.confirmed

    @property
    def status(self) -> str:
        if not (self.person and self.person.values is not None):
            return self.offered.status
        if not self.confirmed:
            return "edited"
        return "corrected" if self.person.corrected else "confirmed"

    @property
    def agreement(self) -> Concord:
        if len({each.gist for each in self.answers}) > 1:
            return "differ"
        models = distinct_models([each.model for each in self.answers])
        return "agree" if models > 1 else "one model" if models else ""

    @property
    def rank(self) -> int:
        """Its place in the order of checking. Agreement decides nothing else."""
        is_doubted = bool(self.offered.doubts) or self.offered.status != "found"
        order = (self.agreement == "differ", is_doubted, self.agreement != "agree", True)
        return len(order) if self.confirmed else order.index(True)


def entry_id(paper: str, question: str) -> str:
    return f"{paper}-{question}"


def is_complete(cells: Collection[str]) -> bool:
    """Whether these are all that pooling needs, or a field's one."""
    needs = (("events", "group_size"), ("mean", "standard_deviation", "group_size"))
    has_all = (all(f"{arm}_{n}" in cells for arm in ARMS for n in numbers) for numbers in needs)
    return FIELD_CELL in cells or any(has_all)


def fullest(readings: Sequence[Reading]) -> Reading:
    """One that found something, then the one that most share, then the most as printed."""
    shared = Counter(each.gist for each in readings)

    def worth(reading: Reading) -> tuple[bool, bool, int, int]:
        status = reading.status
        printed = sum(not each.derived for name, each in reading.values.items() if name in NUMBERS)
        return status == "found", status == "incomplete", shared[reading.gist], printed

    return max(readings, key=worth)
