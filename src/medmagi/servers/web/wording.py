"""Words messages for a page: in the visitor's language, and naming controls in place of flags."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from medmagi.core.language import say, translated
from medmagi.core.redaction import log
from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of
from medmagi.core.settings.schema import ModelOptions
from medmagi.message import Message
from medmagi.report.lines import Line, printable

T = TypeVar("T")

_SETTING_OF = {flag: option.name for option in options_of(Settings) for flag in option.flags}
_FLAG = re.compile(r"(?<![A-Za-z0-9-])(--[a-z][a-z-]*|-[mv])(?![\w-])(?:[ ][A-Z]{4,}\b)?", re.ASCII)
_FLAG_AS_ASIDE = re.compile(r" ?[(（]--[a-z-]+[)）]")
_SENTENCE = re.compile(r".+?(?:[.;]\s+|。\s*|\n|\Z)", re.S)
_CONFIG_KEYS = "|".join(
    name for name in (*Settings.model_fields, *ModelOptions.model_fields) if "_" in name
)
_OFF_THE_PAGE = re.compile(
    rf"""{_FLAG.pattern}                       # a flag that no control stands for
    | \b[A-Z]{{2,}}(?:_[A-Z]+)+\b              # an environment variable
    | \.(?:toml|env)\b | (?<![{{\w])(?:{_CONFIG_KEYS})\b
    | \bmedmagi\ (?:init|doctor|serve|runs|ask|bench|screen|extract|pool)\b
    | \bollama\ pull\b | \bpip\b
    | \bcommand\b | コマンド""",
    re.ASCII | re.VERBOSE,
)
_KEY_OR_FLAG = re.compile(r"[A-Z_]+_(?:KEY|TOKEN)|--[a-z-]+")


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


def in_page_words(value: T, own: Mapping[str, str] | None = None, *, is_shared: bool = False) -> T:
    """A message, or each message in a result or an outline, worded again. Other text stays.

    `own` has what this page says in place of a flag, or of a phrase with one. A copy or an export
    `is_shared`: its reader has no terminal of ours to look at, so that advice is left out.
    """
    again = partial(in_page_words, own=own, is_shared=is_shared)
    reworded: Any = value
    if isinstance(value, Message):
        reworded = _worded(value, own or {}, is_shared)
    elif isinstance(value, list):
        reworded = [again(each) for each in value]
    elif isinstance(value, Line):
        reworded = replace(value, text=again(value.text))
    elif isinstance(value, BaseModel):
        reworded = value.model_copy(update={name: again(v) for name, v in value})
    return cast(T, reworded)


def _worded(message: Message, own: Mapping[str, str], is_shared: bool) -> str:
    values = {
        name: _without_flags(v, own)
        if _FLAG.fullmatch(str(v))
        else in_page_words(v, own, is_shared=is_shared)
        for name, v in message.values.items()
    }
    said = []
    try:
        for sentence in _SENTENCE.findall(translated(message.template)):
            worded = _without_flags(sentence, own)
            if _is_off_the_page(worded, values):
                _tell_the_terminal(printable(sentence.format(**message.values)).strip())
                worded = "" if is_shared else _where_to_look(sentence)
            said.append(worded.format(**values))
    except (LookupError, ValueError, TypeError):  # a value that was saved as text, or not at all
        return message
    text = "".join(sentence for sentence, _ in groupby(said))
    return text.rstrip("; \n") if said[-1:] == [""] else text


def _is_off_the_page(sentence: str, values: Mapping[str, Any]) -> bool:
    """Whether it is advice that no control can follow. Only our own words are looked at."""
    keys = (name for name, value in values.items() if _KEY_OR_FLAG.fullmatch(str(value)))
    return bool(_OFF_THE_PAGE.search(sentence)) or any(f"{{{key}}}" in sentence for key in keys)


def _where_to_look(advice: str) -> str:
    space = advice[len(advice.rstrip()) :]
    if "medmagi init" in advice:
        return say("See “Set up a model”.") + space
    if not advice.rstrip().endswith((".", "。")) and not advice[0].isupper():  # part of a sentence
        return say("see the terminal that started this server") + space
    return say("The terminal that started this server says what to do.") + space


@lru_cache(maxsize=256)
def _tell_the_terminal(advice: str) -> None:
    """Once, however often its page is drawn."""
    log.warning("%s", advice)


def _without_flags(template: str, own: Mapping[str, str]) -> str:
    def named(flag: re.Match[str]) -> str:
        control = control_names().get(_SETTING_OF.get(flag[1], ""))
        return say("“{control}”", control=control) if control else flag[0]

    for phrase, words in own.items():
        template = template.replace(phrase, words)
    return _FLAG.sub(named, _FLAG_AS_ASIDE.sub("", template))
