"""The records of a search export in any format. The content tells which, not the file's name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medmagi.errors import InputError
from medmagi.formats.citation import Citation, citation_in
from medmagi.formats.records.converting import as_cells
from medmagi.formats.records.record import COLUMN_NAMES, Format, Record
from medmagi.formats.rows import Column, Row, Table, name_key
from medmagi.formats.tables import is_workbook, open_table, record_lines
from medmagi.formats.tagged import is_tagged, read_entries


@dataclass(frozen=True)
class Wanted:
    """The columns that a user named."""

    title: str | None = None
    abstract: str | None = None
    others: Mapping[str, str] = field(default_factory=dict)
    """A column's name, and the option that named it. Their text goes into `Record.named`."""
    needs_abstract: bool = True

    def names_of(self, part: str) -> Sequence[str]:
        named = {"title": self.title, "abstract": self.abstract}.get(part)
        return [named] if named else COLUMN_NAMES[part]


def read_records(path: Path, wanted: Wanted, encoding: str | None = None) -> Iterator[Record]:
    """Raises InputError for a file that holds none."""
    read = _tagged_records if _is_tagged_file(path, encoding) else _table_records
    records = read(path, wanted, encoding)
    if (first := next(records, None)) is None:
        raise InputError(f"{path} has a header but no records. Check the export.")
    yield first
    yield from records


def _is_tagged_file(path: Path, encoding: str | None) -> bool:
    if is_workbook(path):
        return False
    with record_lines(path, encoding) as lines:
        return is_tagged(lines)


def _tagged_records(path: Path, wanted: Wanted, encoding: str | None) -> Iterator[Record]:
    with record_lines(path, encoding) as lines:
        for entry in read_entries(lines):
            tags = entry.tags
            record = Record(entry.style, entry.line, citation_in(entry.style, tags), tags)
            record.named.update((name, _tag_text(record, name)) for name in wanted.others)
            yield record


def _tag_text(record: Record, name: str) -> str:
    """By its tag, or by the name of its column in a table of results."""
    cells = [(column.name, text) for column, text in as_cells(record).items()]
    return next((text for tag, text in cells + record.tags if name_key(tag) == name_key(name)), "")


def _table_records(path: Path, wanted: Wanted, encoding: str | None) -> Iterator[Record]:
    # Not "Author" or "Date", which the rows above a header often hold too.
    names = [*wanted.names_of("title"), *wanted.names_of("abstract")]
    header = [*(names if wanted.needs_abstract else ()), *wanted.others]
    with open_table(path, header, encoding) as table:
        named = {
            name: table.require(repr(name), name, fix=f"Give one of them to {option}.")
            for name, option in wanted.others.items()
        }
        parts = {part: _columns_of(table, part, wanted) for part in COLUMN_NAMES}
        kind: Format = "xlsx" if is_workbook(path) else "csv" if table.has_header else "jsonl"
        blank = dict.fromkeys(table.columns if table.has_header else ())
        for row in table.rows:
            texts = {name: row.text(columns) for name, columns in named.items()}
            yield Record(kind, row.line, _citation(row, parts), [], blank | row.cells, texts)


def _columns_of(table: Table, part: str, wanted: Wanted) -> list[Column]:
    names = wanted.names_of(part)
    is_named = names is not COLUMN_NAMES[part]
    if is_named or (part in ("title", "abstract") and wanted.needs_abstract):
        fix = f"Say which to use with --{part}-column, or screen any text with --text-column."
        return table.require(repr(names[0]) if is_named else part, *names, fix=fix)
    # Two columns named "Language" are no reason to refuse a file.
    keys = [(name_key(column.name), column) for column in table.columns]
    return [column for name in names for key, column in keys if key == name_key(name)]


def _citation(row: Row, parts: Mapping[str, list[Column]]) -> Citation:
    return Citation.of(**{part: _text(row, columns) for part, columns in parts.items()})


def _text(row: Row, columns: list[Column]) -> str:
    """JSON Lines may hold a list of authors, or of an abstract's paragraphs."""
    value = row.value(columns)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value).strip()
    return row.text(columns)
