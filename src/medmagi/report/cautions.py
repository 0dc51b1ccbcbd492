"""Warnings about a reference, such as a boxed warning, shown at it and where it is cited."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from medmagi.core.language import say
from medmagi.report import words
from medmagi.report.lines import Line, cited_in
from medmagi.report.quotations import pages_of
from medmagi.results import Document, Reference

_GRAVE_NOTICES = ("boxed warning", "later edition", "expression of concern")


def plain_labels(document: Document) -> list[str]:
    """Without the notices that are given as warnings."""
    mild = [notice for notice in document.notices if not _is_grave(notice)]
    return words.labels(document.model_copy(update={"notices": mild}))


def on_reference(document: Document) -> Iterator[Line]:
    return (Line("warning", text) for text in [*_doubts(document), *_grave_notices(document)])


def on_citations(
    lines: Sequence[Line], references: Sequence[Reference], cited_before: Collection[int] = ()
) -> Iterator[Line]:
    """A doubt is of the words cited, so every citation has it. A notice is named at the first."""
    cited = cited_in(lines)
    every = [each for line in lines for each in (line, *line.within)]
    for reference in (each for each in references if each.number in cited):
        grave = [each.partition(":")[0] for each in _grave_notices(reference)]
        notices = [say("RETRACTED")] if reference.retracted else []
        notices += (say("{notice} (see the references)", notice=each) for each in grave)
        doubts = _doubts(reference, _pages_cited(reference, every))
        if text := " · ".join(doubts + notices * (reference.number not in cited_before)):
            yield Line("warning", say("Reference {n}: {caution}", n=reference.number, caution=text))


def after_citations(lines: Iterable[Line], references: Sequence[Reference]) -> Iterator[Line]:
    """An outline with its warnings added. A detail or a quotation repeats its item's citations."""
    cited: set[int] = set()
    due: list[Line] = []
    for line in lines:
        # No warning breaks up an answer, or parts it from its status.
        if line.kind not in ("paragraph", "status"):
            yield from on_citations(due, references, cited)
            cited.update(cited_in(due))
            due.clear()
        due += [line] * (line.kind not in ("detail", "quote"))
        yield line
    yield from on_citations(due, references, cited)


def _pages_cited(reference: Reference, lines: Sequence[Line]) -> list[int]:
    """None is named if a sentence cites it with no passage, and so may rest on any page."""
    citing = [line for line in lines if reference.number in line.citations]
    if any(line.mark and not pages_of(reference, line.spans) for line in citing):
        return []
    return pages_of(reference, (span for line in citing for span in line.spans))


def _is_grave(notice: str) -> bool:
    return notice.lower().startswith(_GRAVE_NOTICES)


def _doubts(document: Document, pages: Collection[int] = ()) -> list[str]:
    """Of a PDF, those on these pages, or on any page if none is named."""
    if not document.page_doubts:
        return [_translated(document.doubt)] if document.doubt else []
    on: dict[str, list[str]] = {}
    for page, doubt in sorted(document.page_doubts.items()):
        if page in pages or not pages:
            on.setdefault(_translated(doubt), []).append(str(page))
    return [say("Page {page}: {doubt}", page=", ".join(at), doubt=d) for d, at in on.items()]


def _grave_notices(document: Document) -> Iterator[str]:
    for notice in filter(_is_grave, document.notices):
        term, colon, rest = notice.partition(":")
        said = _translated(term)
        yield said[:1].upper() + said[1:] + colon + rest


def _translated(term: str) -> str:
    return say(term.replace("{", "{{").replace("}", "}}"))
