"""An outline as plain text, for a pipe or a note. It is not wrapped, so each sentence is whole."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent
from unicodedata import east_asian_width

from medmagi.report.lines import (
    Cell,
    Line,
    lines_of,
    markers,
    one_line,
    printable,
    sections,
    signs,
    without_folds,
)
from medmagi.report.plot import as_text

Record = tuple[Sequence[Line], list[tuple[str, Sequence[Line]]]]
_AFTER_A_GAP = ("finding", "heading", "fold")
_MARGINS = {"detail": "    ", "warning": "  ! ", "quote": "      ", "layout": "      "}
_MARGINS |= dict.fromkeys(("title", *_AFTER_A_GAP), "")


def to_text(lines: Iterable[Line]) -> str:
    return "\n".join(plain(line) for line in lines if not line.is_empty).strip() + "\n"


def to_note(lines: Iterable[Line]) -> str:
    """For a chart or an e-mail. It counts the withheld sentences, and must not hold their doses."""
    kept = (each for each in sections(without_folds(lines)) if each[0].name != "withheld")
    return to_text(line for section in kept for line in section)


def plain(line: Line) -> str:
    if line.within and line.rows:
        return "\n\n".join("\n".join(_record(*each)) for each in records(line.rows))
    if line.plot or line.rows:
        cells = (" | ".join(one_line(str(cell)) for cell in row) for row in line.rows)
        return "\n".join(f"  {printable(r)}" for r in (as_text(line.plot) if line.plot else cells))
    link = f"\n    {one_line(line.url)}" if line.url else ""
    return "\n" * (line.kind in _AFTER_A_GAP) + _hanging(margin(line), _content(line)) + link


def margin(line: Line) -> str:
    if sign := signs(line)[0]:
        return f"  {sign} "
    return "  • " if line.kind == "item" and not line.label else _MARGINS.get(line.kind, "  ")


def records(rows: Sequence[Sequence[Cell]]) -> Iterator[Record]:
    """Each row as its first cell, then the others by their columns' names, all of one width."""
    names = [one_line(str(name)) for name in rows[0][1:]]
    widest = max(map(_width, names), default=0)
    names = [name + " " * (widest + 2 - _width(name)) for name in names]
    for head, *cells in rows[1:]:
        title = [*lines_of(head)]
        fields: list[tuple[str, Sequence[Line]]] = []
        for name, lines in zip(names, map(lines_of, cells), strict=True):
            if len(lines) == 1 and lines[0].label and not lines[0].text:  # a word needs no line
                title.append(Line("text", f"{name.strip()}: {lines[0].label}"))
            elif not all(line.is_empty for line in lines):
                fields.append((name, lines))
        yield title, fields


def _record(head: Sequence[Line], fields: list[tuple[str, Sequence[Line]]]) -> Iterator[str]:
    yield "  " + " · ".join(map(_content, head))
    for name, cell in fields:
        yield _hanging(f"    {name}", "\n".join(map(_content, cell)))


def _content(line: Line) -> str:
    if line.parts:
        return " ".join(map(_content, line.parts))
    if line.kind == "layout":
        return printable(line.text)
    ending = markers(line) + signs(line)[1]
    return " ".join(filter(None, [one_line(line.label), one_line(line.text), ending]))


def _hanging(start: str, text: str) -> str:
    return start + indent(text, " " * _width(start))[_width(start) :]


def _width(text: str) -> int:
    return sum(2 if east_asian_width(each) in "WF" else 1 for each in text)
