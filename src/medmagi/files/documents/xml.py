"""PubMed XML, its gzipped baseline and update files included, PubMed Central's and EndNote's."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.reading import xml_format
from medmagi.files.citations.xml_exports import xml_events
from medmagi.files.documents import exports, jats
from medmagi.files.documents.entries import Entry, Revision, document_from
from medmagi.files.documents.pubmed_xml import read_record, retracted_by, revised_on

_RECORDS = ("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument", "article")
_ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", "BookDocumentSet", "pmc-articleset")


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Entry]:
    """An XML file declares its own encoding."""
    if xml_format(path):
        yield from exports.read_documents(path, name, None)
        return
    try:
        for element in _elements(path):
            yield from _entries(path, name, element)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            say("{path} is cut short or damaged. Download it again.", path=path)
        ) from None


def _elements(path: Path) -> Iterator[Any]:
    """Each record in turn, dropped once it is read."""
    with path.open("rb") as file:
        # Browsers unpack some downloads and keep the name.
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        known = False
        for event, element in xml_events(path, stream, ("start", "end"), _RECORDS + _ROOTS):
            known = known or element.getparent() is None
            if known and event == "end" and element.tag in _RECORDS:
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
    if not known:
        raise _not_pubmeds(path)


def _not_pubmeds(path: Path) -> InputError:
    return InputError(
        say("{path} is XML, but not PubMed's. Save it as text, HTML or PDF.", path=path)
    )


def _entries(path: Path, name: str, element: Any) -> Iterator[Entry]:
    if element.tag == "article":
        if element.find("front/article-meta") is None:
            raise _not_pubmeds(path)
        fields = jats.read_article(element)
        read = "whole" if jats.has_a_body(element) else "abstract"
        yield document_from({**fields, "id": fields["pmid"] or name}, read=read)
    elif element.tag.startswith("Delete"):
        yield from (Revision((pmid.text or "").strip(), None) for pmid in element.findall("PMID"))
    elif (document := read_record(element)) and document.id:
        own = document.model_copy(update={"found_in": ["library"]})
        yield Revision(document.id, own, revised_on(element), retracted_by(element))
    else:
        raise InputError(
            say(
                "{path}, line {line} has no PMID. Download it again.",
                path=path,
                line=element.sourceline,
            )
        )
