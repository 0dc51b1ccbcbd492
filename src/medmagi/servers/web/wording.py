"""Messages as a page says them: in its language, and naming its controls in place of flags.

A result holds its messages as text, in the language of its question. Each is recognised here by
its entry in the table of translations, and said again.
"""

import re
from dataclasses import dataclass
from functools import cache
from string import Formatter
from typing import Any, TypeVar

from medmagi.core.language import current_language, japanese_messages, say
from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of
from medmagi.results import Language, Result

R = TypeVar("R", bound=Result)
Parts = list[tuple[str, str | None]]
"""Each stretch of fixed text, and the placeholder after it."""

_SETTING_OF = {flag: option.name for option in options_of(Settings) for flag in option.flags}
_FLAG = re.compile(r"(?<![A-Za-z0-9-])(--[a-z][a-z-]*|-[mv])(?![\w-])(?: [A-Z]{4,}\b)?", re.ASCII)
_MESSAGE_FIELDS = {"notes", "note", "error", "doubts", "doubt", "reasons"}
# A label or a phrase, as against a message, may be in ordinary text by chance.
_SHORTEST_MESSAGE = 20


@dataclass(frozen=True)
class _Message:
    found_as: Parts
    said_as: Parts
    clue: str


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
        "combined": say("One combined answer"),
        "quick": say("Quick answer"),
    }


def in_page_words(text: str) -> str:
    for message in _messages(current_language()):
        if message.clue in text and (found := _found(message.found_as, text)):
            before, values, after = found
            said = (
                _without_flags(fixed) + _value(values.get(name or "", ""))
                for fixed, name in message.said_as
            )
            return in_page_words(before) + "".join(said) + in_page_words(after)
    return text


def refusal_in_page_words(text: str) -> str:
    """A refusal holds no source's or model's words, so any flag in it is ours."""
    return _without_flags(in_page_words(text))


def result_in_page_words(result: R) -> R:
    return result.model_validate(_reworded(result.model_dump()))


def _reworded(value: Any, *, is_a_message: bool = False) -> Any:
    if isinstance(value, dict):
        # A sentence's reason is a model's own text, unless code decided it.
        by_code = "support" in value and "basis" in value and value["basis"] is None
        by_code = by_code or value.get("reason") in (value.get("doubts") or ())
        fields = _MESSAGE_FIELDS | ({"reason"} if by_code else set())
        return {k: _reworded(v, is_a_message=k in fields) for k, v in value.items()}
    if isinstance(value, list):
        return [_reworded(each, is_a_message=is_a_message) for each in value]
    return in_page_words(value) if is_a_message and isinstance(value, str) else value


@cache
def _messages(language: Language) -> list[_Message]:
    """Those that a page in this language would not show as they are. The longest come first."""
    messages = []
    for english, japanese in japanese_messages().items():
        is_a_phrase = not (english.endswith((".", "}")) or _FLAG.search(english))
        if is_a_phrase or sum(len(fixed) for fixed, _ in _parts(english)) < _SHORTEST_MESSAGE:
            continue
        own, other = (english, japanese) if language == "en" else (japanese, english)
        names_a_flag = _FLAG.search(own) or "{flag}" in own
        for form in map(_parts, [other, own] if names_a_flag else [other]):
            clue = max((fixed for fixed, _ in form), key=len)
            messages += [_Message(form, _parts(own), clue)] if len(clue.strip()) > 3 else []
    return sorted(messages, key=lambda message: -sum(len(fixed) for fixed, _ in message.found_as))


def _parts(template: str) -> Parts:
    return [(fixed, name) for fixed, name, _, _ in Formatter().parse(template)]


def _found(parts: Parts, text: str) -> tuple[str, dict[str, str], str] | None:
    """The text before the message, its placeholders' values, and the text after it."""
    values: dict[str | None, str] = {}
    pending = None
    for fixed, name in parts:
        if (at := text.find(fixed)) < 0:
            return None
        values[pending], text, pending = text[:at], text[at + len(fixed) :], name
    if pending:
        values[pending], text = text, ""
    return values.pop(None), {name: value for name, value in values.items() if name}, text


def _value(text: str) -> str:
    return _without_flags(text) if _FLAG.fullmatch(text) else in_page_words(text)


def _without_flags(text: str) -> str:
    def named(flag: re.Match[str]) -> str:
        if flag[1] == "-v":
            return say("the server's verbose log")
        if not (setting := _SETTING_OF.get(flag[1])):
            return flag[0]
        if control := control_names().get(setting):
            return say("“{control}”", control=control)
        return say("the server's “{setting}” setting", setting=setting)

    return _FLAG.sub(named, text)
