"""Draws an outline in the terminal. Text is never read as markup."""

from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from medmagi.report.lines import MARKS, Line, one_line

_WIDEST = 100
_STYLES = {"title": "bold", "finding": "bold", "heading": "bold cyan", "warning": "yellow"}
_STYLES |= {"quiet": "dim", "detail": "dim"}
_MARK_STYLES = {"supported": "green", "unchecked": "yellow"}


def draw(lines: Sequence[Line]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        # Unwrapped, so that a pipe gets each sentence whole.
        print("\n".join(_plain(line) for line in lines if line.text).strip())
        return
    console.width = min(console.width, _WIDEST)
    for line in lines:
        if line.text:
            console.print(_rich(line))
        if line.url:
            console.print(Text(f"    {one_line(line.url)}", "blue"), soft_wrap=True)


def _margin(line: Line) -> str:
    if line.support:
        return f"  {MARKS[line.support]} "
    margins = {"item": "  • " if not line.label else "  ", "detail": "    ", "warning": "  ! "}
    return margins.get(line.kind, "" if line.kind in ("title", "finding", "heading") else "  ")


def _text(line: Line) -> Text:
    text = Text(f"{one_line(line.label)} ", "bold") if line.label else Text()
    text = Text.assemble(text, (one_line(line.text), _STYLES.get(line.kind, "")))
    if line.citations:
        text.append(" " + "".join(f"[{number}]" for number in line.citations), "cyan")
    return text


def _plain(line: Line) -> str:
    gap = "\n" if line.kind in ("finding", "heading") else ""
    link = f"\n    {one_line(line.url)}" if line.url else ""
    return f"{gap}{_margin(line)}{_text(line).plain}{link}"


def _rich(line: Line) -> RenderableType:
    style = _MARK_STYLES.get(line.support, "red") if line.support else _STYLES.get(line.kind, "")
    if not _margin(line):
        return Group(Text(), _text(line))
    row = Table.grid()
    row.add_column(no_wrap=True)
    row.add_column(overflow="fold")
    row.add_row(Text(_margin(line), style), _text(line))
    return row
