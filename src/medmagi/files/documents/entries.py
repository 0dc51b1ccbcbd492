"""What a document reader yields: documents, PubMed's revisions of them, and gaps."""

import re
from dataclasses import dataclass
from typing import Any

from medmagi.files.documents.designs import design_named
from medmagi.files.documents.markup import without_tags
from medmagi.results import Document
from medmagi.text.paper_ids import (
    PLACEHOLDER_PMID,
    doi_in,
    identifiers_in,
    titled_retracted,
    titled_retraction_notice,
    web_link,
)
from medmagi.text.sentences import plain

_LONGEST_TITLE, LONGEST_ABSTRACT = 1000, 6000
_YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?=\d{4}(?!\d)|(?!\d))")
_NO = ("false", "no", "n", "0", "0.0", "none", "null", "nan", "n/a", "na", "-", "", "いいえ")


@dataclass(frozen=True)
class Revision:
    """What one PubMed file says about a PMID. Another file may say otherwise."""

    pmid: str
    document: Document | None
    """None deletes it."""
    date: str = ""
    retracts: tuple[str, ...] = ()
    """The PMIDs of the papers that this notice retracts."""


@dataclass(frozen=True)
class Gap:
    """A part of a file that could not be read, while the rest could."""

    message: str


Entry = Document | Revision | Gap


def document_of(entry: Document | Revision) -> Document | None:
    return entry.document if isinstance(entry, Revision) else entry


def as_retracted(document: Document) -> Document:
    notices = dict.fromkeys([*document.notices, "retracted"])
    return document.model_copy(update={"retracted": True, "notices": list(notices)})


def document_from(fields: dict[str, Any], **known: Any) -> Document:
    """`fields` has an id and a text, and whatever else the file's writer put beside them.

    `known` are fields of a Document that the reader found itself, such as `page`.
    """
    title = " ".join(_unstyled(str(fields.get("title") or "")).split())
    text = _unstyled(fields["text"]).strip()
    notices = list(map(str, given)) if isinstance(given := fields.get("notices"), list) else []
    if titled_retraction_notice(title) and "retraction notice" not in notices:
        notices.append("retraction notice")
    url = web_link(fields.get("url"))
    year = _YEAR.search(plain(str(fields.get("year") or fields.get("date") or known.get("date"))))
    pmid = re.fullmatch(r"(?:PMID:? ?)?0*([1-9]\d*)", plain(_whole(fields.get("pmid"))), re.I)
    optional = {
        "url": url,
        "year": year and int(year[0]),
        "doi": doi_in(str(fields.get("doi"))),
        "pmid": pmid and pmid[1] != PLACEHOLDER_PMID and pmid[1],
        "design": design_named(fields.get("design") or fields.get("type")),
        "retracted": is_flagged(fields.get("retracted")) or titled_retracted(title),
        "notices": notices if text else [*notices, "title only"],
    }
    filled = {name: value for name, value in optional.items() if value}
    # A record that names a paper, and is this short, is not the paper.
    is_an_abstract = filled.keys() & {"doi", "pmid"} and len(text) <= LONGEST_ABSTRACT
    filled["read"] = "parts" if "page" in known else "abstract" if is_an_abstract else "whole"
    return Document(
        id=_whole(fields["id"]),
        found_in=["library"],
        title=title[:_LONGEST_TITLE],
        text=text,
        **(identifiers_in(url) | filled | known),
    )


def _unstyled(text: str) -> str:
    """Exports keep a publisher's tags, and text copied from a terminal keeps its colours."""
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    return without_tags(text) if "</" in text else text


def _whole(value: object) -> str:
    """A spreadsheet turns the id 123 into 123.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def is_flagged(value: object) -> bool:
    """Anything but a "no", such as the date of the retraction, counts as a "yes"."""
    return bool(value) and plain(str(value)).strip().lower() not in _NO
