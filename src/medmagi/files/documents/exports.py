"""Reads a search export, in any format that screening reads, as the documents of a library."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.converting import as_tags
from medmagi.files.citations.fields import COLUMN_NAMES, STYLE_OF_SUFFIX
from medmagi.files.citations.reading import (
    NamedColumns,
    export_format,
    opening_format,
    read_as,
    read_records,
)
from medmagi.files.citations.record import Record, cut_off, people, pubmed_link
from medmagi.files.citations.ris import by_tag
from medmagi.files.documents.designs import design_of
from medmagi.files.documents.entries import Entry, Gap, Revision, document_from, is_flagged
from medmagi.files.documents.pubmed_xml import notices_for
from medmagi.files.tables.rows import cell_text, header_score, name_key
from medmagi.files.textfile import open_lines
from medmagi.results import Document
from medmagi.text.paper_ids import web_link

_CUT_OFF = "Its file is cut off in the middle of this record. Check the record itself."
_OTHER_TEXTS = ("text", "content", "body")
# Two lines, since a note may hold one such as "PMID - 123".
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


def is_export(path: Path, encoding: str | None) -> bool:
    """Stricter than screening's test, since a note may quote a record."""
    with open_lines(path, encoding) as lines:
        top = [line[:10_000] for line in islice(lines, 20)]
    header = top[0].split("\t") if top else []
    is_table = all(header_score(header, COLUMN_NAMES[part])[0] for part in ("title", "abstract"))
    return is_table or bool(opening_format(top, 0) or _OPENING.search("".join(top)))


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Entry]:
    kind = export_format(path, encoding)
    if is_ris := kind == "ris" or (kind is None and path.suffix.lower() in STYLE_OF_SUFFIX):
        records = read_as("ris", path, NamedColumns(), encoding)
        refusal = say(
            "{path} holds no RIS or MEDLINE record with a title. Export it again.", path=path
        )
    else:
        fix = say("A table needs one, and an abstract or text column. Rename its header.")
        records = read_records(path, NamedColumns(needs_abstract=False, title_fix=fix), encoding)
        refusal = say("{path} holds no record with a title. Export it again.", path=path)
    is_empty = True
    for number, record in enumerate(records, 1):
        if record.is_cut_off:
            yield Gap(cut_off(path, record.line))
        # EndNote's XML is all on one line.
        document = _document(record, f"{name}:{record.line if is_ris else number}")
        if document.title or document.text:
            is_empty = False
            is_pubmeds = record.format == "nbib" and document.pmid
            yield _revision(document, record) if is_pubmeds else document
    if is_empty:
        raise InputError(refusal)


def _document(record: Record, place: str) -> Document:
    values = by_tag(record.tags if record.format == "nbib" else as_tags(record, "ris"))
    cells = {name_key(column.name): value for column, value in record.cells.items()}
    texts = [record.abstract, *(cell_text(cells.get(key)) for key in _OTHER_TEXTS)]
    types = record.publication_type.split("; ")
    links = [link for tag, link in _LINKS.items() if values[tag]]
    # EndNote files PubMed's publication types among the keywords.
    keywords = [word for word in values["KW"] if word.lower().startswith("retract")]
    flags = ["retracted"] * is_flagged(cells.get("isretracted") or cells.get("retracted"))
    notices = notices_for([*links, *types, *values["PT"], *keywords, *flags])
    fields = {
        "id": record.pmid or record.doi or record.registration or place,
        "title": record.title,
        "text": next(filter(None, texts), ""),
        "url": pubmed_link(record.pmid) or next(filter(web_link, values["UR"]), None),
        "year": record.year,
        "doi": record.doi,
        "design": design_of(types, (term.split("/")[0].lstrip("*") for term in values["MH"])),
        "retracted": "retracted" in notices,
        "notices": notices,
    }
    known: dict[str, Any] = {"authors": people(record.authors), "venue": record.journal or None}
    if record.abstract or not any(texts):
        known["read"] = "abstract"
    if record.registration:
        known |= {"design": "trial registration", "registrations": [record.registration]}
    return document_from(fields, doubt=_CUT_OFF if record.is_cut_off else None, **known)


def _revision(document: Document, record: Record) -> Revision:
    """So that it replaces, and is replaced by, the same record in PubMed's XML."""
    values = by_tag(record.tags)
    day = re.match(r"(\d{4})(\d\d)(\d\d)", max(values["LR"], default=""))
    retracts = re.findall(r"PMID: (\d+)", " ".join(values["ROF"]))
    return Revision(record.pmid, document, "-".join(day.groups()) if day else "", tuple(retracts))
