"""What a user asks to have screened, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medmagi.errors import InputError
from medmagi.formats.records.reading import Wanted
from medmagi.formats.rows import name_key
from medmagi.screening.verdicts import Policy


@dataclass(frozen=True)
class Request:
    files: Sequence[Path]
    include: Sequence[str]
    exclude: Sequence[str]
    out: Path | None
    policy: Policy
    title_column: str | None = None
    abstract_column: str | None = None
    text_columns: Sequence[str] = ()
    sample: int | None = None
    labels: str | None = None
    restart: bool = False

    def __post_init__(self) -> None:
        if not self.files:
            raise InputError("There is no file to screen. Name a search export.")
        if len({path.resolve() for path in self.files}) < len(self.files):
            raise InputError("A file is named twice, which would spoil the counts. Name it once.")
        if self.sample is not None and (not isinstance(self.sample, int) or self.sample < 1):
            raise InputError(f"Cannot sample {self.sample!r} records. Give --sample 1 or more.")
        if self.text_columns and self.abstract_column:
            raise InputError("--text-column takes the place of --abstract-column. Give only one.")
        if self.labels and name_key(self.labels) in map(name_key, self.text_columns):
            raise InputError("The seats would read the labels. Take that column off --text-column.")

    def require_out(self) -> None:
        """A pilot is run for its figures, so it alone may do without a file."""
        if not (self.out or self.sample or self.labels):
            raise InputError("The decisions need a file to go to. Add --out screened.xlsx, say.")

    @property
    def wanted(self) -> Wanted:
        others = dict.fromkeys(self.text_columns, "--text-column")
        others |= {self.labels: "--labels"} if self.labels else {}
        return Wanted(self.title_column, self.abstract_column, others, not self.text_columns)
