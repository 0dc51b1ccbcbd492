"""Draws an outline in the terminal. Text is never read as markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from medmagi.report.lines import MARKS, Line, one_line, printable
from medmagi.report.plot import as_text

_WIDEST = 100
_STYLES = {"title": "bold", "finding": "bold", "heading": "bold cyan", "warning": "yellow"}
_STYLES |= {"lead": "bold", "status": "bold magenta", "quiet": "dim", "detail": "dim"}
_MARK_STYLES = {"supported": "green", "own": "cyan", "limit": "dim", "unchecked": "yellow"}
_MARK_STYLES["quoted"] = "cyan"


def draw(lines: Sequence[Line]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        # Unwrapped, so that a pipe gets each sentence whole.
        print("\n".join(_plain(line) for line in lines if not line.is_empty).strip())
        return
    console.width = min(console.width, _WIDEST)
    for line in lines:
        if not line.is_empty:
            console.print(_rich(line))
        if line.url:
            console.print(Text(f"    {one_line(line.url)}", "blue"), soft_wrap=True)


def _margin(line: Line) -> str:
    if line.mark:
        return f"  {MARKS[line.mark]} "
    margins = {"item": "  • " if not line.label else "  ", "detail": "    ", "warning": "  ! "}
    margins["quote"] = "      "
    return margins.get(line.kind, "" if line.kind in ("title", "finding", "heading") else "  ")


def _text(line: Line) -> Text:
    text = Text(one_line(line.label) + " " * bool(line.text), "bold") if line.label else Text()
    text = Text.assemble(text, (one_line(line.text), _STYLES.get(line.kind, "")))
    if line.citations:
        text.append(" " + "".join(f"[{number}]" for number in line.citations), "cyan")
    return text


def _plain(line: Line) -> str:
    if line.plot or line.rows:
        rows = (
            as_text(line.plot) if line.plot else (" | ".join(map(one_line, r)) for r in line.rows)
        )
        return "\n".join(f"  {printable(row)}" for row in rows)
    gap = "\n" if line.kind in ("finding", "heading") else ""
    link = f"\n    {one_line(line.url)}" if line.url else ""
    return f"{gap}{_margin(line)}{_text(line).plain}{link}"


def _rich(line: Line) -> RenderableType:
    if line.plot:
        return Text(_plain(line))
    if line.rows:
        return _table(line.rows)
    style = _MARK_STYLES.get(line.mark, "red") if line.mark else _STYLES.get(line.kind, "")
    if not _margin(line):
        return Group(Text(), _text(line))
    row = Table.grid()
    row.add_column(no_wrap=True)
    row.add_column(overflow="fold")
    row.add_row(Text(_margin(line), style), _text(line))
    return row


def _table(rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=box.HORIZONTALS, show_lines=True, show_edge=False, expand=True)
    lengths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, length in zip(rows[0], lengths, strict=True):
        # By the root of its length, so that a long column leaves the others room for whole words.
        table.add_column(name, overflow="fold", ratio=round(length**0.5) if length > 8 else None)
    for row in rows[1:]:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table
