"""What a reader must know before relying on a reference, said at it and wherever it is cited."""

from collections.abc import Iterable, Iterator, Sequence

from medmagi.core.language import say
from medmagi.report import words
from medmagi.report.lines import Line
from medmagi.results import Document, Reference

_GRAVE_NOTICES = ("boxed warning", "later edition", "expression of concern")


def plain_labels(document: Document) -> list[str]:
    """Without the notices that are given as warnings."""
    mild = [notice for notice in document.notices if not _is_grave(notice)]
    return words.labels(document.model_copy(update={"notices": mild}))


def on_reference(document: Document) -> Iterator[Line]:
    return (Line("warning", text) for text in _cautions(document, in_full=True))


def on_citations(numbers: Iterable[int], references: Sequence[Reference]) -> list[Line]:
    cited = set(numbers)
    return [
        Line("warning", say("Reference {n}: {caution}", n=reference.number, caution=text))
        for reference in references
        if reference.number in cited
        if (text := " · ".join(_cautions(reference, in_full=False)))
    ]


def after_citations(lines: Iterable[Line], references: Sequence[Reference]) -> Iterator[Line]:
    """An outline with its warnings added. A detail only repeats its item's citations."""
    for line in lines:
        yield line
        if line.citations and line.kind != "detail":
            yield from on_citations(line.citations, references)


def _is_grave(notice: str) -> bool:
    return notice.lower().startswith(_GRAVE_NOTICES)


def _cautions(document: Document, *, in_full: bool) -> Iterator[str]:
    if document.doubt:
        yield document.doubt
    for notice in filter(_is_grave, document.notices):
        term, colon, rest = notice.partition(":")
        said = say(term.replace("{", "{{").replace("}", "}}"))
        yield said[:1].upper() + said[1:] + (colon + rest if in_full else "")
