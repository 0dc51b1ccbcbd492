"""Splits a document's text into headings, tables and prose, and marks the cited passages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from medmagi.text.gaps import LAID_OUT
from medmagi.text.headings import Outline

Span = tuple[int, int]
Pieces = list[tuple[str, bool]]
"""A text in order, each piece with whether it is marked."""

_LINE = re.compile(
    rf"^(?:#{{1,6}} +(?P<heading>\S.*)|(?P<table>\|.+\|) *|(?P<layout>{LAID_OUT}.*)|.*\S.*)$", re.M
)
_CELL = re.compile(r"(?<=\|)(?:\\.|[^|\\])*+(?=\|)")
_RULE_UNDER_NAMES = re.compile(r"(?:\| *:?-{3,}:? *)+\| *")
_NO_ROW, _BREAK = re.compile(rf"^[^|{LAID_OUT}\n]", re.M), re.compile("\n\n")
# A full line of prose that goes on in lower case. Short lines may be a list of doses.
_WRAPPED = re.compile(rf"^([^|#{LAID_OUT}\n].{{60,}})\n(?=[a-z][a-z ])", re.M)
# In characters.
_SHOWN_WHOLE, _AROUND = 15_000, 3000


@dataclass(frozen=True)
class TableRow:
    cells: list[Pieces]
    is_of_names: bool


@dataclass(frozen=True)
class TextBlock:
    kind: Literal["heading", "table", "layout", "prose"]
    pieces: Pieces
    rows: Sequence[TableRow] = ()


def blocks(text: str, spans: Sequence[Span]) -> Iterator[TextBlock]:
    """The spans count from the start of the text, with its Markdown signs."""

    text = _WRAPPED.sub(r"\1 ", text)

    def marked(start: int, end: int) -> Pieces:
        return highlighted(text[start:end], [(a - start, b - start) for a, b in spans])

    for (kind, _), group in groupby(_LINE.finditer(text), _shape):
        lines = list(group)
        if kind == "heading":
            yield from (TextBlock("heading", marked(*line.span("heading"))) for line in lines)
        elif kind == "table":
            is_a_rule = [bool(_RULE_UNDER_NAMES.fullmatch(line[0])) for line in lines]
            rows = [
                TableRow(
                    [marked(*cell.span()) for cell in _CELL.finditer(text, *line.span())], above
                )
                for line, own, above in zip(lines, is_a_rule, [*is_a_rule[1:], False], strict=True)
                if not own
            ]
            yield TextBlock("table", [], rows)
        else:
            pieces = marked(lines[0].start(), lines[-1].end())
            yield TextBlock("layout" if kind else "prose", pieces)


def stretches(text: str, spans: Sequence[Span]) -> list[Span]:
    """What to show: all of a short text, and of a long one what lies about the passages."""
    if len(text) <= _SHOWN_WHOLE:
        return [(0, len(text))]
    shown: list[Span] = []
    for first, last in sorted(spans) or [(0, _AROUND)]:
        start, end = _opening(text, min(first, len(text)) - _AROUND), max(first, last) + _AROUND
        end = found.start() if (found := _BREAK.search(text, end, end + _AROUND)) else end
        if shown and start <= shown[-1][1]:
            start, end = shown[-1][0], max(end, shown.pop()[1])
        shown.append((start, min(end, len(text))))
    return shown


def _opening(text: str, place: int) -> int:
    """Back to the start of its line, or of its table, so that the rows keep their names."""
    floor = max(0, place - _SHOWN_WHOLE)
    prose = [line.start() for line in _NO_ROW.finditer(text, floor, max(0, place) + 1)]
    return max(prose, default=max(0, place))


def blocks_of(text: str, shown: Sequence[Span], spans: Sequence[Span]) -> Iterator[TextBlock]:
    """Each stretch under the headings that it stands under, with a sign for what is left out."""
    outline, gap = Outline(text), TextBlock("prose", [("[…]", False)])
    for start, end in shown:
        if start:
            yield gap
            over = outline.over(start)[: -1 if text.startswith("#", start) else None]
            yield from (TextBlock("heading", [(each.text, False)]) for each in over)
        yield from blocks(text[start:end], [(a - start, b - start) for a, b in spans])
    if shown[-1][1] < len(text):
        yield gap


def _shape(line: re.Match[str]) -> tuple[str | None, int]:
    """A row of another width belongs to another table, and must not stand under these names."""
    return line.lastgroup, len(_CELL.findall(line["table"] or ""))


def highlighted(text: str, spans: Iterable[Span]) -> Pieces:
    """Spans may overlap, and reach past the text."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        pieces += [(text[done:start], False), (text[start : max(start, end)], True)]
        done = max(start, end)
    return [piece for piece in [*pieces, (text[done:], False)] if piece[0]]
