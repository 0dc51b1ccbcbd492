"""What the tags of RIS and nbib mean, and how a record looks in another format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from medmagi.batch.records.record import Citation, Record, doi_in
from medmagi.batch.records.rows import Column, cell_text, is_blank
from medmagi.batch.records.tagged import Style, Tags

# The first of a part's tags is the one written. Reading takes the first that is filled.
_PARTS: dict[Style, dict[str, tuple[str, ...]]] = {
    "ris": {
        "title": ("TI", "T1", "CT", "BT"),
        "abstract": ("AB", "N2"),
        "authors": ("AU", "A1"),
        "year": ("PY", "Y1", "DA"),
        "journal": ("T2", "JF", "JO", "JA"),
        "design": ("M3",),
        "language": ("LA",),
    },
    "nbib": {
        "title": ("TI", "BTI", "TT"),
        "abstract": ("AB", "OAB"),
        "authors": ("FAU", "AU", "CN"),
        "year": ("DP",),
        "journal": ("JT", "TA"),
        "design": ("PT",),
        "language": ("LA",),
    },
}
_NBIB_TO_RIS = {
    "TI": "TI", "AB": "AB", "FAU": "AU", "DP": "DA", "JT": "T2", "TA": "J2", "VI": "VL", "IP": "IS",
    "PG": "SP", "IS": "SN", "LA": "LA", "AD": "AD", "PT": "M3", "MH": "KW", "OT": "KW", "OAB": "N2",
}  # fmt: skip
_RIS_TO_NBIB = {ris: nbib for nbib, ris in _NBIB_TO_RIS.items()}
_RIS_TO_NBIB |= {"T1": "TI", "N2": "AB", "A1": "FAU", "JF": "JT"}
NOTE_TAG: dict[Style, str] = {"ris": "N1", "nbib": "GN"}
KEYWORD_TAG: dict[Style, str] = {"ris": "KW", "nbib": "OT"}
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|nlm\.nih\.gov/pubmed)/(\d+)")

_Values = defaultdict[str, list[str]]


def citation_in(style: Style, tags: Tags) -> Citation:
    values = _by_tag(tags)
    parts = {part: _first(values, names) for part, names in _PARTS[style].items()}
    # Some exports put a copyright line in one of the two tags, and the abstract in the other.
    abstracts = (text for tag in _PARTS[style]["abstract"] for text in values[tag])
    parts["abstract"] = "\n".join(dict.fromkeys(abstracts))
    if style == "nbib":
        dois = [value for value in values["LID"] + values["AID"] if value.endswith("[doi]")]
        return Citation.of(**parts, doi="".join(dois[:1]), pmid=_first(values, ("PMID",)))
    return Citation.of(**parts, doi=_ris_doi(values), pmid=_ris_pmid(values))


def _by_tag(tags: Tags) -> _Values:
    values: _Values = defaultdict(list)
    for tag, value in tags:
        if value:
            values[tag].append(_unwrapped(value))
    return values


def _unwrapped(value: str) -> str:
    return " ".join(filter(None, map(str.strip, value.split("\n")))) if "\n" in value else value


def _first(values: _Values, tags: tuple[str, ...]) -> str:
    return next(("; ".join(values[tag]) for tag in tags if values[tag]), "")


def _ris_doi(values: _Values) -> str:
    """Never from a note, which may cite another paper."""
    links = [v for v in values["UR"] + values["L2"] if re.match(r"https?://(dx\.)?doi\.org/", v)]
    bare = [value for value in values["L3"] + values["M3"] if value.startswith("10.")]
    return next(filter(doi_in, values["DO"] + values["DOI"] + values["DI"] + bare + links), "")


def _ris_pmid(values: _Values) -> str:
    """RIS has no tag for it. Each database borrows one that means something else in the others."""
    origin = " ".join(values["DB"] + values["DP"] + values["UR"]).lower()
    is_medline = re.search(r"pubmed|medline|\bnlm\b", " ".join(values["DB"] + values["DP"]).lower())
    candidates = [
        *values["PMID"],
        *values["PM"],
        *re.findall(r"PUBMED (\d+)", " ".join(values["C3"])),
        *(values["C2"] if "scopus" in origin else []),
        *(values["C5"] if "embase" in origin else []),
        *(values["AN"] if is_medline and "embase" not in origin else []),
        *_PUBMED_LINK.findall(" ".join(values["UR"] + values["L2"])),
    ]
    return next((value for value in candidates if value.isdecimal()), "")


def as_cells(record: Record) -> dict[Column, Any]:
    """A tagged record gets the citation's columns, then one for each other tag."""
    if record.format not in ("ris", "nbib"):
        return record.cells
    citation, parts = record.citation, _PARTS["ris" if record.format == "ris" else "nbib"]
    names = ("title", "abstract", "authors", "year", "doi", "pmid")
    cells = {Column(name): getattr(citation, name) for name in names}
    grouped: _Values = defaultdict(list)
    for tag, value in record.tags:
        # EndNote lists keywords and links a line each, so RIS keeps its line breaks.
        grouped[tag].append(value if record.format == "ris" else _unwrapped(value))
    shown = {tag: getattr(citation, name) for name in names[:3] for tag in parts[name]}
    shown |= {"PMID": citation.pmid}
    for tag, values in grouped.items():
        if tag not in shown or not all(_unwrapped(value) in shown[tag] for value in values):
            cells[Column(tag)] = "\n".join(values)
    return cells


def as_tags(record: Record, style: Style) -> Tags:
    """Fields that have no tag of their own in `style` go into a note, so that none is lost."""
    if record.format == style:
        return record.tags
    names = _NBIB_TO_RIS if style == "ris" else _RIS_TO_NBIB
    tags = [(names[tag], _unwrapped(value)) for tag, value in record.tags if tag in names]
    others = [(tag, _unwrapped(value)) for tag, value in record.tags if tag not in names]
    # One note for all of them: a reference manager may list each note as an item.
    if note := " | ".join(f"{name}: {text}" for name, text in [*others, *_other_cells(record)]):
        tags.append((NOTE_TAG[style], note))
    present = {tag for tag, _ in tags}
    missing = [(tag, value) for tag, value in _cited(record.citation, style) if tag not in present]
    return missing + tags


def _cited(citation: Citation, style: Style) -> Iterator[tuple[str, str]]:
    if style == "nbib":
        yield "PMID", citation.pmid  # even if empty: it is what starts a record
    for part, tags in _PARTS[style].items():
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
