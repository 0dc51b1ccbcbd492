"""The records of a search export in any format. The content tells which, not the file's name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations import other_tagged
from medmagi.files.citations.citation import Citation, citation_in
from medmagi.files.citations.columns import citation_in_row
from medmagi.files.citations.converting import as_cells
from medmagi.files.citations.recognising import export_format
from medmagi.files.citations.record import COLUMN_NAMES, Format, Record
from medmagi.files.citations.tagged import read_entries
from medmagi.files.tables.opening import is_workbook, open_table, record_lines
from medmagi.files.tables.rows import Column, Row, Table, is_blank, name_key


@dataclass(frozen=True)
class Wanted:
    """The columns that a user named."""

    title: str | None = None
    abstract: str | None = None
    others: Mapping[str, str] = field(default_factory=dict)
    """A column's name, and the option that named it. Their text goes into `Record.named`."""
    needs_abstract: bool = True
    title_fix: str = ""
    """What to do about a table with no title column, where that is all that it must have."""

    def names_of(self, part: str) -> Sequence[str]:
        named = {"title": self.title, "abstract": self.abstract}.get(part)
        return [named] if named else COLUMN_NAMES[part]


def read_records(path: Path, wanted: Wanted, encoding: str | None = None) -> Iterator[Record]:
    """Raises InputError for a file that holds none."""
    kind = export_format(path, encoding)
    if kind:
        records: Iterator[Record] = (
            _named(record, wanted) for record in _export_records(path, kind, encoding)
        )
    else:
        records = _table_records(path, wanted, encoding)
    if (first := next(records, None)) is None:
        raise InputError(say("{path} has a header but no records. Check the export.", path=path))
    yield first
    yield from records


def _export_records(path: Path, kind: Format, encoding: str | None) -> Iterator[Record]:
    if kind == "bibtex":
        from medmagi.files.citations.bibtex import read_bibtex

        yield from read_bibtex(path, encoding)
    elif kind == "endnote xml":
        from medmagi.files.citations.endnote_xml import read_endnote_xml

        yield from read_endnote_xml(path)
    else:
        with record_lines(path, encoding) as lines:
            yield from _LINE_READERS[kind](lines)


def _read_ris(lines: Iterable[str]) -> Iterator[Record]:
    for entry in read_entries(lines):
        tags = entry.tags
        yield Record(entry.style, entry.line, citation_in(entry.style, tags), tags)


_LINE_READERS: dict[Format, Callable[[Iterable[str]], Iterator[Record]]] = {
    "ris": _read_ris,
    "wos": other_tagged.read_web_of_science,
    "enw": other_tagged.read_endnote,
    "refworks": other_tagged.read_refworks,
}


def _named(record: Record, wanted: Wanted) -> Record:
    record.named.update((name, _tag_text(record, name)) for name in wanted.others)
    return record


def _tag_text(record: Record, name: str) -> str:
    """By its tag, or by the name of its column in a table of results."""
    cells = [(column.name, text) for column, text in as_cells(record).items()]
    return next((text for tag, text in cells + record.tags if name_key(tag) == name_key(name)), "")


def _table_records(path: Path, wanted: Wanted, encoding: str | None) -> Iterator[Record]:
    # Not "Author" or "Date", which the rows above a header often hold too.
    names = [*wanted.names_of("title"), *wanted.names_of("abstract")]
    header = [*(names if wanted.needs_abstract or wanted.title_fix else ()), *wanted.others]
    with open_table(path, header, encoding) as table:
        named = {
            name: table.require(
                repr(name), name, fix=say("Give one of them to {option}.", option=option)
            )
            for name, option in wanted.others.items()
        }
        parts = {part: _columns_of(table, part, wanted) for part in COLUMN_NAMES}
        kind: Format = "xlsx" if is_workbook(path) else "csv" if table.has_header else "jsonl"
        blank = dict.fromkeys(table.columns if table.has_header else ())
        for row in table.rows:
            texts = {name: row.text(columns) for name, columns in named.items()}
            citation = citation_in_row(row, parts)
            if any(texts.values()) or not _is_section_heading(table, row, citation):
                yield Record(kind, row.line, citation, [], blank | row.cells, texts)


def _is_section_heading(table: Table, row: Row, citation: Citation) -> bool:
    """Words alone in the first column, which is no part of a citation. Abstrackr writes these."""
    if not table.has_header or len(table.columns) < 4 or citation != Citation():
        return False
    first, *rest = row.cells.values()
    return isinstance(first, str) and len(first.split()) > 2 and all(map(is_blank, rest))


def _columns_of(table: Table, part: str, wanted: Wanted) -> list[Column]:
    names = wanted.names_of(part)
    is_named = names is not COLUMN_NAMES[part]
    if part == "title" and wanted.title_fix:
        return table.require(repr(names[0]) if is_named else part, *names, fix=wanted.title_fix)
    if is_named or (part in ("title", "abstract") and wanted.needs_abstract):
        return table.require(repr(names[0]) if is_named else part, *names, fix=_fix(table, part))
    # Two columns named "Language" are no reason to refuse a file.
    keys = [(name_key(column.name), column) for column in table.columns]
    return [column for name in names for key, column in keys if key == name_key(name)]


def _fix(table: Table, part: str) -> str:
    if part == "abstract" and table.find("NIHMS ID"):
        return say(
            "PubMed's CSV has no abstracts. In PubMed choose Save, then Format: PubMed, which has "
            "them. Or screen the titles alone with --text-column Title."
        )
    return say(
        "Say which to use with --{part}-column, or screen any text with --text-column.", part=part
    )
