"""The input of a screening. The flags of `screen` and its Python keywords follow from it."""

from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from medmagi.core.language import language_of, say
from medmagi.core.paths import from_home, names_a_file
from medmagi.core.settings import Settings
from medmagi.core.settings.options import option
from medmagi.errors import InputError
from medmagi.files.citations.writing import check_destination
from medmagi.files.output import check_writable
from medmagi.files.tables.rows import name_key
from medmagi.results import Language
from medmagi.review.request import CheckedRequest, listed
from medmagi.review.screening.verdicts import Decided, Policy


def _flag(name: str, metavar: str | None, description: str, default: Any = None) -> Any:
    return option(default, "run", description, name, metavar)


_Path = Annotated[Path, AfterValidator(from_home)]
_Texts = Annotated[list[str], BeforeValidator(listed)]
_Papers = Annotated[list[str], BeforeValidator(lambda given: list(map(str, listed(given))))]
_UNUSUAL = "If its name is not a usual one."


class ScreenRequest(CheckedRequest):
    files: list[_Path] = Field(default_factory=list)
    include: _Texts = Field(default_factory=list)
    exclude: _Texts = _flag("--exclude", "CRITERIA", "What rules one out.", [])
    out: _Path | None = _flag("--out", "FILE", "Ends in .ris, .nbib, .csv, .tsv, .xlsx or .jsonl.")
    title_column: str | None = _flag("--title-column", "COLUMN", _UNUSUAL)
    abstract_column: str | None = _flag("--abstract-column", "COLUMN", _UNUSUAL)
    text_column: _Texts = _flag("--text-column", "COLUMN", "Screen any text.", [])
    majority: bool = _flag(
        "--majority", None, "Let a majority decide, not only a unanimous panel.", False
    )
    one_model_excludes: bool = _flag(
        "--one-model-excludes", None, "Exclude without a second model's vote.", False
    )
    sample: int | None = _flag("--sample", "N", "Pilot on N random records.")
    labels: str | None = _flag("--labels", "COLUMN", "Your own decisions, to score the panel by.")
    known: _Papers = _flag("--known", "PAPER", "A known include: PMID, DOI, title or a file.", [])
    likely: int | None = _flag(
        "--likely", "N", "Add N likely includes to the pilot. [--sample, with --known]"
    )
    decisions: _Path | None = _flag(
        "--decisions", "FILE", "A person's decisions. They win, and are kept."
    )
    only: _Texts = _flag(
        "--only", "DECISION", "Write only include, exclude, review or duplicate records.", []
    )
    ranked: bool = _flag("--ranked", None, "Write the likeliest includes first.", False)
    prisma: _Path | None = _flag("--prisma", "FILE", "Draw the PRISMA 2020 flow diagram, as SVG.")
    full_text: _Path | None = _flag(
        "--full-text", "FOLDER", "Screen the included records' papers too, and fetch open ones."
    )
    batch: _Path | None = _flag(
        "--batch",
        "FOLDER",
        "Call no model: write batch files to FOLDER/calls, and read FOLDER/results.",
    )
    review: str | None = _flag(
        "--review", "ID", "Go on with a saved review, with its exports and criteria."
    )
    moved: str | None = _flag(
        "--moved", "same|other", "Whether a model at a new address is the one that voted."
    )
    restart: bool = _flag("--restart", None, "Begin a new review, of these files alone.", False)
    titles_alone: bool = False
    folder: Path | None = None
    """Where files are kept for a user who gave no path, and so is shown none."""

    def _check(self) -> None:
        if not (self.files or self.review):
            raise InputError(say("There is no file to screen. Name a search export."))
        if len({path.resolve() for path in self.files}) < len(self.files):
            raise InputError(
                say("A file is named twice, which would spoil the counts. Name it once.")
            )
        if self.sample is not None and self.sample < 1:
            raise InputError(
                say(
                    "Cannot sample {sample!r} records. Give --sample 1 or more.", sample=self.sample
                )
            )
        if self.likely is not None and self.likely < 0:
            raise InputError(say("Give --likely a whole number, 0 or more."))
        if self.text_column and self.abstract_column:
            raise InputError(
                say("--text-column takes the place of --abstract-column. Give only one.")
            )
        if self.labels and name_key(self.labels) in map(name_key, self.text_column):
            raise InputError(
                say("The seats would read the labels. Take that column off --text-column.")
            )
        if not set(self.kept) <= set(get_args(Decided)):
            raise InputError(say("--only takes include, exclude, review or duplicate."))
        if self.moved not in (None, "same", "other"):
            raise InputError(say("--moved takes same or other."))
        if self.prisma and self.is_pilot:
            raise InputError(say("A pilot has no PRISMA diagram. Keep --prisma for the full run."))
        self._check_full_text()

    def _check_full_text(self) -> None:
        if self.full_text and self.is_pilot:
            raise InputError(say("A pilot reads no full texts. Keep --full-text for the full run."))
        if self.full_text and not self.full_text.is_dir():
            raise InputError(
                say(
                    "There is no folder {path}. Make it, and put the papers that you have in it.",
                    path=self.full_text,
                )
            )

    @property
    def is_pilot(self) -> bool:
        """Known includes with nowhere to write a full run must not start one."""
        return bool(self.sample or self.likely or (self.known and not self.out))

    @property
    def kept(self) -> list[str]:
        """The decisions whose records are written; empty for all. "Included" is "include"."""
        words = (word for text in self.only for word in text.replace(",", " ").split())
        return [
            next((each for each in get_args(Decided) if word.lower().startswith(each)), word)
            for word in words
        ]

    @property
    def policy(self) -> Policy:
        return Policy(self.majority, self.one_model_excludes)

    def language(self, settings: Settings) -> Language:
        return settings.language or language_of("\n".join(self.include))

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
