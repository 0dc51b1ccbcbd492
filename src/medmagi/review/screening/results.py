"""What a screening returns. The decision on each record is in the file that it wrote."""

import gzip
import json
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, PrivateAttr

from medmagi.batch.estimate import Estimate
from medmagi.batch.runner import Progress
from medmagi.core.language import say, speaking
from medmagi.errors import InputError
from medmagi.files.citations.searches import SearchStamp
from medmagi.files.tables.frames import frame_of
from medmagi.results import Frozen, Result
from medmagi.review.full_text.results import FullText
from medmagi.review.prisma import Flow, drawing_of
from medmagi.review.screening.verdicts import Doubt
from medmagi.statistics.intervals import wilson

_NUMBERS = ("duplicate_of", "possible_duplicate_of", "not_duplicate_of", "rank")


class FileRead(Frozen):
    path: str
    format: str
    records: int


class Counts(Frozen):
    """read = duplicates + included + excluded + review. A person's decisions are counted in."""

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
    records: int | None = None
    """How many of a sample the panel judged. Null when the whole file was scored."""
    whole_file: Estimate | None = None
    """Null for the pilot of an earlier run."""
    whole_file_tokens: int | None = None
    known: int = 0
    """The known includes that were added to the sample."""
    likely: int = 0
    """The records added for their likeness to the criteria and the known includes."""
    not_found: tuple[str, ...] = ()
    """Known includes that are in none of the files: the search missed them."""


class Agreement(Frozen):
    """Between a person and the panel, on the records that both included or excluded."""

    both_include: int
    both_exclude: int
    only_person_includes: int
    only_panel_includes: int
    share: Share
    kappa: float | None
    """Cohen's. Null when both always gave one and the same decision."""
    blind: int
    """Those that the person decided before being shown the votes. That first decision counts."""


class Human(Frozen):
    """What a person decided."""

    included: int
    excluded: int
    unsure: int
    overruled: int
    """Includes and excludes of the panel's that the person changed."""
    merged: int
    unmerged: int
    """Duplicates and possible duplicates that the person kept as records of their own."""
    agreement: Agreement | None
    dates: tuple[str, str]
    """Of the first decision and the last."""

    @property
    def decided(self) -> int:
        return self.included + self.excluded + self.unsure


@dataclass(frozen=True)
class ScreenedRows:
    """The screened records, for a Python caller."""

    packed: bytes
    """JSON Lines, compressed: most callers never ask for the rows."""
    index: Any = None
    """Of the DataFrame that was screened."""

    def rows(self) -> list[dict[str, Any]]:
        rows = [json.loads(line) for line in gzip.decompress(self.packed).splitlines()]
        for row in rows:
            row.update((name, None) for name in _NUMBERS if row.get(name) == "")
        return rows

    def frame(self) -> Any:
        frame = frame_of(self.rows())
        if self.index is not None:
            frame.index = self.index
        ours = [name for name in _NUMBERS if name in frame and f"medmagi_{name}" not in frame]
        return frame.astype(dict.fromkeys(ours, "Int64"))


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
    """Exclusions for each of the user's criteria. Those under "" named none, or are a person's."""
    review_because: dict[Doubt, int]
    progress: Progress
    voted: int
    """The records on which any seat gave a vote."""
    failed_votes: dict[str, int] = Field(default_factory=dict)
    """By seat, the records on which its call gave no vote."""
    methods: str
    pilot: Pilot | None = None
    human: Human | None = None
    possible_duplicates: int = 0
    """Records that were kept and screened, and that a person should compare with another."""
    searches: tuple[SearchStamp, ...] = ()
    """The searches that `medmagi search --out` recorded in the files."""
    flow: Flow | None = None
    """The numbers of the PRISMA diagram. Null for a sample."""
    full_text: FullText | None = None
    written: int | None = None
    """How many records `out` holds."""
    renamed: dict[str, str] = Field(default_factory=dict)
    """The added columns that took another name, since the input has one of theirs."""
    prisma: str | None = None
    _table: ScreenedRows | None = PrivateAttr(None)

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each record with what was decided about it, as `out` has them."""
        return self._records().rows()

    def to_pandas(self) -> Any:
        """The same as a DataFrame, with the index of the one that was screened."""
        return self._records().frame()

    def to_svg(self) -> str:
        """The PRISMA 2020 flow diagram."""
        if self.flow is None:
            raise InputError(say("This run has no PRISMA diagram. Screen the whole file."))
        with speaking(self.language):
            return drawing_of(self.flow)

    def _records(self) -> ScreenedRows:
        if self._table is None:
            raise InputError(say("A saved run holds no records. Call medmagi.screen again."))
        return self._table

    @property
    def failed(self) -> bool:
        if self.full_text and self.full_text.failed:
            return True
        return bool(self.progress.stopped) or (self.progress.total > 0 and not self.voted)
