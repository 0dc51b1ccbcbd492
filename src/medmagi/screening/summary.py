"""What a screening returns. The decision on each record is in the file that it wrote."""

from typing import Self

from medmagi.batch.estimate import Estimate
from medmagi.batch.intervals import wilson
from medmagi.batch.runner import Progress
from medmagi.results import Frozen, Result
from medmagi.screening.verdicts import Doubt


class FileRead(Frozen):
    path: str
    format: str
    records: int


class Counts(Frozen):
    """read = duplicates + included + excluded + review."""

    read: int
    duplicates: int
    included: int
    excluded: int
    review: int


class Share(Frozen):
    """A proportion from 0 to 1 with its 95% Wilson interval. `value` is null for 0 of 0."""

    count: int
    total: int
    value: float | None
    low: float
    high: float

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        low, high = wilson(count, total)
        value = count / total if total else None
        return cls(count=count, total=total, value=value, low=low, high=high)


class Missed(Frozen):
    """A record that the user included and the panel excluded."""

    record: int
    title: str
    reasons: str


class Pilot(Frozen):
    reading_saved: Share
    """The records that the panel excluded, of those screened."""
    recall: Share | None = None
    """The user's includes that the panel kept, as include or review. Null without labels."""
    precision: Share | None = None
    """The labelled records that the panel kept and the user includes."""
    include_precision: Share | None = None
    """The same for the panel's includes alone."""
    missed: tuple[Missed, ...] = ()
    whole_file: Estimate
    whole_file_tokens: int


class Screening(Result):
    include: str
    exclude: str
    files: list[FileRead]
    out: str | None
    sample: int | None
    """How many records were drawn. The counts and the file then cover only those."""
    seats: dict[str, str]
    """Each seat's model."""
    counts: Counts
    excluded_by: dict[str, int]
    """Exclusions for each of the user's criteria. Those under "" named none of them."""
    review_because: dict[Doubt, int]
    progress: Progress
    voted: int
    """The records on which any seat gave a vote."""
    methods: str
    pilot: Pilot | None = None

    @property
    def failed(self) -> bool:
        return bool(self.progress.stopped) or (self.progress.total > 0 and not self.voted)
