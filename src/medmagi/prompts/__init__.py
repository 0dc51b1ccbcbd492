"""Prompts are the text files beside this one. A file of the same name in the user's folder wins."""

import re
from functools import cache
from pathlib import Path
from string import Template

from medmagi.language import current_language
from medmagi.textfiles import read_text

_BLOCK_TAG = re.compile(r"<(?=\s*/?\s*(?:source|question|opinion|record|claims?)\b)", re.IGNORECASE)


def render(name: str, overrides: Path | None, /, **values: object) -> str:
    """Fill in the $placeholders of the prompt `name`, in the current language."""
    own = own_file(name, overrides)
    text = read_text(own) if own else _packaged(f"{current_language()}/{name}.txt")
    # A placeholder on a line of its own takes its blank line with it when it is empty.
    for empty in (name for name, value in values.items() if value == ""):
        text = text.replace(f"\n\n${empty}\n", "\n")
    return Template(text).safe_substitute(values).strip()


def own_file(name: str, overrides: Path | None) -> Path | None:
    path = overrides / current_language() / f"{name}.txt" if overrides else None
    return path if path and path.is_file() else None


@cache
def _packaged(relative: str) -> str:
    return (Path(__file__).parent / relative).read_text("utf-8")


def quoted(tag: str, text: str) -> str:
    """Put outside text in a block that it can neither close nor imitate."""
    return f"<{tag}>\n{_BLOCK_TAG.sub('&lt;', text)}\n</{tag}>"
