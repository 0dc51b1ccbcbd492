"""References as RIS, for a reference manager."""

from collections.abc import Iterable, Sequence

from medmagi.files.citations.record import Tags
from medmagi.files.citations.ris import ris_text, tags_for
from medmagi.report.lines import one_line, printable
from medmagi.results import Document

_LONGEST_ABSTRACT = 6000


def to_ris(documents: Sequence[Document]) -> str:
    return "".join(ris_text([("TY", _kind(each)), *_tags(each)]) for each in documents)


def _tags(document: Document) -> Tags:
    # A reference manager can filter on keywords, so a retraction is not lost on the way.
    notices = dict.fromkeys([*(["retracted"] if document.retracted else []), *document.notices])
    fields: dict[str, Iterable[str | None]] = {
        "title": [one_line(document.title or document.id)],
        "authors": map(one_line, document.authors),
        "year": [str(document.year or "")],
        "journal": [one_line(document.venue or "")],
        "abstract": [] if _is_full_text(document) else [printable(document.text)],
        **{name: [getattr(document, name)] for name in ("doi", "pmid", "url")},
        "publication_type": [document.design],
        "keywords": map(one_line, notices),
    }
    return tags_for("ris", {name: list(filter(None, values)) for name, values in fields.items()})


def _is_full_text(document: Document) -> bool:
    # A short file is read whole too, and may well be an abstract.
    return document.read in ("parts", "whole") and len(document.text) > _LONGEST_ABSTRACT


def _kind(document: Document) -> str:
    if document.design in ("web page", "trial registration"):
        return "ELEC"
    return "JOUR" if document.pmid or document.doi or document.venue else "GEN"
