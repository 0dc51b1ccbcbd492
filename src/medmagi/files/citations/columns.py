"""The citation in a table's row, under the column names of each database."""

import re
from collections.abc import Mapping

from medmagi.files.citations.citation import Citation, database_of, page_range
from medmagi.files.tables.rows import Column, Row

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


def citation_in_row(row: Row, columns: Mapping[str, list[Column]]) -> Citation:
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
    if len(parts["design"]) == 1:  # Web of Science's "J" for a journal
        parts["design"] = ""
    cited = {} if named else _parts_of_source(source)
    if not (cited.get("year") or columns["volume"]):  # in a user's own table it may be anything
        cited = {}
    return Citation.of(**{part: text or cited.get(part) or "" for part, text in parts.items()})


def _parts_of_source(source: str) -> dict[str, str | None]:
    matches = (re.match(pattern, source[:300]) for pattern in _SOURCES)
    return next((match.groupdict() for match in matches if match), {})


def _text(row: Row, columns: list[Column]) -> str:
    """JSON Lines may hold a list of authors, or of an abstract's paragraphs."""
    value = row.value(columns)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value).strip()
    return row.text(columns)
