"""Reads records from a table, under the column names that each database uses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medmagi.core.language import say
from medmagi.files.citations.fields import COLUMN_NAMES, database_of
from medmagi.files.citations.record import Format, Record, page_range
from medmagi.files.tables.opening import is_workbook, open_table
from medmagi.files.tables.rows import Column, Row, Table, is_blank, name_key

# Embase: "Cancer (2004) 102:4 (253-258)." PubMed: "Cancer. 2004 Aug;102(4):253-8."
# Ovid: "Cancer. 102(4):253-8, 2004 Aug." or, from Embase, "Cancer. 102(4) (pp 253-258), 2004."
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_VOLUME_AND_PAGES = r"(?P<volume>\d+)(?:\((?P<issue>[^)]*)\))?:(?P<pages>[\w-]+)"
_SOURCES = (
    rf"(?P<journal>.+?) \({_YEAR}\)(?: (?P<volume>\d+)(?::(?P<issue>[^(.]*[^(. ]))?)?"
    r"(?:[^(]*\((?P<pages>[\w-]+)\))?",
    rf"(?P<journal>.+?)\. {_YEAR}\b(?:[^;.]*;{_VOLUME_AND_PAGES})?",
    rf"(?P<journal>.+?)\. {_VOLUME_AND_PAGES}, {_YEAR}",
    r"(?P<journal>.+?)\. (?P<volume>\d+)(?: ?\((?P<issue>[^)]*)\))? "
    rf"\(pp (?P<pages>[\w-]+)\), {_YEAR}",
    r"(?P<journal>.+)",
)
_DATABASE = re.compile(
    r"pubmed|medline|embase|scopus|web of science|wos|cochrane|central|cinahl|psycinfo|医中誌", re.I
)


@dataclass(frozen=True)
class NamedColumns:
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


def read_rows(path: Path, wanted: NamedColumns, encoding: str | None) -> Iterator[Record]:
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
            cited, cells = _citation_in(row, parts), blank | row.cells
            record = Record.of(**cited, format=kind, line=row.line, cells=cells, named=texts)
            if any(texts.values()) or not _is_section_heading(table, row, record):
                yield record


def _is_section_heading(table: Table, row: Row, record: Record) -> bool:
    """Words alone in the first column, which is no part of a citation. Abstrackr writes these."""
    if not table.has_header or len(table.columns) < 4 or record != Record():
        return False
    first, *rest = row.cells.values()
    return isinstance(first, str) and len(first.split()) > 2 and all(map(is_blank, rest))


def _columns_of(table: Table, part: str, wanted: NamedColumns) -> list[Column]:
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


def _citation_in(row: Row, columns: Mapping[str, list[Column]]) -> dict[str, str]:
    parts = {part: _text(row, named) for part, named in columns.items()}
    origin, source = parts.pop("origin"), parts.pop("source")
    # Scopus names itself under Source, where others name the journal.
    named = source if _DATABASE.fullmatch(source) else ""
    signed = [name for name in ("Web of Science", "PubMed") if parts.pop(name)]
    parts["database"] = signed[0] if signed else database_of(parts["database"] or named, origin)
    if linked := re.search(r"[?&]id=doi:([^&]+)", origin):  # an OpenURL, which names its own paper
        parts["doi"] = parts["doi"] or linked[1]
    parts["pmid"] = parts["pmid"] or origin * ("pubmed" in origin)
    tagged = parts.pop("tagged pages") * ("Web of Science" not in signed)
    parts["pages"] = page_range(parts["pages"] or tagged, parts.pop("last page"))
    if re.match(r"\d{4}-\d{3}[\dX]", parts["issue"]):  # nbib's IS is the ISSN
        parts["issue"] = ""
    if len(parts["publication_type"]) == 1:  # Web of Science's "J" for a journal
        parts["publication_type"] = ""
    cited = {} if named else _parts_of_source(source)
    if not (cited.get("year") or columns["volume"]):  # in a user's own table it may be anything
        cited = {}
    return {part: text or cited.get(part) or "" for part, text in parts.items()}


def _parts_of_source(source: str) -> dict[str, str | None]:
    matches = (re.match(pattern, source[:300]) for pattern in _SOURCES)
    return next((match.groupdict() for match in matches if match), {})


def _text(row: Row, columns: list[Column]) -> str:
    """JSON Lines may hold a list of authors, or of an abstract's paragraphs."""
    value = row.value(columns)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value).strip()
    return row.text(columns)
