"""A line of a report. Its text is only ever text: each renderer escapes it for its medium."""

import re
from dataclasses import dataclass
from typing import Literal

from medmagi.report.plot import Plot
from medmagi.results import Sentence, Support

Kind = Literal[
    "title", "lead", "status", "finding", "heading", "text", "item", "detail", "warning", "quiet",
    "table", "plot", "quote",
]  # fmt: skip
Mark = Support | Literal["quoted", "own", "limit"]

MARKS: dict[Mark, str] = {
    "supported": "✓",
    "quoted": "=",
    "own": "◐",
    "limit": "△",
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
    mark: Mark | None = None
    citations: tuple[int, ...] = ()
    url: str | None = None
    rows: tuple[tuple[str, ...], ...] = ()
    """Of a table, with the columns' names first."""
    plot: Plot | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.label or self.rows or self.plot)


def mark_of(sentence: Sentence) -> Mark:
    """A tick needs a judge. Of the other sentences, three kinds are no cause for worry."""
    if sentence.support == "supported" and not sentence.certified_by:
        return "quoted"
    if sentence.support != "unchecked":
        return sentence.support
    if sentence.kind == "limit":
        return "limit"
    return "own" if sentence.basis == "own model" else "unchecked"


def printable(text: str) -> str:
    """Drop escape codes, and the characters that reverse the direction of what follows."""
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
