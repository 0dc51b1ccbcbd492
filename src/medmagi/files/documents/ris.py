"""Search exports: RIS, and PubMed's nbib (MEDLINE format)."""

import re
from collections.abc import Iterator
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations import tagged
from medmagi.files.citations.citation import Citation, by_tag, citation_in, people
from medmagi.files.documents.designs import design_of
from medmagi.files.documents.entries import Entry, Revision, document_from
from medmagi.files.documents.pubmed_xml import notices_for
from medmagi.files.textfile import open_lines
from medmagi.results import Document
from medmagi.text.identifiers import web_link

_OPENING = re.compile(r"^(?:PMID- \d+|TY  - +[A-Z]+) *[\r\n]+[A-Z][A-Z\d ]{3}- ", re.M)
# nbib's tags for a record's links to notices, and the same links' names in PubMed's XML.
_LINKS = {
    "RIN": "RetractionIn",
    "RRI": "RetractedAndRepublishedIn",
    "ROF": "RetractionOf",
    "ECI": "ExpressionOfConcernIn",
    "ECF": "ExpressionOfConcernFor",
    "EIN": "ErratumIn",
    "CRI": "CorrectedAndRepublishedIn",
    "EFR": "ErratumFor",
    "UIN": "UpdateIn",
}


def opens(top: list[str]) -> bool:
    """Whether these first lines do. A note may hold one line such as "PMID - 123"."""
    return _OPENING.search("".join(top)) is not None


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Entry]:
    is_empty = True
    with open_lines(path, encoding) as lines:
        for entry in tagged.read_entries(lines):
            values = by_tag(entry.tags)
            record = export_document(
                citation_in(entry.style, entry.tags), values, f"{name}:{entry.line}"
            )
            if record.title or record.text:
                is_empty = False
                is_pubmeds = entry.style == "nbib" and record.pmid
                yield _revision(record, values) if is_pubmeds else record
    if is_empty:
        raise InputError(
            say("{path} holds no RIS or MEDLINE record with a title. Export it again.", path=path)
        )


def export_document(citation: Citation, values: dict[str, list[str]], place: str) -> Document:
    types = citation.design.split("; ")
    links = [link for tag, link in _LINKS.items() if values[tag]]
    # EndNote files PubMed's publication types among the keywords.
    keywords = [word for word in values["KW"] if word.lower().startswith("retract")]
    notices = notices_for([*links, *types, *values["PT"], *keywords])
    pubmed = citation.pmid and f"https://pubmed.ncbi.nlm.nih.gov/{citation.pmid}/"
    fields = {
        "id": citation.pmid or citation.doi or place,
        "title": citation.title,
        "text": citation.abstract,
        "url": pubmed or next(filter(web_link, values["UR"]), None),
        "year": citation.year,
        "doi": citation.doi,
        "design": design_of(types, (term.split("/")[0].lstrip("*") for term in values["MH"])),
        "retracted": "retracted" in notices,
        "notices": notices,
    }
    return document_from(fields, authors=people(citation.authors), venue=citation.journal or None)


def _revision(record: Document, values: dict[str, list[str]]) -> Revision:
    """So that it replaces, and is replaced by, the same record in PubMed's XML."""
    day = re.match(r"(\d{4})(\d\d)(\d\d)", max(values["LR"], default=""))
    retracts = re.findall(r"PMID: (\d+)", " ".join(values["ROF"]))
    return Revision(record.id, record, "-".join(day.groups()) if day else "", tuple(retracts))
