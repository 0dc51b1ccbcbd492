"""Converts a record to another export format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from medmagi.files.citations.fields import OTHER_COLUMN_NAMES, TAGS, TAGS_READ, Style
from medmagi.files.citations.record import Record, Tags, people, pubmed_link, unwrapped
from medmagi.files.citations.ris import tags_for
from medmagi.files.tables.rows import Column, cell_text, is_blank, name_key

# These mean the same in RIS and nbib, so their tags are renamed and their values left alone.
_ALIKE = (
    "other_abstract", "title", "abstract", "authors", "journal", "journal_abbreviation", "volume",
    "issue", "issn", "language", "address", "publication_type", "keywords",
)  # fmt: skip
_RENAMED: dict[Style, dict[str, str]] = {
    "ris": {tag: TAGS["ris"][name][0] for name in (*_ALIKE, "date") for tag in TAGS["nbib"][name]},
    # Not the date, which in RIS may be a month with no year.
    "nbib": {tag: TAGS["nbib"][name][0] for name in _ALIKE for tag in TAGS["ris"][name]},
}
_COLUMN_TAGS = {
    name_key(column): TAGS["ris"][name][0]
    for name, columns in OTHER_COLUMN_NAMES.items()
    for column in columns
}
_CITED = (
    "title", "abstract", "authors", "year", "journal", "publication_type", "language", "volume",
    "issue",
)  # fmt: skip


def as_cells(record: Record) -> dict[Column, Any]:
    """A tagged record gets the citation's columns, then one for each other tag."""
    if not record.tags:
        return record.cells
    parts = TAGS_READ[_style(record)]
    names = ("title", "abstract", "authors", "journal", "year", "doi", "pmid")
    cells = {Column(name): getattr(record, name) for name in names}
    grouped: defaultdict[str, list[str]] = defaultdict(list)
    for tag, value in record.tags:
        # EndNote lists keywords and links a line each, so RIS keeps its line breaks.
        grouped[tag].append(value if _style(record) == "ris" else unwrapped(value))
    shown = {tag: getattr(record, name) for name in names[:3] for tag in parts[name]}
    shown |= {"PMID": record.pmid}
    for tag, values in grouped.items():
        if tag not in shown or not all(unwrapped(value) in shown[tag] for value in values):
            cells[Column(tag)] = "\n".join(values)
    return cells | record.cells


def as_tags(record: Record, style: Style) -> Tags:
    """Fields that have no tag of their own in `style` go into a note, so that none is lost."""
    if record.tags and _style(record) == style:
        return record.tags + _note(style, list(_other_cells(record)))
    names = _RENAMED[style]
    tags = [(names[tag], unwrapped(value)) for tag, value in record.tags if tag in names]
    others = [(tag, unwrapped(value)) for tag, value in record.tags if tag not in names]
    present = {tag for tag, _ in tags}
    missing = [(tag, value) for tag, value in _cited(record, style) if tag not in present]
    for name, text in _other_cells(record):
        if style == "ris" and (tag := _COLUMN_TAGS.get(name_key(name))):
            tags += [(tag, each.strip()) for each in (text.split(";") if tag == "KW" else [text])]
        else:
            others.append((name, text))
    return missing + tags + _note(style, others)


def _style(record: Record) -> Style:
    return "nbib" if record.format == "nbib" else "ris"


def _note(style: Style, fields: Tags) -> Tags:
    """One for all of them: a reference manager may list each note as an item."""
    note = " | ".join(f"{name}: {text}" for name, text in fields)
    return [(TAGS[style]["notes"][0], note)] if note else []


def _cited(record: Record, style: Style) -> Iterator[tuple[str, str]]:
    if style == "nbib":
        yield "PMID", record.pmid  # even if empty: it is what starts a record
    for name in _CITED:
        text = getattr(record, name)
        values = people(text) if name == "authors" else [text]
        yield from ((TAGS[style][name][0], value) for value in values if value)
    if style == "ris":
        located = _located_in_ris(record)
    else:
        located = [("PG", record.pages), *tags_for(style, {"doi": [record.doi] * bool(record.doi)})]
    yield from ((tag, value) for tag, value in located if value)


def _located_in_ris(record: Record) -> Tags:
    first, _, last = record.pages.partition("-")
    # An abbreviated range, such as 289-99, stays whole.
    is_range = first.isalnum() and last.isalnum() and len(last) >= len(first)
    return [
        ("SP", first if is_range else record.pages),
        ("EP", last if is_range else ""),
        ("DO", record.doi),
        ("AN", record.pmid or record.registration),
        ("UR", pubmed_link(record.pmid)),
        ("DB", record.database),
    ]


def _other_cells(record: Record) -> Iterator[tuple[str, str]]:
    cited = {record.title, record.abstract, record.authors, record.journal, record.doi}
    for column, value in record.cells.items():
        if not is_blank(value) and cell_text(value).strip() not in cited:
            yield column.name, cell_text(value)
