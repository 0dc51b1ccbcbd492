"""Warnings about a reference, such as a boxed warning, shown at it and where it is cited."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from textwrap import shorten

from medmagi.core.language import say
from medmagi.report import words
from medmagi.report.lines import Line
from medmagi.results import Document, Reference

_GRAVE_NOTICES = ("boxed warning", "later edition", "expression of concern")
# Enough for what a boxed warning is of. Its reference has the rest.
_CHARS_AT_A_CITATION = 160


def plain_labels(document: Document) -> list[str]:
    """Without the notices that are given as warnings."""
    mild = [notice for notice in document.notices if not _is_grave(notice)]
    return words.labels(document.model_copy(update={"notices": mild}))


def on_reference(document: Document) -> Iterator[Line]:
    return (Line("warning", text) for text in [*_doubt(document), *_grave_notices(document)])


def on_citations(
    numbers: Iterable[int], references: Sequence[Reference], cited_before: Collection[int] = ()
) -> Iterator[Line]:
    """A doubt is of the words cited, so every citation has it. A notice is given at the first."""
    cited = set(numbers)
    for reference in (each for each in references if each.number in cited):
        retraction = [say("RETRACTED")] if reference.retracted else []
        notices = [*retraction, *_grave_notices(reference)] * (reference.number not in cited_before)
        openings = (shorten(each, _CHARS_AT_A_CITATION, placeholder="…") for each in notices)
        if text := " · ".join([*_doubt(reference), *openings]):
            yield Line("warning", say("Reference {n}: {caution}", n=reference.number, caution=text))


def after_citations(lines: Iterable[Line], references: Sequence[Reference]) -> Iterator[Line]:
    """An outline with its warnings added. A detail only repeats its item's citations."""
    cited: set[int] = set()
    due: list[int] = []

    def warnings() -> Iterator[Line]:
        yield from on_citations(due, references, cited)
        cited.update(due)
        due.clear()

    for line in lines:
        # No warning breaks up an answer, or parts it from its status.
        if line.kind not in ("paragraph", "status"):
            yield from warnings()
        yield line
        due += line.citations if line.kind != "detail" else ()
    yield from warnings()


def _is_grave(notice: str) -> bool:
    return notice.lower().startswith(_GRAVE_NOTICES)


def _doubt(document: Document) -> list[str]:
    return [_translated(document.doubt)] if document.doubt else []


def _grave_notices(document: Document) -> Iterator[str]:
    for notice in filter(_is_grave, document.notices):
        term, colon, rest = notice.partition(":")
        said = _translated(term)
        yield said[:1].upper() + said[1:] + colon + rest


def _translated(term: str) -> str:
    return say(term.replace("{", "{{").replace("}", "}}"))
