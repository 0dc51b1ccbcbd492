"""CSV and TSV. The separator is whichever one makes a header out of a line."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import HEADER_WITHIN_ROWS, Cells, Table, header_score, table_under

CELL_CHARS = 1_000_000
_SEPARATORS = ",\t;|"
_HEADER_CHARS = 100_000
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def read_delimited(path: Path, lines: Iterator[str], wanted: Collection[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), CELL_CHARS))
    top = list(islice(lines, HEADER_WITHIN_ROWS))
    start, separator = _find_header(top, wanted)
    # In "a, b" typed by hand the spaces belong to the separator.
    spaced = f"{separator} " in top[start] and separator != "\t"
    rows = _split(path, chain(top[start:], lines), start, separator, spaced)
    if_too_wide = say("A cell that holds the separator needs double quotes round it. Add them.")
    return table_under(path, next(rows)[1], rows, if_too_wide)


def _find_header(top: list[str], wanted: Collection[str]) -> tuple[int, str]:
    """The index of the header's line, and the separator."""
    declared = re.match(r'"?sep=([^\w"\r\n])', top[0], re.IGNORECASE)
    scores = {
        (start, separator): header_score(_first_row(top[start : start + 5], separator), wanted)
        for start in range(bool(declared and top[1:]), len(top))
        for separator in (declared[1] if declared else _SEPARATORS)
    }
    start, separator = max(scores, key=scores.__getitem__)
    if scores[start, separator][0]:
        return start, separator
    # No name is known. The first line that splits is the best guess, for the refusal to list.
    start = next((start for (start, _), score in scores.items() if score[1] > 1), start)
    return max((key for key in scores if key[0] == start), key=scores.__getitem__)


def _first_row(lines: list[str], separator: str) -> list[str]:
    clipped = (line[:_HEADER_CHARS] for line in lines)
    return next(csv.reader(clipped, delimiter=separator, skipinitialspace=True), [])


def _split(
    path: Path, lines: Iterator[str], before: int, separator: str, spaced: bool
) -> Iterator[Cells]:
    """Strictly, because a lenient reader lets an unclosed quote swallow the rows after it."""
    width = 0
    for first in lines:
        if separator == "\t" and (plain := _never_quoted(first, width)):
            before += 1
            yield before, plain
            continue
        source = chain([first], lines)
        reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            cells = first.rstrip("\r\n").split(separator)
            if reader.line_num > 1 or not _quotes_are_text(cells, width):
                raise _refusal(path, before + 1, error, is_last=first[-1] not in "\r\n") from None
        if separator == "\t" and reader.line_num > 1 and _swallowed_a_row(cells, width):
            raise _refusal(path, before + 1, csv.Error())
        width = width or len(cells)
        yield before + 1, [_unguarded(cell) if cell[:2] == '="' else cell for cell in cells]
        before += reader.line_num


def _unguarded(cell: str) -> str:
    """EBSCO writes ="0123" so that a spreadsheet shows 0123, and makes no number or date of it."""
    guarded = re.fullmatch(r'="([^"]*)"', cell)
    return guarded[1] if guarded else cell


def _never_quoted(line: str, width: int) -> list[str] | None:
    """The cells of a line that is a whole row, but only if its quotes are taken as text.

    Web of Science quotes no cell, and an abstract there may open a quotation and never close it.
    """
    cells = line.rstrip("\r\n").split("\t")
    # The last cell may well be a quoted one that goes on in the next line.
    if len(cells) not in (width, width + 1) or any(cells[width:]) or width < 3:
        return None
    opened = (cell for cell in cells[: width - 1] if cell.startswith('"'))
    if all(_QUOTED.fullmatch(cell) for cell in opened):
        return None
    with suppress(csv.Error):
        if len(next(csv.reader([line], delimiter="\t", strict=True))) == width:
            return None
    return cells


def _swallowed_a_row(cells: list[str], width: int) -> bool:
    """A stray quote further down can close an open one. Each line is then a whole row."""
    lines = "\t".join(cells).split("\n")
    return width > 2 and len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines)


def _quotes_are_text(cells: list[str], width: int) -> bool:
    """Exports that never quote a cell still have titles such as: "Best" care in stroke."""
    paired = all(cell.count('"') % 2 == 0 and len(cell) <= CELL_CHARS for cell in cells)
    return paired and len(cells) == width


def _refusal(path: Path, line: int, error: csv.Error, *, is_last: bool = False) -> InputError:
    if "field limit" in str(error):
        return InputError(
            say(
                "{path}, line {line}: a cell runs past the limit of {most:,} characters. Look "
                "there for a quote that is not closed.",
                path=path,
                line=line,
                most=CELL_CHARS,
            )
        )
    if is_last or "end of data" in str(error):
        return InputError(
            say(
                "{path}, line {line}: a quote opened in this row is not closed before the file "
                "ends. If the file was cut off, export it again. If not, close the quote.",
                path=path,
                line=line,
            )
        )
    return InputError(
        say(
            "{path}, line {line}: a quote opened in this row is not closed where its cell ends. "
            'Close it, and write a quote inside a cell twice ("").',
            path=path,
            line=line,
        )
    )
