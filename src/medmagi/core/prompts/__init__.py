"""Prompts are the text files beside this one."""

import re
from functools import cache
from pathlib import Path
from string import Template

_BLOCK_TAG = re.compile(r"<(?=\s*/?\s*(?:source|question|opinion|record|claims?)\b)", re.IGNORECASE)


def filled(template: str, /, **values: object) -> str:
    # A placeholder on a line of its own takes its blank line with it when it is empty.
    for empty in (name for name, value in values.items() if value == ""):
        template = template.replace(f"\n\n${empty}\n", "\n")
    return Template(template).safe_substitute(values).strip()


@cache
def packaged(relative: str) -> str:
    return (Path(__file__).parent / relative).read_text("utf-8")


def is_packaged(name: str) -> bool:
    return (Path(__file__).parent / "en" / name).is_file()


def quoted(tag: str, text: str) -> str:
    """Put outside text in a block that it can neither close nor imitate."""
    return f"<{tag}>\n{_BLOCK_TAG.sub('&lt;', text)}\n</{tag}>"
