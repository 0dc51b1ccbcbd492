"""A web screening's request and state: read from the forms, and kept in a folder with its files."""

import re
import unicodedata
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError
from starlette.datastructures import FormData

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError, StoreError
from medmagi.files.output import replacing
from medmagi.results import Frozen
from medmagi.review.screening.request import ScreenRequest
from medmagi.servers.catalog import Catalog
from medmagi.servers.web.wording import in_page_words

SETUP_FILE = "setup.json"


class PilotForm(Frozen):
    sample: int = 50
    likely: int = 50
    known: str = ""

    @classmethod
    def of(cls, form: FormData) -> Self:
        def number(name: str, label: str) -> int:
            digits = unicodedata.normalize("NFKC", typed(form, name)).replace(",", "") or "0"
            if not (digits.isdecimal() and len(digits) < 10):
                raise InputError(say("Give a whole number under “{control}”.", control=label))
            return int(digits)

        sample = number("sample", say("Random records"))
        likely = number("likely", say("Likely includes"))
        if not (sample or likely or typed(form, "known")):
            raise InputError(say("The pilot has no records. Give a number under “Random records”."))
        return cls(sample=sample, likely=likely, known=typed(form, "known"))


class Setup(ScreenRequest):
    """Its `files` are relative to the folder."""

    format_version: Literal[1, 2] = 2
    """Format 1 has each of the criteria as one text, which reads as a list of one."""
    created: str = ""
    models: tuple[str, ...] = ()
    blind: bool = False
    titles_alone: bool = False
    encoding: str = ""
    runs: tuple[str, ...] = ()
    """Every run that was made for it, to be deleted with it."""
    run: str | None = None
    """The one whose votes are shown."""
    trial: PilotForm | None = None
    """Set while that run is a pilot."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / SETUP_FILE).read_bytes())
        except (OSError, ValidationError):
            raise StoreError(
                say("This screening is damaged, or was made by a newer medmagi. Upgrade medmagi.")
            ) from None

    def write(self, folder: Path) -> None:
        with replacing(folder / SETUP_FILE) as file:
            file.write(self.model_copy(update={"format_version": 2}).model_dump_json().encode())

    def with_panel(self, form: FormData) -> Self:
        """As it was typed, so that it can be shown again. Check it before use."""
        models = tuple(dict.fromkeys(map(str, form.getlist("models"))))
        texts = {name: [typed(form, name)] for name in ("include", "exclude")}
        ticks = {name: name in form for name in ("majority", "one_model_excludes")}
        return self.model_copy(update={"models": models, **texts, **ticks})

    def check_form(self, catalog: Catalog) -> None:
        include, exclude = "".join(self.include), "".join(self.exclude)
        if not any(map(str.isalnum, include)):
            raise InputError(say("Fill in “Inclusion criteria”."))
        if max(len(include), len(exclude)) > limits.QUESTION_CHARS:
            raise InputError(
                say(
                    "The criteria are over {n:,} characters. Shorten them.", n=limits.QUESTION_CHARS
                )
            )
        try:
            Settings.checked({"encoding": self.encoding or None}, {})
        except InputError:
            raise InputError(
                say("Under “Text encoding”, give one such as cp932 or cp1252, or leave it empty.")
            ) from None
        if not self.models or not set(self.models) <= catalog.models.keys():
            raise InputError(say("Tick at least one model under “Panel”."))

    def request(self, folder: Path, trial: PilotForm | None = None) -> ScreenRequest:
        changes: dict[str, object] = {"files": [folder / f for f in self.files], "folder": folder}
        if self.titles_alone:
            changes |= {"abstract_column": None, "text_column": [self.title_column or "title"]}
        if trial:
            known = [trial.known] if trial.known else []
            changes |= {"sample": trial.sample or None, "likely": trial.likely, "known": known}
        return self.model_copy(update=changes)


def typed(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""


def for_a_page(error: object, folder: Path) -> str:
    """An error with these pages' controls in place of flags, and without the server's folder."""
    controls = {
        "--text-column Title": say("Screen titles alone"),
        "--text-column": say("Title column"),
        "--title-column": say("Title column"),
        "--abstract-column": say("Abstract column"),
        "--encoding": say("Text encoding"),
        "--include": say("Inclusion criteria"),
        "--exclude": say("Exclusion criteria"),
    }
    own = {say(", or screen any text with --text-column"): ""}
    own |= {flag: f"“{label}”" for flag, label in controls.items()}
    text = in_page_words(str(error), own)
    return re.sub(rf"{re.escape(str(folder))}(?:[/\\]\w+)*[/\\]", "", text)
