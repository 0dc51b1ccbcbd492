"""The types that every table reader returns: columns, rows and the table."""

import json
import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from medmagi.core.language import say
from medmagi.errors import InputError

HEADER_WITHIN_ROWS = 200
COLUMNS = 16_384  # as in a spreadsheet
_LONGEST_NAME = 200

Cells = tuple[int, Sequence[Any]]
"""A line number and the cells that start on it."""


class Column(NamedTuple):
    name: str
    repeat: int = 0
    """Tells apart columns that share a name, or that have none."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[Column, Any]
    """Values as the file holds them: text in CSV, typed in xlsx and JSON Lines."""

    def value(self, columns: Iterable[Column]) -> Any:
        """The first of these cells that holds something, or None."""
        return next((v for c in columns if not is_blank(v := self.cells.get(c))), None)

    def text(self, columns: Iterable[Column]) -> str:
        return cell_text(self.value(columns)).strip()


@dataclass(frozen=True, slots=True)
class Typed:
    """A cell that a user added to an output, and where it stood."""

    value: Any
    line: int
    place: int


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[Column]
    rows: Iterator[Row]
    """Read once, as they are asked for. Blank rows are left out."""
    has_header: bool = True
    """False for JSON Lines, where each row spells its own keys."""
    sheet: str = ""
    has_other_sheets: bool = False

    def find(self, *names: str) -> list[Column]:
        """The columns with these names, best name first, whatever their case, width or spacing."""
        return [column for name in names for column in self._named(name)]

    def require(self, what: str, *names: str, fix: str = "") -> list[Column]:
        if not (found := self.find(*names)):
            listed = listing(column.name for column in self.columns)
            fix = fix or say("Rename its header.")
            if self.has_header and len(self.columns) == 1:  # a title, more likely than a header
                fix = say(
                    "A header must be within the first {most} rows. {fix}",
                    most=HEADER_WITHIN_ROWS,
                    fix=fix,
                )
            raise InputError(
                say(
                    "{path} has no {what} column. Its columns are: {listed}. {fix}",
                    path=self.path,
                    what=what,
                    listed=listed,
                    fix=fix,
                )
            )
        return found

    def _named(self, name: str) -> list[Column]:
        found = [column for column in self.columns if name_key(column.name) == name_key(name)]
        if self.has_header and len(found) > 1:
            raise InputError(
                say(
                    "{path} has {n} columns named {name!r}, and either could be meant. Rename or "
                    "remove all but one.",
                    path=self.path,
                    n=len(found),
                    name=found[0].name.strip(),
                )
            )
        return found


def letters_of(text: str) -> str:
    """One spelling for "Article Title", "article_title" and "ＡＲＴＩＣＬＥ　ＴＩＴＬＥ"."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


name_key = lru_cache(maxsize=4096)(letters_of)


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value == [] or (isinstance(value, float) and math.isnan(value))


class Percentage(float):
    """A spreadsheet's 0.05 that is shown as 5%."""


def cell_text(value: object) -> str:
    """A cell as a person would type it: 12345678 and never 12345678.0."""
    match value:
        case str():
            return value
        case Typed():
            return cell_text(value.value)
        case None:
            return ""
        case float() if math.isnan(value):
            return ""
        case Percentage():
            return f"{value * 100:.12g}%"
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case list() | dict() | bool():
            return json.dumps(value, ensure_ascii=False)
    return str(value)


def whole_characters(text: str) -> str:
    """JSON can hold half an emoji, which could be neither sent nor stored."""
    return text.encode(errors="replace").decode()


def listing(names: Iterable[str], most: int = 30) -> str:
    shown = [" ".join(name.split())[:40] for name in names if name.strip()]
    first = ", ".join(shown[:most])
    return say("{first} and {n} more", first=first, n=len(shown) - most) if shown[most:] else first


def header_score(cells: Sequence[object], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: its wanted names, then its filled cells."""
    names = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    keys = {name_key(name) for name in names if len(name) <= _LONGEST_NAME}
    return len(keys & set(map(name_key, wanted))), len(names)


def table_under(path: Path, header: Sequence[Any], body: Iterator[Cells], fix: str) -> Table:
    """`fix` is the advice for a row wider than the header; with none, such rows are kept."""
    names = [cell_text(cell) for cell in header]
    if len(names) > COLUMNS:
        raise InputError(
            say(
                "{path} has over {most:,} columns, which is the limit. Remove some.",
                path=path,
                most=COLUMNS,
            )
        )
    columns = columns_named(names)
    return Table(path, columns, _rows(path, columns, body, fix))


def columns_named(names: Iterable[str]) -> list[Column]:
    seen: Counter[str] = Counter()
    columns = []
    for name in names:
        columns.append(Column(name, seen[name]))
        seen[name] += 1
    return columns


def _rows(path: Path, columns: list[Column], body: Iterator[Cells], fix: str) -> Iterator[Row]:
    width = len(columns)
    names = [column.name.strip() for column in columns]
    for line, cells in body:
        if all(map(is_blank, cells)) or _repeats(names, cells):
            continue
        if all(map(is_blank, cells[width:])):
            yield Row(line, dict(zip(columns, cells, strict=False)))
        elif fix:
            raise InputError(
                say(
                    "{path}, line {line}: {n} cells under a header of {width}. {fix}",
                    path=path,
                    line=line,
                    n=len(cells),
                    width=width,
                    fix=fix,
                )
            )
        else:
            wider = [*columns, *(Column("", place) for place in range(width, len(cells)))]
            yield Row(line, dict(zip(wider, cells, strict=True)))


def _repeats(names: list[str], cells: Sequence[object]) -> bool:
    """Exports joined end to end repeat the header, byte-order mark and all."""
    return len(cells) >= len(names) and all(
        cell_text(cell).strip().strip('\ufeff"') == name
        for name, cell in zip(names, cells, strict=False)
    )
