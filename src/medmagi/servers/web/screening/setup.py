"""What a screening in the web app is made of. It is kept in a folder, with the uploaded files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from medmagi.core.language import say
from medmagi.errors import StoreError
from medmagi.files.output import replacing
from medmagi.results import Frozen
from medmagi.review.screening.request import Request
from medmagi.review.screening.verdicts import Policy

SETUP_FILE = "setup.json"


class Trial(Frozen):
    """A pilot's records."""

    sample: int = 50
    likely: int = 50
    known: str = ""


class Setup(Frozen):
    format_version: Literal[1] = 1
    created: str = ""
    files: tuple[str, ...] = ()
    """Relative to the folder."""
    include: str = ""
    exclude: str = ""
    models: tuple[str, ...] = ()
    majority: bool = False
    one_model_excludes: bool = False
    blind: bool = False
    titles_alone: bool = False
    title_column: str = ""
    abstract_column: str = ""
    encoding: str = ""
    runs: tuple[str, ...] = ()
    """Every run that was made for it, to be deleted with it."""
    run: str | None = None
    """The one whose votes are shown."""
    trial: Trial | None = None
    """Set while that run is a pilot."""

    @classmethod
    def read(cls, folder: Path) -> "Setup":
        try:
            return cls.model_validate_json((folder / SETUP_FILE).read_bytes())
        except (OSError, ValidationError):
            raise StoreError(
                say("This screening is damaged, or was made by a newer medmagi. Upgrade medmagi.")
            ) from None

    def write(self, folder: Path) -> None:
        with replacing(folder / SETUP_FILE) as file:
            file.write(self.model_dump_json().encode())

    @property
    def names(self) -> Sequence[str]:
        return [Path(file).name for file in self.files]

    def request(self, folder: Path, trial: Trial | None = None) -> Request:
        return Request(
            files=[folder / file for file in self.files],
            include=[self.include],
            exclude=[self.exclude],
            out=None,
            policy=Policy(self.majority, self.one_model_excludes),
            title_column=self.title_column or None,
            abstract_column=None if self.titles_alone else self.abstract_column or None,
            text_columns=[self.title_column or "title"] if self.titles_alone else [],
            sample=(trial.sample or None) if trial else None,
            likely=trial.likely if trial else None,
            known=[trial.known] if trial and trial.known else [],
            folder=folder,
            screening_id=folder.name,
        )
