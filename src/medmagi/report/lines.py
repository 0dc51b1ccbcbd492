"""The lines of an outline. Their text is only ever text: each renderer escapes it for its medium.

A heading begins a section. So does a fold, whose section is one click or --details away.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Literal, NamedTuple

from medmagi.report.plot import Plot
from medmagi.results import Sentence, Support

Kind = Literal[
    "title", "lead", "status", "finding", "heading", "text", "item", "detail", "warning", "quiet",
    "table", "plot", "quote", "layout", "fold", "paragraph", "sentence",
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


class Cited(NamedTuple):
    """Where in a reference's text a citation opens."""

    reference: int
    start: int
    end: int


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str
    label: str = ""
    """What stands in the margin of an item: a reference number or a seat's name."""
    mark: Mark | None = None
    citations: tuple[int, ...] = ()
    spans: tuple[Cited, ...] = ()
    url: str | None = None
    opens: int | None = None
    """The number of the reference that its text names."""
    name: str = ""
    """What it is, for a page's styles. A heading's name is that of its section."""
    parts: tuple["Line", ...] = ()
    """The sentences of a paragraph, which are drawn in place of its text."""
    rows: tuple[tuple["Cell", ...], ...] = ()
    """Of a table, with the columns' names first."""
    plot: Plot | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.label or self.rows or self.plot)

    @property
    def within(self) -> list["Line"]:
        """Its sentences, or the lines in its cells."""
        cells = (cell for row in self.rows for cell in row if not isinstance(cell, str))
        return [*self.parts, *chain.from_iterable(cells)]


Cell = str | tuple[Line, ...]


def paragraph(sentences: Sequence[Line]) -> Line:
    text = " ".join(sentence.text for sentence in sentences)
    return Line("paragraph", text, citations=cited_in(sentences), parts=tuple(sentences))


def table(names: Sequence[str], rows: Iterable[Sequence[Iterable[Line]]]) -> Line:
    """A table whose cells hold lines. A column with nothing in it is left out."""
    cells = [[tuple(each for each in cell if not each.is_empty) for cell in row] for row in rows]
    is_filled = [any(column) for column in zip(*cells, strict=True)]
    kept: list[tuple[Cell, ...]] = [tuple(compress(names, is_filled))]
    kept += (tuple(compress(row, is_filled)) for row in cells)
    cited = cited_in(line for row in cells for cell in row for line in cell)
    return Line("table", "", citations=cited, rows=tuple(kept))


def cited_in(lines: Iterable[Line]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(number for line in lines for number in line.citations))


def lines_of(cell: Cell) -> tuple[Line, ...]:
    return (Line("text", cell),) if isinstance(cell, str) else cell


def headed(heading: Line, lines: Iterable[Line]) -> list[Line]:
    """Nothing, where nothing would stand under the heading."""
    body = [line for line in lines if not line.is_empty]
    return [heading, *body] if body else []


def sections(lines: Iterable[Line]) -> list[list[Line]]:
    """Each begins with its heading or fold, except perhaps the first."""
    found: list[list[Line]] = []
    for line in lines:
        if not found or line.kind in ("heading", "fold"):
            found.append([])
        found[-1].append(line)
    return found


def without_folds(lines: Iterable[Line]) -> list[Line]:
    return [line for each in sections(lines) if each[0].kind != "fold" for line in each]


def markers(line: Line) -> str:
    return "".join(f"[{number}]" for number in line.citations)


def signs(line: Line) -> tuple[str, str]:
    """Its mark, before or after its text. In running text the mark follows the citations."""
    sign = MARKS[line.mark] if line.mark else ""
    return ("", sign) if line.kind in ("lead", "sentence") else (sign, "")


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
