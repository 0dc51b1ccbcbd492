"""Converts a record to another export format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from medmagi.files.citations.citation import PART_TAGS, Citation, people, unwrapped
from medmagi.files.citations.record import Record
from medmagi.files.citations.tagged import Style, Tags
from medmagi.files.tables.rows import Column, cell_text, is_blank, name_key

_NBIB_TO_RIS = {
    "TI": "TI", "AB": "AB", "FAU": "AU", "DP": "DA", "JT": "T2", "TA": "J2", "VI": "VL", "IP": "IS",
    "IS": "SN", "LA": "LA", "AD": "AD", "PT": "M3", "MH": "KW", "OT": "KW", "OAB": "N2",
}  # fmt: skip
# DA may be a month with no year.
_RIS_TO_NBIB = {ris: nbib for nbib, ris in _NBIB_TO_RIS.items() if ris != "DA"}
_RIS_TO_NBIB |= {"T1": "TI", "N2": "AB", "A1": "FAU", "JF": "JT"}
_COLUMN_TAGS = {
    "url": "UR", "link": "UR", "plink": "UR", "keywords": "KW", "authorkeywords": "KW",
    "issn": "SN", "isbn": "SN", "publisher": "PB",
}  # fmt: skip
NOTE_TAG: dict[Style, str] = {"ris": "N1", "nbib": "GN"}
KEYWORD_TAG: dict[Style, str] = {"ris": "KW", "nbib": "OT"}


def as_cells(record: Record) -> dict[Column, Any]:
    """A tagged record gets the citation's columns, then one for each other tag."""
    if not record.tags:
        return record.cells
    citation, parts = record.citation, PART_TAGS[_style(record)]
    names = ("title", "abstract", "authors", "year", "doi", "pmid")
    cells = {Column(name): getattr(citation, name) for name in names}
    grouped: defaultdict[str, list[str]] = defaultdict(list)
    for tag, value in record.tags:
        # EndNote lists keywords and links a line each, so RIS keeps its line breaks.
        grouped[tag].append(value if _style(record) == "ris" else unwrapped(value))
    shown = {tag: getattr(citation, name) for name in names[:3] for tag in parts[name]}
    shown |= {"PMID": citation.pmid}
    for tag, values in grouped.items():
        if tag not in shown or not all(unwrapped(value) in shown[tag] for value in values):
            cells[Column(tag)] = "\n".join(values)
    return cells | record.cells


def as_tags(record: Record, style: Style) -> Tags:
    """Fields that have no tag of their own in `style` go into a note, so that none is lost."""
    if record.tags and _style(record) == style:
        return record.tags + _note(style, list(_other_cells(record)))
    names = _NBIB_TO_RIS if style == "ris" else _RIS_TO_NBIB
    tags = [(names[tag], unwrapped(value)) for tag, value in record.tags if tag in names]
    others = [(tag, unwrapped(value)) for tag, value in record.tags if tag not in names]
    present = {tag for tag, _ in tags}
    missing = [(tag, value) for tag, value in _cited(record.citation, style) if tag not in present]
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
    return [(NOTE_TAG[style], note)] if note else []


def _cited(citation: Citation, style: Style) -> Iterator[tuple[str, str]]:
    if style == "nbib":
        yield "PMID", citation.pmid  # even if empty: it is what starts a record
    for part, tags in PART_TAGS[style].items():
        text = getattr(citation, part)
        values = people(text) if part == "authors" else [text]
        yield from ((tags[0], value) for value in values if value)
    located = _located_in_ris(citation) if style == "ris" else _located_in_nbib(citation)
    yield from ((tag, value) for tag, value in located if value)


def _located_in_ris(citation: Citation) -> Tags:
    first, _, last = citation.pages.partition("-")
    # An abbreviated range, such as 289-99, stays whole.
    is_range = first.isalnum() and last.isalnum() and len(last) >= len(first)
    return [
        ("SP", first if is_range else citation.pages),
        ("EP", last if is_range else ""),
        ("DO", citation.doi),
        ("AN", citation.pmid),
        ("UR", citation.pmid and f"https://pubmed.ncbi.nlm.nih.gov/{citation.pmid}/"),
        ("DB", citation.database),
    ]


def _located_in_nbib(citation: Citation) -> Tags:
    """PubMed gives a DOI under both tags, and some programs read only AID."""
    doi = citation.doi and f"{citation.doi} [doi]"
    return [("PG", citation.pages), ("LID", doi), ("AID", doi)]


def _other_cells(record: Record) -> Iterator[tuple[str, str]]:
    citation = record.citation
    cited = {citation.title, citation.abstract, citation.authors, citation.journal, citation.doi}
    for column, value in record.cells.items():
        if not is_blank(value) and cell_text(value).strip() not in cited:
            yield column.name, cell_text(value)
