"""Between the pages' controls and a screening: reads them, and names them in messages."""

import re
import unicodedata
from pathlib import Path

from starlette.datastructures import FormData, UploadFile

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.servers.catalog import Catalog
from medmagi.servers.web.screening.setup import Setup, Trial
from medmagi.servers.web.wording import refusal_in_page_words

MOST_FILES = 200


def typed(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""


def uploads_in(form: FormData) -> list[UploadFile]:
    return [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]


def with_panel(setup: Setup, form: FormData) -> Setup:
    """As it was typed, so that it can be shown again. `check` it before use."""
    models = tuple(dict.fromkeys(map(str, form.getlist("models"))))
    texts = {name: typed(form, name) for name in ("include", "exclude")}
    ticks = {name: name in form for name in ("majority", "one_model_excludes")}
    return setup.model_copy(update={"models": models, **texts, **ticks})


def check(setup: Setup, catalog: Catalog) -> None:
    if not any(map(str.isalnum, setup.include)):
        raise InputError(say("Fill in “Inclusion criteria”."))
    if max(len(setup.include), len(setup.exclude)) > limits.QUESTION_CHARS:
        raise InputError(
            say("The criteria are over {n:,} characters. Shorten them.", n=limits.QUESTION_CHARS)
        )
    try:
        Settings.checked({"encoding": setup.encoding or None}, {})
    except InputError:
        raise InputError(
            say("Under “Text encoding”, give one such as cp932 or cp1252, or leave it empty.")
        ) from None
    if not setup.models or not set(setup.models) <= catalog.models.keys():
        raise InputError(say("Tick at least one model under “Panel”."))


def trial_in(form: FormData) -> Trial:
    def number(name: str, label: str) -> int:
        digits = unicodedata.normalize("NFKC", typed(form, name)).replace(",", "") or "0"
        if not (digits.isdecimal() and len(digits) < 10):
            raise InputError(say("Give a whole number under “{control}”.", control=label))
        return int(digits)

    sample = number("sample", say("Random records"))
    likely = number("likely", say("Likely includes"))
    if not (sample or likely or typed(form, "known")):
        raise InputError(say("The pilot has no records. Give a number under “Random records”."))
    return Trial(sample=sample, likely=likely, known=typed(form, "known"))


def for_a_page(error: object, folder: Path) -> str:
    """The readers of files speak to the command's user, of flags and of paths."""
    text = re.sub(rf"{re.escape(str(folder))}(?:[/\\]\w+)*[/\\]", "", str(error))
    text = text.replace(say(", or screen any text with --text-column"), "")
    controls = {
        "--text-column Title": say("Screen titles alone"),
        "--text-column": say("Title column"),
        "--title-column": say("Title column"),
        "--abstract-column": say("Abstract column"),
        "--encoding": say("Text encoding"),
        "--include": say("Inclusion criteria"),
        "--exclude": say("Exclusion criteria"),
    }
    for flag, label in controls.items():
        text = text.replace(flag, f"“{label}”")
    return refusal_in_page_words(text)
