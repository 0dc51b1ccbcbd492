"""Validates the search filters: year, study type and domain."""

import re
import unicodedata
from datetime import date
from functools import cache
from typing import Annotated, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

from medmagi.core.language import japanese_messages, say
from medmagi.results import Design

_OTHER_NAMES = {
    "rct": "randomised trial",
    "randomised": "randomised trial",
    "randomised controlled trial": "randomised trial",
    "practice guideline": "guideline",
    "observational study": "observational",
    "animal": "animal study",
    "registration": "trial registration",
    "web": "web page",
}


def _year(value: object) -> int:
    text = unicodedata.normalize("NFKC", str(value)).strip()
    # Many records give no month, so a later day of the year could not be honoured.
    match = re.fullmatch(r"(\d{4})(?:年|(?:[-/.]0?1){0,2})", text)
    if not match or not 1700 <= int(match[1]) <= date.today().year + 1:
        raise ValueError(say("give a past year in four digits, such as 2020"))
    return int(match[1])


def study_type(name: str) -> Design | None:
    """The design that a name stands for: in either language, singular or plural."""
    return _designs_by_key().get(_key(name))


@cache
def _designs_by_key() -> dict[str, Design]:
    names = {name: name for name in get_args(Design)}
    names |= {japanese_messages().get(name, name): name for name in names} | _OTHER_NAMES
    return {_key(name): design for name, design in names.items()}


def _design(value: object) -> Design:
    if design := study_type(str(value)):
        return design
    raise ValueError(
        say(
            "{value!r} is no study type; use {names}",
            value=value,
            names=", ".join(get_args(Design)),
        )
    )


def _key(name: str) -> str:
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())
    return re.sub(r"(?:ies|y|[ie]s|e|s)$", "", letters.replace("ized", "ised"))


def _domain(value: str) -> str:
    """A pasted address, *.example.org and .gov all name a domain and everything under it."""
    text = unicodedata.normalize("NFKC", value).strip()
    if text == "*":
        return text
    host = urlsplit(text if "://" in text else f"//{text}").hostname or ""
    host = host.strip("*.").removeprefix("www.")
    if not re.fullmatch(r"[\w-]+(?:\.[\w-]+)*", host):
        raise ValueError(say("{value!r} is not one domain; write it like who.int", value=value))
    return host.encode("idna").decode()


Year = Annotated[int, BeforeValidator(_year)]
StudyType = Annotated[Design, BeforeValidator(_design)]
Domain = Annotated[str, AfterValidator(_domain)]
