"""Reads the forms of the screening pages, and words errors for them."""

import re
import shutil
import unicodedata
from pathlib import Path
from typing import Self

from starlette.datastructures import FormData, UploadFile

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.report.events import describe
from medmagi.results import Frozen
from medmagi.review.decisions.choice import LONGEST_NOTE
from medmagi.review.record_store import Export
from medmagi.review.screening.pilot import Draw
from medmagi.review.screening.review import Review
from medmagi.review.screening.reviewers import ModelMoved
from medmagi.review.screening.saved import Setup
from medmagi.review.screening.verdicts import criterion_of
from medmagi.servers.catalog import Catalog
from medmagi.servers.web.wording import in_page_words

READING = ("title_column", "abstract_column", "encoding")
MOST_FILES = 200
_LONGEST_NAME = 60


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

    @classmethod
    def like(cls, drawn: Draw, review: Review) -> Self:
        papers = map(review.stored.record, sorted(drawn.known))
        known = [*(each.pmid or each.doi or each.title for each in papers), *drawn.not_found]
        return cls(sample=len(drawn.at_random), likely=len(drawn.likely), known="\n".join(known))


def with_panel(setup: Setup, form: FormData) -> Setup:
    """As it was typed, so that it can be shown again. Check it before use."""
    models = tuple(dict.fromkeys(map(str, form.getlist("models"))))
    texts = {name: [typed(form, name)] for name in ("include", "exclude")}
    ticks = {name: name in form for name in ("majority", "one_model_excludes", "titles_alone")}
    return setup.model_copy(update={"models": models, **texts, **ticks})


def check_panel(setup: Setup, catalog: Catalog) -> None:
    include, exclude = "".join(setup.include), "".join(setup.exclude)
    if not any(map(str.isalnum, include)):
        raise InputError(say("Fill in “Inclusion criteria”."))
    if max(len(include), len(exclude)) > limits.QUESTION_CHARS:
        raise InputError(
            say("The criteria are over {n:,} characters. Shorten them.", n=limits.QUESTION_CHARS)
        )
    if not setup.models or not set(setup.models) <= catalog.models.keys():
        raise InputError(say("Tick at least one model under “Panel”."))


def exports_in(form: FormData, scratch: Path, settings: Settings) -> list[Export]:
    reading = {name: typed(form, name) or None for name in READING}
    reading["encoding"] = reading["encoding"] or settings.encoding
    try:
        Settings.checked({"encoding": reading["encoding"]}, {})
    except InputError:
        raise InputError(
            say("Under “Text encoding”, give one such as cp932 or cp1252, or leave it empty.")
        ) from None
    if not (paths := uploads_in(form, scratch)):
        raise InputError(say("Choose a file under “Search exports”."))
    return [Export.of(path, path.name, **reading) for path in paths]


def uploads_in(form: FormData, scratch: Path) -> list[Path]:
    uploads = [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]
    return [_saved(upload, scratch / str(number)) for number, upload in enumerate(uploads)]


def _saved(upload: UploadFile, folder: Path) -> Path:
    """Under the name that its owner knows it by, as far as that is safe in a path."""
    name = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", upload.filename or "")[-1])
    path = folder / (name[-_LONGEST_NAME:].strip(" .") or "upload")
    try:
        folder.mkdir()
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
    except OSError as error:
        raise InputError(
            say("The file cannot be kept: {cause}. Make room on the server.", cause=error.strerror)
        ) from None
    return path


def typed(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""


def in_words(decision: str | None) -> str:
    return {
        "include": say("Include"),
        "yes": say("Include"),
        "exclude": say("Exclude"),
        "no": say("Exclude"),
        "review": say("Unsure"),
        "maybe": say("Unsure"),
        "duplicate": say("Duplicate"),
        "distinct": say("Not a duplicate"),
        "undo": say("No decision"),
        None: say("No vote"),
    }[decision]


WORDING = {
    "in_words": in_words,
    "in_page_words": in_page_words,
    "criterion_of": criterion_of,
    "describe": describe,
    "longest_note": LONGEST_NOTE,
}
"""What the templates of a page that decides something call."""


def for_a_page(error: object, folder: Path | str) -> str:
    """An error with these pages' controls in place of flags, and without the server's folder."""
    controls = {
        "--text-column Title": say("Screen titles alone"),
        "--text-column": say("Title column"),
        "--title-column": say("Title column"),
        "--abstract-column": say("Abstract column"),
        "--encoding": say("Text encoding"),
        "--include": say("Inclusion criteria"),
        "--exclude": say("Exclusion criteria"),
        "--outcome": say("Outcomes"),
        "--field": say("Fields"),
    }
    own = {say(", or screen any text with --text-column"): ""}
    own[say("Run the same command again to resume.")] = ""
    own |= {flag: f"“{label}”" for flag, label in controls.items()}
    text = in_page_words(
        say("Answer the question above first.") if isinstance(error, ModelMoved) else str(error),
        own,
    )
    return re.sub(rf"{re.escape(str(folder))}(?:[/\\]\w+)*[/\\]", "", text)
