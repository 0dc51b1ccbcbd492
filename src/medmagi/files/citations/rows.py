"""Reads records from a table, under the column names that each database uses."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

from medmagi.core.language import say
from medmagi.files.citations.fields import (
    CLINICAL_TRIALS,
    COLUMN_NAMES,
    ICTRP,
    Registry,
    provenance,
)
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
_OF_A_JOURNAL = (
    *COLUMN_NAMES["volume"], *COLUMN_NAMES["issue"], *COLUMN_NAMES["pages"],
    "ISSN", "CENTRAL ID", "Cochrane Review ID",
)  # fmt: skip
_TOTALS = ("total", "grandtotal", "合計", "集計", "総計")
_LINE_BREAK = re.compile(r"<br ?/?>|[\r\n|]", re.IGNORECASE)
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
        kind: Format = "xlsx" if is_workbook(path) else "csv" if table.has_header else "jsonl"
        yield from records_in(table, kind, wanted)


def records_in(table: Table, kind: Format, wanted: NamedColumns) -> Iterator[Record]:
    named = {
        name: table.require(
            repr(name), name, fix=say("Give one of them to {option}.", option=option)
        )
        for name, option in wanted.others.items()
    }
    registries = [
        each
        for each in (CLINICAL_TRIALS, ICTRP)
        if _find(table, [each.number]) and _find(table, each.telling)
    ]
    parts = {part: _columns_of(table, part, wanted, bool(registries)) for part in COLUMN_NAMES}
    # A user's own "Source" may be anything. Beside these, it is where the paper appeared.
    names_a_journal = bool(_find(table, _OF_A_JOURNAL))
    blank = dict.fromkeys(table.columns if table.has_header else ())
    were_whole = True  # some programs leave out each row's last empty cells
    for row, following in pairwise(chain(table.rows, [None])):
        assert row
        if not following and _is_totals(row):
            return
        texts = {name: row.text(columns) for name, columns in named.items()}
        cited = _citation_in(row, parts, names_a_journal)
        for registry in registries:
            cited |= _registration_in(row, registry, cited)
        is_whole = len(row.cells) >= len(table.columns)
        is_short = kind == "csv" and not following and were_whole and not is_whole
        were_whole &= is_whole
        record = Record.of(
            **cited,
            format=kind,
            line=row.line,
            cells=blank | row.cells,
            named=texts,
            is_cut_off=is_short and _ends_in_mid_line(table.path),
        )
        if any(texts.values()) or not _is_section_heading(table, row, record):
            yield record


def _is_totals(row: Row) -> bool:
    """A spreadsheet's own label, and then only numbers."""
    label, *sums = [str(cell) for cell in row.cells.values() if not is_blank(cell)] or [""]
    return name_key(label) in _TOTALS and not any(map(str.isalpha, "".join(sums)))


def _ends_in_mid_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4))
        return not file.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def _is_section_heading(table: Table, row: Row, record: Record) -> bool:
    """Words alone in the first column, which is no part of a citation. Abstrackr writes these."""
    if not table.has_header or len(table.columns) < 4 or record != Record():
        return False
    first, *rest = row.cells.values()
    return isinstance(first, str) and len(first.split()) > 2 and all(map(is_blank, rest))


def _columns_of(table: Table, part: str, wanted: NamedColumns, of_trials: bool) -> list[Column]:
    names = wanted.names_of(part)
    is_named = names is not COLUMN_NAMES[part]
    if part == "title" and wanted.title_fix:
        return table.require(repr(names[0]) if is_named else part, *names, fix=wanted.title_fix)
    is_needed = wanted.needs_abstract and (
        part == "title" or (part == "abstract" and not of_trials)
    )
    if is_named or is_needed:
        return table.require(repr(names[0]) if is_named else part, *names, fix=_fix(table, part))
    return _find(table, names)


def _find(table: Table, names: Iterable[str]) -> list[Column]:
    """Unlike `Table.find`, it takes two columns named "Language" for no reason to refuse."""
    keys = [(name_key(column.name), column) for column in table.columns]
    return [column for name in names for key, column in keys if key == name_key(name)]


def _fix(table: Table, part: str) -> str:
    if part == "abstract" and table.find("NIHMS ID"):
        return say(
            "PubMed's CSV has no abstracts. In PubMed choose Save, then Format: PubMed, which has "
            "them. Or screen the titles alone with --text-column Title."
        )
    return say(
        "Say which to use with {flag}, or screen any text with --text-column.",
        flag=f"--{part}-column",
    )


def _citation_in(
    row: Row, columns: Mapping[str, list[Column]], names_a_journal: bool
) -> dict[str, str]:
    parts = {part: _text(row, named) for part, named in columns.items()}
    origin, source = parts.pop("origin"), parts.pop("source")
    # Scopus names itself under Source, where others name the journal.
    named = source if _DATABASE.fullmatch(source) else ""
    signed = [name for name in ("Web of Science", "PubMed") if parts.pop(name)]
    found = provenance(parts["database"] or named, parts.pop("accession"), origin)
    parts["database"] = signed[0] if signed else found["database"]
    parts["registration"] = found["registration"]
    if linked := re.search(r"[?&]id=doi:([^&]+)", origin):  # an OpenURL, which names its own paper
        parts["doi"] = parts["doi"] or linked[1]
    parts["pmid"] = parts["pmid"] or found["pmid"] or origin * ("pubmed" in origin)
    tagged = parts.pop("tagged pages") * ("Web of Science" not in signed)
    parts["pages"] = page_range(parts["pages"] or tagged, parts.pop("last page"))
    if re.match(r"\d{4}-\d{3}[\dX]", parts["issue"]):  # nbib's IS is the ISSN
        parts["issue"] = ""
    if len(parts["publication_type"]) == 1:  # Web of Science's "J" for a journal
        parts["publication_type"] = ""
    cited = {} if named else _parts_of_source(source)
    if not (cited.get("year") or names_a_journal):
        cited = {}
    return {part: text or cited.get(part) or "" for part, text in parts.items()}


def _registration_in(row: Row, registry: Registry, cited: Mapping[str, str]) -> dict[str, str]:
    """Empty for a paper, since one table may hold the exports of several databases."""
    cells = {name_key(column.name): row.text([column]) for column in row.cells}

    def filled(names: Iterable[str]) -> dict[str, str]:
        return {name: text for name in names if (text := cells.get(name_key(name)))}

    if cited["journal"] or not (number := cells.get(name_key(registry.number))):
        return {}
    lines = (
        f"{name}: {'; '.join(filter(None, map(str.strip, _LINE_BREAK.split(text))))}"
        for name, text in filled(registry.description).items()
        if text != cited["title"]
    )
    return {
        "registration": number,
        "database": registry.name,
        "publication_type": "Trial registration",
        "year": cited["year"] or " ".join(filled(registry.date).values()),
        "abstract": cited["abstract"] or "\n".join(lines),
    }


def _parts_of_source(source: str) -> dict[str, str | None]:
    matches = (re.match(pattern, source[:300]) for pattern in _SOURCES)
    return next((match.groupdict() for match in matches if match), {})


def _text(row: Row, columns: list[Column]) -> str:
    """JSON Lines may hold a list of authors, or of an abstract's paragraphs."""
    value = row.value(columns)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value).strip()
    return row.text(columns)
