"""References as RIS, for a reference manager."""

from collections.abc import Iterator, Sequence

from medmagi.files.citations.ris_writing import ris_text
from medmagi.report.lines import one_line, printable
from medmagi.results import Document


def to_ris(documents: Sequence[Document]) -> str:
    return "".join(ris_text([(tag, v) for tag, v in _tags(each) if v]) for each in documents)


def _tags(document: Document) -> Iterator[tuple[str, str | None]]:
    yield "TY", _kind(document)
    yield "TI", one_line(document.title or document.id)
    yield from (("AU", one_line(author)) for author in document.authors)
    yield "PY", str(document.year or "")
    yield "T2", one_line(document.venue or "")
    yield "AB", printable(document.text)
    yield "DO", document.doi
    yield "AN", document.pmid
    yield "UR", document.url
    yield "M3", document.design
    # A reference manager can filter on keywords, so a retraction is not lost on the way.
    notices = [*(["retracted"] if document.retracted else []), *document.notices]
    yield from (("KW", one_line(notice)) for notice in dict.fromkeys(notices))


def _kind(document: Document) -> str:
    if document.design in ("web page", "trial registration"):
        return "ELEC"
    return "JOUR" if document.pmid or document.doi or document.venue else "GEN"
