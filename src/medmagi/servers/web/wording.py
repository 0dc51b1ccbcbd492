"""Words messages for a page: in the visitor's language, and naming controls in place of flags."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from medmagi.core.language import say, translated
from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of
from medmagi.results import Message

T = TypeVar("T")

_SETTING_OF = {flag: option.name for option in options_of(Settings) for flag in option.flags}
_FLAG = re.compile(r"(?<![A-Za-z0-9-])(--[a-z][a-z-]*|-[mv])(?![\w-])(?: [A-Z]{4,}\b)?", re.ASCII)


def control_names() -> dict[str, str]:
    """The label on the page of each setting that has one."""
    return {
        "models": say("Panel"),
        "sources": say("Sources"),
        "library": say("Sources"),
        "limit": say("Documents per source"),
        "since": say("Published since (year)"),
        "types": say("Study types"),
        "rounds": say("Most rounds"),
        "fallback": say("Seat that decides a lasting split"),
        "language": say("Language of the result"),
        "refine": say("Refine the query"),
        "summarize": say("Summarise long items"),
        "per_source": say("An answer from each source too"),
        "quick": say("Quick answer"),
    }


def in_page_words(value: T, own: Mapping[str, str] | None = None) -> T:
    """A message, or a result with each message in it, worded again. Other text stays as it is.

    `own` has what this page says in place of a flag, or of a phrase with one.
    """
    reworded: Any = value
    if isinstance(value, Message):
        reworded = _worded(value, own or {})
    elif isinstance(value, list):
        reworded = [in_page_words(each, own) for each in value]
    elif isinstance(value, BaseModel):
        reworded = value.model_copy(update={name: in_page_words(v, own) for name, v in value})
    return cast(T, reworded)


def _worded(message: Message, own: Mapping[str, str]) -> str:
    values = {
        name: _without_flags(v, own) if _FLAG.fullmatch(str(v)) else in_page_words(v, own)
        for name, v in message.values.items()
    }
    try:
        return _without_flags(translated(message.template), own).format(**values)
    except (LookupError, ValueError, TypeError):  # a value that was saved as text, or not at all
        return message


def _without_flags(template: str, own: Mapping[str, str]) -> str:
    def named(flag: re.Match[str]) -> str:
        if flag[1] == "-v":
            return say("the server's verbose log")
        if not (setting := _SETTING_OF.get(flag[1])):
            return flag[0]
        if control := control_names().get(setting):
            return say("“{control}”", control=control)
        return say("the server's “{setting}” setting", setting=setting)

    for phrase, words in own.items():
        template = template.replace(phrase, words)
    return _FLAG.sub(named, template)
