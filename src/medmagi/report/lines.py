"""A line of a report. Its text is only ever text: each renderer escapes it for its medium."""

import re
from dataclasses import dataclass
from typing import Literal

from medmagi.results import Support

Kind = Literal["title", "finding", "heading", "text", "item", "detail", "warning", "quiet"]

MARKS: dict[Support, str] = {
    "supported": "✓",
    "unchecked": "?",
    "unsupported": "✗",
    "contradicted": "✗",
}
_CONTROL = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str
    label: str = ""
    """What stands in the margin of an item: a reference number or a seat's name."""
    support: Support | None = None
    citations: tuple[int, ...] = ()
    url: str | None = None


def printable(text: str) -> str:
    """Drop escape codes, and the characters that reverse the direction of what follows."""
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
