"""Writes records with what was decided about them, in the format that the file's name asks for."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any, BinaryIO

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.converting import as_cells, as_tags
from medmagi.files.citations.fields import STYLE_OF_SUFFIX, TAGS, Style
from medmagi.files.citations.record import Record
from medmagi.files.citations.ris import nbib_text, ris_text
from medmagi.files.citations.user_columns import UserColumns, user_columns_in
from medmagi.files.output import Writer, check_writable, replacing
from medmagi.files.tables.rows import Typed, cell_text
from medmagi.files.tables.xlsx import OUR_SHEET
from medmagi.files.tables.xlsx_writing import CELL_CHARS, as_number, write_sheet

SUFFIXES = (*STYLE_OF_SUFFIX, ".csv", ".tsv", ".xlsx", ".jsonl")
KEYWORD = "medmagi:"
_LEADING = ("title", "authors", "journal", "year", "abstract", "doi", "pmid")
_FORMULA = re.compile(r"[\t\r]|\s*[=＝]|\s*[-+@].", re.DOTALL)
_NUMBER = re.compile(r"[-+](?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?%?")

Added = Mapping[str, str | int]
"""What goes beside a record, by column name. It has a "decision", or is empty."""
_Slot = tuple[str, int]


def check_destination(
    out: Path, inputs: Iterable[Path], suffixes: Sequence[str] = SUFFIXES
) -> None:
    """Refuse now, and not after a night of calls, a file that could not be written."""
    if out.suffix.lower() not in suffixes:
        raise InputError(
            say(
                "The format of {out} is not known. End its name in {names}.",
                out=out,
                names=", ".join(suffixes),
            )
        )
    check_writable(out)
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(
            say("{out} is an input, which is never overwritten. Choose another --out.", out=out)
        )


def write_records(
    out: Path,
    records: Callable[[], Iterable[Record]],
    added: Iterable[Added],
    added_names: Sequence[str],
    writer: Writer | None = None,
    *,
    numbers: Iterable[int] = (),
    keep: bool = False,
    sheet: str = OUR_SHEET,
    key: str = "",
) -> dict[str, str]:
    """Returns the added columns that had to take another name.

    With no `writer`, `out` is a scratch file of medmagi's own. `keep` is as in `Writer.open`.
    `numbers` are the records' own, which tell apart copies of one paper. A cell in the `key`
    column tells its record, whatever else has changed.
    """
    suffix, pairs = out.suffix.lower(), zip(records(), added, strict=True)
    if style := STYLE_OF_SUFFIX.get(suffix):
        with writer.open(out, keep=keep) if writer else replacing(out) as file:
            file.writelines(_encoded(_tagged(style, *pair)) for pair in pairs)
        return {}
    layout = _OutputColumns.of(records(), added_names)
    theirs = None
    if writer and writer.may_hold_additions(out):
        try:
            blank = dict.fromkeys(added_names, "")
            numbered = zip(records(), chain(numbers, repeat(0)), strict=False)
            rows = (layout.row(record, {**blank, "record_number": n}) for record, n in numbered)
            theirs = user_columns_in(
                out, layout.header, rows, layout.added.values(), writer.encoding, key
            )
        except InputError:
            keep = True
        if theirs and theirs.unplaced:
            keep = True
            message = say(
                "Rows with cells of your own whose records are no longer in {out}: {n:,}.",
                out=out,
                n=theirs.unplaced,
            )
            writer.note(message)
    with writer.open(out, keep=keep, mixed=bool(theirs)) if writer else replacing(out) as file:
        _write_table(file, suffix, layout, pairs, theirs, sheet)
    return {name: taken for name, taken in layout.added.items() if name != taken}


def _write_table(
    file: BinaryIO,
    suffix: str,
    layout: "_OutputColumns",
    pairs: Iterable[tuple[Record, Added]],
    theirs: UserColumns | None,
    sheet: str,
) -> None:
    if suffix == ".jsonl":
        for place, pair in enumerate(pairs):
            typed = theirs.cells.get(place, {}) if theirs else {}
            fields = layout.fields(*pair) | {c.name: cell.value for c, cell in typed.items()}
            file.write(_encoded(json.dumps(fields, ensure_ascii=False, default=cell_text) + "\n"))
        return
    header, longest = layout.header, layout.longest
    rows = (layout.row(*pair, typed=suffix == ".xlsx") for pair in pairs)
    if theirs:
        header = [column.name for column in theirs.columns]
        longest = [length or 0 for length in theirs.arranged(longest)]
        rows = (theirs.arranged(row, place) for place, row in enumerate(rows))
    if suffix == ".xlsx":
        write_sheet(file, header, rows, longest, theirs and theirs.sheet, sheet)
    else:
        _write_delimited(file, header, rows, "\t" if suffix == ".tsv" else ",")


def _encoded(text: str) -> bytes:
    # Half an emoji, which JSON can hold, goes out as the escape that it came in as.
    return text.encode(errors="backslashreplace")


def _tagged(style: Style, record: Record, added: Added) -> str:
    """Reference managers filter on keywords, so an earlier run's must not pass for this one's."""
    keyword = TAGS[style]["keywords"][0]
    tags = [
        (tag, value.replace(KEYWORD, "medmagi-earlier:") if tag == keyword else value)
        for tag, value in as_tags(record, style)
    ]
    note = " | ".join(f"{name}: {value}" for name, value in added.items() if value)
    if added:
        tags.append((keyword, f"{KEYWORD}{added['decision']}"))
        tags.append((TAGS[style]["notes"][0], " ".join(f"medmagi {note}".split())))
    return ris_text(tags) if style == "ris" else nbib_text(tags)


@dataclass(frozen=True)
class _OutputColumns:
    """The columns of all the files, in the order first met, and then the added ones.

    A tagged export has no columns that its owner knows, so there the telling ones lead.
    """

    names: dict[_Slot, str]
    added: dict[str, str]
    order: list[int]
    """Of those columns, as they are written."""
    longest: list[int]
    """For each column, the length of its longest text if a spreadsheet cannot hold that."""

    @classmethod
    def of(cls, records: Iterable[Record], added_names: Sequence[str]) -> "_OutputColumns":
        names: dict[_Slot, str] = {}
        longest: Counter[_Slot] = Counter()
        is_tagged = False
        for record in records:
            is_tagged |= bool(record.tags)
            for slot, (name, value) in _slots(record).items():
                names.setdefault(slot, name)
                if (length := len(cell_text(value))) > CELL_CHARS:
                    longest[slot] = max(longest[slot], length)
        taken = {key for key, _ in names}
        added = {name: _free_name(name, taken) for name in added_names}
        order = list(range(len(names) + len(added)))
        if is_tagged and added:
            lead = ["decision", *((name, 1) for name in _LEADING), *added]
            places = {column: place for place, column in enumerate([*names, *added])}
            order = list(dict.fromkeys([*(places[c] for c in lead if c in places), *order]))
        lengths = [*(longest[slot] for slot in names), *(0 for _ in added)]
        return cls(names, added, order, [lengths[place] for place in order])

    @property
    def header(self) -> list[str]:
        return self._ordered([*self.names.values(), *self.added.values()])

    def row(self, record: Record, added: Added, *, typed: bool = False) -> list[Any]:
        slots = _slots(record)
        values = [slots[slot][1] if slot in slots else None for slot in self.names]
        if typed and record.format == "csv":
            values = [as_number(value) for value in values]
        return self._ordered([*values, *(added[name] for name in self.added)])

    def _ordered(self, cells: list[Any]) -> list[Any]:
        return [cells[place] for place in self.order]

    def fields(self, record: Record, added: Added) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for column, value in as_cells(record).items():
            key = f"{column.name} ({column.repeat + 1})" if column.repeat else column.name
            fields[key] = value
        return fields | {taken: added[name] for name, taken in self.added.items()}


def _slots(record: Record) -> dict[_Slot, tuple[str, Any]]:
    """One file's "Title" and another's "title" share a column. Two in one file do not."""
    seen: dict[str, int] = {}
    slots = {}
    for column, value in as_cells(record).items():
        key = column.name.strip().casefold()
        seen[key] = seen.get(key, 0) + 1
        slots[key, seen[key]] = column.name, value
    return slots


def _free_name(name: str, taken: set[str]) -> str:
    """The user's own "decision" column keeps its name and its content."""
    others = (f"medmagi_{name}" + (f"_{number}" if number > 1 else "") for number in count(1))
    return next(other for other in others if other not in taken) if name in taken else name


def _write_delimited(
    file: BinaryIO, header: list[str], rows: Iterable[list[Any]], separator: str
) -> None:
    # Without the byte-order mark, Excel would not read it as UTF-8.
    text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    text.detach()


def _inert(value: object) -> str:
    """A spreadsheet would run "=2+3", and show "-80 °C storage" as an error."""
    text = cell_text(value)
    is_safe = isinstance(value, Typed) or _NUMBER.fullmatch(text.strip())
    return f"'{text}" if _FORMULA.match(text) and not is_safe else text
