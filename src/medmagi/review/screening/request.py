"""What a user asks to have screened, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from medmagi.core.language import say
from medmagi.core.paths import from_home, names_a_file
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns
from medmagi.files.citations.writing import check_destination
from medmagi.files.output import check_writable
from medmagi.files.tables.rows import name_key
from medmagi.review.screening.verdicts import Decided, Policy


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
    known: Sequence[str] = ()
    """Papers that belong in the review: PMIDs, DOIs, titles, or files of them."""
    likely: int | None = None
    decisions: Path | None = None
    only: Sequence[str] = ()
    ranked: bool = False
    prisma: Path | None = None
    batch: Path | None = None
    folder: Path | None = None
    """Where files are kept for a user who gave no path, and so is shown none."""
    screening_id: str | None = None
    """In the web app, which keeps each screening's decisions apart from any other's."""

    def __post_init__(self) -> None:
        if not self.files:
            raise InputError(say("There is no file to screen. Name a search export."))
        if len({path.resolve() for path in self.files}) < len(self.files):
            raise InputError(
                say("A file is named twice, which would spoil the counts. Name it once.")
            )
        if self.sample is not None and (not isinstance(self.sample, int) or self.sample < 1):
            raise InputError(
                say(
                    "Cannot sample {sample!r} records. Give --sample 1 or more.", sample=self.sample
                )
            )
        if self.likely is not None and (not isinstance(self.likely, int) or self.likely < 0):
            raise InputError(say("Give --likely a whole number, 0 or more."))
        if self.text_columns and self.abstract_column:
            raise InputError(
                say("--text-column takes the place of --abstract-column. Give only one.")
            )
        if self.labels and name_key(self.labels) in map(name_key, self.text_columns):
            raise InputError(
                say("The seats would read the labels. Take that column off --text-column.")
            )
        if not set(self.kept) <= set(get_args(Decided)):
            raise InputError(say("--only takes include, exclude, review or duplicate."))
        if self.prisma and self.is_pilot:
            raise InputError(say("A pilot has no PRISMA diagram. Keep --prisma for the full run."))

    @property
    def is_pilot(self) -> bool:
        """Known includes with nowhere to write a full run must not start one."""
        return bool(self.sample or self.likely or (self.known and not self.out))

    @property
    def kept(self) -> list[str]:
        """The decisions whose records are written; empty for all. "Included" is "include"."""
        words = (word for text in self.only for word in str(text).replace(",", " ").split())
        return [
            next((each for each in get_args(Decided) if word.lower().startswith(each)), word)
            for word in words
        ]

    def shown(self, path: Path) -> str:
        return path.name if self.folder and path.is_relative_to(self.folder) else str(path)

    def require_out(self) -> None:
        """A pilot is run for its figures, and a diagram for itself."""
        if not self.out and (self.only or not (self.is_pilot or self.labels or self.prisma)):
            raise InputError(
                say("The decisions need a file to go to. Add --out screened.xlsx, say.")
            )

    def check_destinations(self) -> None:
        """The output may be its own decisions file, as long as it keeps every record."""
        read = [*self.files, *(from_home(name) for name in self.known if names_a_file(name))]
        marked = [self.decisions] if self.decisions else []
        if self.out:
            is_partial = self.only or self.is_pilot
            check_destination(self.out, read + marked if is_partial else read)
        if self.prisma and self.prisma.suffix.lower() != ".svg":
            raise InputError(say("The PRISMA diagram is drawn as SVG. End its name in .svg."))
        if self.prisma and not self.prisma.parent.is_dir():
            raise InputError(
                say(
                    "There is no folder {path}. Make it, or choose another.",
                    path=self.prisma.parent,
                )
            )
        if self.prisma:
            check_writable(self.prisma)

    @property
    def wanted(self) -> NamedColumns:
        others = dict.fromkeys(self.text_columns, "--text-column")
        others |= {self.labels: "--labels"} if self.labels else {}
        return NamedColumns(self.title_column, self.abstract_column, others, not self.text_columns)
