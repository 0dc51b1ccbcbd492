"""A source's own words as lines, with the headings and column names that say what they mean."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from medmagi.report.lines import Cited, Line
from medmagi.results import Document, Passage, Reference
from medmagi.text.gaps import LAYOUT
from medmagi.text.sentences import split_sentences

_ROW = re.compile(r"^\|.*\|[ \t]*$\n?", re.M)
_BAR = re.compile(r"(?<!\\)\|")
_LAYOUTS = re.compile(f"({LAYOUT.pattern})", re.M)


def numbered(references: Sequence[Reference], number: int | None) -> Reference | None:
    return next((each for each in references if each.number == number), None)


def places(quotation: str | None, references: Iterable[Reference]) -> tuple[Cited, ...]:
    """Where these references hold it."""
    starts = ((each.number, each.text.find(quotation)) for each in references if quotation)
    return tuple(Cited(n, at, at + len(quotation or "")) for n, at in starts if at >= 0)


def pages_of(reference: Reference, spans: Iterable[Cited]) -> list[int]:
    """Its pages that hold any of these."""
    own = (span for span in spans if span.reference == reference.number and span.end)
    ends = (place for span in own for place in (span.start, span.end - 1))
    return sorted(set(filter(None, map(reference.page_at, ends))))


def of(
    passage: Passage, references: Sequence[Reference], heading: str | None = None
) -> Iterator[Line]:
    """With a citation that opens at it."""
    source = numbered(references, passage.reference)
    *first, last = lines(passage.text, heading, source, passage.start)
    place = Cited(passage.reference, passage.start, passage.end)
    if last.kind == "layout":
        first, last = [*first, last], Line("quote", "", label="—")
    yield from first
    yield replace(last, citations=(passage.reference,), spans=(place,))


def lines(
    text: str, heading: str | None, source: Document | None, start: int | None = None
) -> Iterator[Line]:
    """Under its headings, which may say whom it is for. It has no mark, as nothing judged it."""
    if source and start is not None and source.text.startswith(text, start):
        text = _unwrapped(text)
    if over := without_columns(heading):
        yield Line("quote", "", label=over)
    for piece in _LAYOUTS.split(with_columns(text, heading, source, start)):
        if LAYOUT.match(piece):
            yield Line("layout", piece)
        elif piece.strip() or not text.strip():
            yield from (Line("quote", each) for each in f"“{piece.strip()}”".split("\n") if each)


def with_columns(text: str, heading: str | None, source: Document | None, start: int | None) -> str:
    """A table's row reads "Who: Adults; Dose: 5 mg", by the names that its source has over it."""
    if not _ROW.search(text):
        return text
    before = source.text[:start] if source and start else ""
    rows = [*takewhile(lambda line: line[:1] in ("|", ""), reversed(before.split("\n")))]
    if " | " in (names := (heading or "").rpartition(" › ")[2]) and not any(rows):
        rows = ["| - |", f"| {names} |"]
    spans = split_sentences("\n".join([*reversed(rows), text]))
    columns = {span.text.strip(): span.columns for span in spans if not span.names_columns}
    named = _ROW.sub(lambda row: _row(row[0].strip(), columns.get(row[0].strip(), "")), text)
    return named.strip()


def without_columns(heading: str | None) -> str:
    """A row's heading ends with its table's columns, which are shown beside its cells."""
    return " › ".join(each for each in (heading or "").split(" › ") if " | " not in each)


def _unwrapped(text: str) -> str:
    """Without the line breaks that a printed page has within a sentence."""
    for span in reversed(split_sentences(text)):
        if not span.is_laid_out:
            lines = text[span.start : span.end].split("\n")
            text = text[: span.start] + " ".join(lines) + text[span.end :]
    return text


def _row(row: str, columns: str) -> str:
    if not any(map(str.isalnum, row)):
        return ""
    cells, names = ([cell.strip() for cell in _BAR.split(each)] for each in (row[1:-1], columns))
    if columns and len(names) == len(cells) - 1:  # the first column often has no name
        names.insert(0, "")
    if not columns or len(names) != len(cells):
        # A name over the wrong cell is worse than none.
        return " · ".join(cells) + (f" ({' · '.join(names)})" if columns else "") + "\n"
    pairs = zip(names, cells, strict=True)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell) + "\n"
