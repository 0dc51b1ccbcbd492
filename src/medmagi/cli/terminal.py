"""Draws an outline in the terminal. Text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from medmagi.report.lines import Cell, Line, markers, one_line, printable, signs
from medmagi.report.text import margin, plain, records, to_text

_WIDEST = 100
_STYLES = {"title": "bold", "finding": "bold", "heading": "bold cyan", "warning": "yellow"}
_STYLES |= {"lead": "bold", "status": "bold magenta", "quiet": "dim", "detail": "dim"}
_STYLES["fold"] = _STYLES["heading"]
_MARK_STYLES = {"supported": "green", "own": "cyan", "limit": "dim", "unchecked": "yellow"}
_MARK_STYLES["quoted"] = "cyan"


def draw(lines: Sequence[Line]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        print(to_text(lines), end="")
        return
    console.width = min(console.width, _WIDEST)
    for line in lines:
        if not line.is_empty:
            console.print(_rich(line))
        if line.url:
            console.print(Text(f"    {one_line(line.url)}", "blue"), soft_wrap=True)


def _text(line: Line) -> Text:
    if line.parts:
        return Text(" ").join(map(_text, line.parts))
    if line.kind == "layout":
        return Text(printable(line.text))
    ending = Text.assemble((markers(line), "cyan"), (signs(line)[1], _mark_style(line)))
    label, text = Text(one_line(line.label), "bold"), one_line(line.text)
    said = Text(" ").join(filter(None, [label, Text(text, _STYLES.get(line.kind, ""))]))
    # Wrapped to the next line, a sentence's mark would read as the next sentence's.
    return Text("" if signs(line)[1] else " ").join(filter(None, [said, ending]))


def _mark_style(line: Line) -> str:
    return _MARK_STYLES.get(line.mark, "red") if line.mark else _STYLES.get(line.kind, "")


def _rich(line: Line) -> RenderableType:
    if line.plot:
        return Text(plain(line))
    if line.rows:
        return _records(line.rows) if line.within else _table(line.rows)
    if not margin(line):
        return Group(Text(), _text(line))
    return _beside([(Text(margin(line), _mark_style(line)), _text(line))])


def _beside(rows: Iterable[tuple[Text, Text]]) -> Table:
    grid = Table.grid()
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _records(rows: Sequence[Sequence[Cell]]) -> Group:
    """Columns of sentences would be a few words wide, so each row is set out downwards."""
    drawn: list[RenderableType] = []
    for head, fields in records(rows):
        title = Text(" · ").join(map(_text, head))
        named = [
            (Text(f"    {name}", "dim"), Text("\n").join(map(_text, cell))) for name, cell in fields
        ]
        drawn += [Text()] * bool(drawn) + [_beside([(Text("  "), title)]), _beside(named)]
    return Group(*drawn)


def _table(cells: Sequence[Sequence[Cell]]) -> Table:
    rows = [list(map(str, row)) for row in cells]
    table = Table(box=box.HORIZONTALS, show_lines=True, show_edge=False, expand=True)
    lengths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, length in zip(rows[0], lengths, strict=True):
        # By the root of its length, so that a long column leaves the others room for whole words.
        table.add_column(name, overflow="fold", ratio=round(length**0.5) if length > 8 else None)
    for row in rows[1:]:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table
