"""How a record looks in another format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from medmagi.formats.citation import PART_TAGS, Citation, unwrapped
from medmagi.formats.records.record import Record
from medmagi.formats.rows import Column, cell_text, is_blank
from medmagi.formats.tagged import Style, Tags

_NBIB_TO_RIS = {
    "TI": "TI", "AB": "AB", "FAU": "AU", "DP": "DA", "JT": "T2", "TA": "J2", "VI": "VL", "IP": "IS",
    "PG": "SP", "IS": "SN", "LA": "LA", "AD": "AD", "PT": "M3", "MH": "KW", "OT": "KW", "OAB": "N2",
}  # fmt: skip
_RIS_TO_NBIB = {ris: nbib for nbib, ris in _NBIB_TO_RIS.items()}
_RIS_TO_NBIB |= {"T1": "TI", "N2": "AB", "A1": "FAU", "JF": "JT"}
NOTE_TAG: dict[Style, str] = {"ris": "N1", "nbib": "GN"}
KEYWORD_TAG: dict[Style, str] = {"ris": "KW", "nbib": "OT"}


def as_cells(record: Record) -> dict[Column, Any]:
    """A tagged record gets the citation's columns, then one for each other tag."""
    if record.format not in ("ris", "nbib"):
        return record.cells
    citation, parts = record.citation, PART_TAGS["ris" if record.format == "ris" else "nbib"]
    names = ("title", "abstract", "authors", "year", "doi", "pmid")
    cells = {Column(name): getattr(citation, name) for name in names}
    grouped: defaultdict[str, list[str]] = defaultdict(list)
    for tag, value in record.tags:
        # EndNote lists keywords and links a line each, so RIS keeps its line breaks.
        grouped[tag].append(value if record.format == "ris" else unwrapped(value))
    shown = {tag: getattr(citation, name) for name in names[:3] for tag in parts[name]}
    shown |= {"PMID": citation.pmid}
    for tag, values in grouped.items():
        if tag not in shown or not all(unwrapped(value) in shown[tag] for value in values):
            cells[Column(tag)] = "\n".join(values)
    return cells


def as_tags(record: Record, style: Style) -> Tags:
    """Fields that have no tag of their own in `style` go into a note, so that none is lost."""
    if record.format == style:
        return record.tags
    names = _NBIB_TO_RIS if style == "ris" else _RIS_TO_NBIB
    tags = [(names[tag], unwrapped(value)) for tag, value in record.tags if tag in names]
    others = [(tag, unwrapped(value)) for tag, value in record.tags if tag not in names]
    # One note for all of them: a reference manager may list each note as an item.
    if note := " | ".join(f"{name}: {text}" for name, text in [*others, *_other_cells(record)]):
        tags.append((NOTE_TAG[style], note))
    present = {tag for tag, _ in tags}
    missing = [(tag, value) for tag, value in _cited(record.citation, style) if tag not in present]
    return missing + tags


def _cited(citation: Citation, style: Style) -> Iterator[tuple[str, str]]:
    if style == "nbib":
        yield "PMID", citation.pmid  # even if empty: it is what starts a record
    for part, tags in PART_TAGS[style].items():
        text = getattr(citation, part)
        values = _people(text) if part == "authors" else [text]
        yield from ((tags[0], value) for value in values if value)
    if citation.doi:
        yield ("DO", citation.doi) if style == "ris" else ("LID", f"{citation.doi} [doi]")
    if citation.pmid and style == "ris":
        yield "AN", citation.pmid
        yield "UR", f"https://pubmed.ncbi.nlm.nih.gov/{citation.pmid}/"


def _people(authors: str) -> list[str]:
    """ "Yang, Z.; Xu, J." and PubMed's "Yang Z, Xu J" are both two people."""
    listed_by_commas = ";" not in authors and re.match(r"[^,]+ [A-Z.]{1,6},", authors)
    return [name.strip() for name in re.split("," if listed_by_commas else "[;；、\n]", authors)]


def _other_cells(record: Record) -> Iterator[tuple[str, str]]:
    citation = record.citation
    cited = {citation.title, citation.abstract, citation.authors, citation.journal, citation.doi}
    for column, value in record.cells.items():
        if not is_blank(value) and cell_text(value).strip() not in cited:
            yield column.name, cell_text(value)
