"""The rows of a file that a person has marked: our own output, or a table of their making."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.fields import COLUMN_NAMES
from medmagi.files.citations.reading import NamedColumns, export_format, read_records
from medmagi.files.citations.record import Record, unwrapped
from medmagi.files.citations.writing import KEYWORD
from medmagi.files.tables.opening import Column, Row, Table, name_key, open_table
from medmagi.files.tables.rows import listing

_FIELDS = {
    "decision": ("decision", "label", "included", "include", "asreview label", "判定", "採否"),
    "human_decision": ("human_decision", "my decision"),
    "human_note": ("human_note",),
    "panel_decision": ("panel_decision",),
    "decided_by": ("decided_by",),
    "record_number": ("record_number", "レコード番号"),
    "duplicate_of": ("duplicate_of",),
    "not_duplicate_of": ("not_duplicate_of",),
    "possible_duplicate_of": ("possible_duplicate_of",),
    "votes": ("votes",),
    "reasons": ("reasons",),
}
_FIELD = re.compile(r"\| (\w+): ([^|]*?)(?= \||$)")
_GUARD = re.compile(r"^'(?=[-+@=＝])")  # put before whatever a spreadsheet would run
_CITED = ("title", "year", "doi", "pmid")
_ROWS_THAT_TELL = 200


class Marked(NamedTuple):
    line: int
    cited: Record
    fields: dict[str, str]
    """By the names of our own columns. One that the file lacks is left out."""


class Unmarked(InputError):
    """A table that has no place for a decision."""


def marked_rows(path: Path, encoding: str | None) -> Iterator[Marked]:
    if export_format(path, encoding):
        yield from map(_tagged, read_records(path, NamedColumns(needs_abstract=False), encoding))
        return
    names = [name for usual in _FIELDS.values() for name in usual]
    with open_table(path, [*names, *_CITED], encoding) as table:
        columns = {field: found for field in _FIELDS if (found := _columns(table, field))}
        if not columns.keys() & {"decision", "human_decision"}:
            raise Unmarked(
                say(
                    "{path} has no decision column. Its columns are: {names}. Name the one with "
                    "your decisions “decision”.",
                    path=path,
                    names=listing(column.name for column in table.columns),
                )
            )
        cited = {part: _named(table, COLUMN_NAMES[part]) for part in _CITED}
        for row in table.rows:
            yield Marked(row.line, Record.of(**_texts(row, cited)), _texts(row, columns))


def written_by(path: Path, encoding: str | None) -> Literal["screen", "dedupe", "either"] | None:
    """By its words, since the user may have deleted any column. None if it is no output of ours.

    Raises InputError if it cannot be read.
    """
    try:
        rows = [row.fields for row in islice(marked_rows(path, encoding), _ROWS_THAT_TELL)]
    except Unmarked:
        return None
    if not any(row.keys() & {"record_number", "human_decision", "votes"} for row in rows):
        return None
    words = Counter(row.get("decision") for row in rows)
    lead = words["include"] + words["exclude"] + words["review"] - words["unique"]
    return "screen" if lead > 0 else "dedupe" if lead < 0 else "either"


def is_spoilt_copy(copy: str, title: str) -> bool:
    """Excel's plain CSV has "?", or a look-alike, for each letter that its code page lacks."""
    return len(copy) == len(title) and all(
        given == own
        or (not own.isascii() and (given == "?" or unicodedata.east_asian_width(own) != "W"))
        for given, own in zip(copy, title, strict=True)
    )


def _texts(row: Row, columns: dict[str, list[Column]]) -> dict[str, str]:
    return {name: _GUARD.sub("", row.text(found)) for name, found in columns.items()}


def _columns(table: Table, field: str) -> list[Column]:
    """Where the input had such a column, ours is the last of medmagi_NAME, medmagi_NAME_2..."""
    ours = re.compile(rf"medmagi{name_key(field)}\d*")
    prefixed = [column for column in table.columns if ours.fullmatch(name_key(column.name))]
    # A column that the user adds may differ from ours only in its case.
    exact = [column for column in table.columns if column.name == field]
    if not prefixed and len(exact) == 1 and "record_number" in (c.name for c in table.columns):
        return exact
    return prefixed[-1:] or next(filter(None, map(table.find, _FIELDS[field])), [])


def _named(table: Table, names: tuple[str, ...]) -> list[Column]:
    return [c for name in names for c in table.columns if name_key(c.name) == name_key(name)]


def _fields_in(note: str) -> dict[str, str]:
    """A seat's reason may imitate a field, so a person's are looked for only after the reasons."""
    panels, mark, rest = note.replace("medmagi", "|", 1).rpartition(" | record_number: ")
    rest, _, human_note = (mark + rest).partition(" | human_note: ")
    first = dict(reversed(_FIELD.findall(panels)))
    fields = {name: first[name] for name in ("decision", "votes", "reasons") if name in first}
    return fields | dict(_FIELD.findall(rest)) | ({"human_note": human_note} if human_note else {})


def _tagged(record: Record) -> Marked:
    """The note says what we wrote, and the keyword is what a reference manager lets one edit."""
    notes = [unwrapped(value) for _, value in record.tags if value.startswith("medmagi decision:")]
    fields = _fields_in("".join(notes[-1:]))
    if fields.get("decision") in ("include", "exclude", "review", "duplicate"):
        fields.setdefault("panel_decision", fields["decision"])  # the first release wrote none
    keywords = [
        word.strip().removeprefix(KEYWORD)
        for _, value in record.tags
        for word in re.split(r"[;,\n]", value)
        if word.strip().startswith(KEYWORD)
    ]
    added = [word for word in keywords if word != fields.get("decision")]
    return Marked(record.line, record, fields | {"decision": (added or keywords or [""])[0]})
