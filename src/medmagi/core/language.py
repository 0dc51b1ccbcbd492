"""English and Japanese: telling them apart, and medmagi's own messages in each."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from medmagi.errors import Stopped
from medmagi.message import Message
from medmagi.results import Language

JAPANESE_LETTERS = r"\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uff66-\uff9f"
_JAPANESE_LETTER = re.compile(f"[{JAPANESE_LETTERS}]")
_current: ContextVar[Language] = ContextVar("language", default="en")


def has_japanese(text: str) -> bool:
    return not text.isascii() and _JAPANESE_LETTER.search(text) is not None


def language_of(text: str) -> Language:
    """Japanese prose is "ja"; an English sentence that names 葛根湯 is still "en"."""
    if not has_japanese(text):
        return "en"
    letters = len(_JAPANESE_LETTER.findall(text))
    return "ja" if letters > len(re.findall("[A-Za-z]+", text)) else "en"


def current_language() -> Language:
    return _current.get()


def speak(language: Language) -> None:
    """Set the language for the rest of a process that does one job."""
    _current.set(language)


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Set the language of `say` and of prompts, for this task and those it starts."""
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def say(english: str, /, **values: object) -> str:
    """Return a message in the current language. Translations are in locales/ja/.

    A message with an {error} says what failed. A stop is nobody's failure, so it stands alone.
    """
    if isinstance(values.get("error"), Stopped):
        return str(values["error"])
    kept = {name: v if isinstance(v, int | float) else str(v) for name, v in values.items()}
    return Message.of(translated(english).format(**values), english, kept)


def joined(*parts: str, between: str = "") -> str:
    """Messages and other text as one message. An f-string or str.join would lose their values."""
    values = {f"part{n}": part for n, part in enumerate(filter(None, parts))}
    template = between.join(f"{{{name}}}" for name in values)
    return Message.of(template.format(**values), template, values)


def translated(english: str) -> str:
    return japanese_messages().get(english, english) if _current.get() == "ja" else english


@cache
def japanese_messages() -> dict[str, str]:
    files = sorted((Path(__file__).parent / "locales" / "ja").glob("*.toml"))
    return {k: v for file in files for k, v in tomllib.loads(file.read_text("utf-8")).items()}


_BY_TYPE = {
    "greater_than": "it must be above {gt}",
    "greater_than_equal": "it must be {ge} or more",
    "less_than": "it must be below {lt}",
    "less_than_equal": "it must be {le} or less",
    "literal_error": "it must be {expected}",
    "too_long": "it may hold {max_length} items at most",
    "too_short": "it must hold {min_length} or more items",
    "string_too_long": "it may hold {max_length} characters at most",
    "string_too_short": "it must hold {min_length} or more characters",
}
_BY_KIND = {
    "int": "it must be a whole number",
    "float": "it must be a number",
    "finite": "it must be a number",
    "bool": "it must be true or false",
    "string": "it must be text",
    "path": "it must be a path",
    "list": "it must be a list",
    "dict": "it must be a table of names and values",
    "model": "it must be a table of names and values",
}


def complaint(problem: Mapping[str, Any]) -> str:
    """pydantic speaks only English. A validator of ours has already chosen its language."""
    wording = _BY_TYPE.get(problem["type"]) or _BY_KIND.get(problem["type"].partition("_")[0])
    if wording and current_language() != "en":
        return say(wording, **problem.get("ctx", {}))
    return str(problem["msg"]).removeprefix("Value error, ")
