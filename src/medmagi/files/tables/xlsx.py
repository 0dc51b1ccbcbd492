"""Reads Excel workbooks, .xlsx and old .xls. The table is on the sheet with the wanted header.

python-calamine would not do: it reads 5% as 0.05, and a formula with no saved value as blank.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import (
    HEADER_WITHIN_ROWS,
    Cells,
    Percentage,
    Table,
    header_score,
    listing,
    table_under,
)
from medmagi.files.textfile import read_bytes

UNPACKED_BYTES = 1_000_000_000
OUR_SHEET = "Screened"
_LAST_ROW = 1_048_576
# How the format spells a control character. openpyxl leaves it as it is.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)


class _Header(NamedTuple):
    score: tuple[int, int]
    sheet: str
    line: int
    is_numbered: bool = False


def read_workbook(path: Path, wanted: Collection[str], stack: ExitStack) -> Table:
    with _readable(path):
        _check_package(path)
        book = _load(path, stack, data_only=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        header = _find_header(path, {sheet.title: sheet.values for sheet in sheets}, wanted)
    rows = islice(_values(path, book[header.sheet], stack), header.line - 1, None)
    table = table_under(path, next(rows)[1], rows, fix="")
    return replace(table, sheet=header.sheet, has_other_sheets=len(book.sheetnames) > 1)


def load_whole(path: Path) -> Any:
    """With its formulas, styles and charts, to be saved again."""
    import openpyxl

    with _readable(path), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        return openpyxl.load_workbook(path, rich_text=True)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # A damaged package fails in zipfile, zlib, the XML parser or any of openpyxl's descriptors.
    except Exception as error:
        raise InputError(
            say(
                "{path} is a damaged or incomplete workbook ({kind}). Open it in a spreadsheet "
                "and save it again as .xlsx or CSV.",
                path=path,
                kind=type(error).__name__,
            )
        ) from None


def _check_package(path: Path) -> None:
    with zipfile.ZipFile(path) as package:
        parts = package.infolist()
    if not any(re.fullmatch(r"xl/workbook\d*\.xml", part.filename) for part in parts):
        raise InputError(
            say(
                "{path} is a zip archive or a document other than an .xlsx workbook. Unpack it, "
                "or save it as .xlsx or CSV.",
                path=path,
            )
        )
    if sum(part.file_size for part in parts) > UNPACKED_BYTES:
        raise InputError(
            say(
                "{path} unpacks to over {megabytes:,} MB. Split it.",
                path=path,
                megabytes=UNPACKED_BYTES // 10**6,
            )
        )


def _load(path: Path, stack: ExitStack, *, data_only: bool) -> Any:
    import openpyxl

    # Given a name, openpyxl would judge the file by its extension.
    file = stack.enter_context(path.open("rb"))
    stack.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions it skips
    book = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # type: ignore[attr-defined,unused-ignore]  # often wrong
    return stack.enter_context(closing(book))


def _best_row(sheet: str, values: Iterable[Sequence[Any]], wanted: Collection[str]) -> _Header:
    top = enumerate(islice(values, HEADER_WITHIN_ROWS), 1)
    rows = (
        _Header(header_score(cells, wanted), sheet, line, "record_number" in cells)
        for line, cells in top
    )
    return max(rows, key=lambda row: row.score, default=_Header((0, 0), sheet, 1))


def _find_header(
    path: Path, sheets: Mapping[str, Iterable[Sequence[Any]]], wanted: Collection[str]
) -> _Header:
    headers = [_best_row(name, values, wanted) for name, values in sheets.items()]
    best = max(headers, key=lambda header: header.score, default=None)
    if best is None or not best.score[1]:
        raise InputError(
            say("{path} has no table on any visible sheet. Check that it is the file.", path=path)
        )
    rivals = [header for header in headers if header.score[0] >= min(best.score[0], 2)]
    # Our own output is still one table when the user has put some of its rows on another sheet.
    if "record_number" in wanted or any(header.is_numbered for header in rivals):
        ours = [h for h in rivals if h.sheet == OUR_SHEET] or [h for h in rivals if h.is_numbered]
        if len(ours) == 1:
            return ours[0]
    if best.score[0] and len(rivals) > 1:
        raise InputError(
            say(
                "{path} has a table on several sheets ({names}). Hide all but one, or save each "
                "as a file of its own.",
                path=path,
                names=listing(header.sheet for header in rivals),
            )
        )
    return best


def _values(path: Path, sheet: Any, stack: ExitStack) -> Iterator[Cells]:
    """A formula gives its saved result, or its own text if no spreadsheet ever worked it out."""
    results: Iterator[Cells] | None = None
    with _readable(path):
        for line, cells in enumerate(sheet.iter_rows(), 1):
            if line > _LAST_ROW:
                raise InputError(
                    say("{path} has more rows than a workbook can. Save it as CSV.", path=path)
                )
            values = [cell.value for cell in cells]
            if any(cell.data_type == "f" for cell in cells):
                # Results take a second pass over the file, which most files never need.
                results = results or enumerate(
                    _load(path, stack, data_only=True)[sheet.title].iter_rows(), 1
                )
                values = _worked_out(values, next(row for at, row in results if at == line))
            values = list(map(_as_shown, values, cells))
            while values and values[-1] is None:
                values.pop()
            yield line, [_unescaped(value) for value in values]


def _worked_out(formulas: list[Any], results: Sequence[Any]) -> list[Any]:
    return [
        # A result of "" is saved as an empty cell of type "str".
        getattr(formula, "text", formula) if (r.value, r.data_type) == (None, "n") else r.value
        for formula, r in zip(formulas, results, strict=True)
    ]


def _as_shown(value: object, cell: Any) -> object:
    """A % in quotes or after a backslash is only printed, and multiplies nothing."""
    if type(value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return Percentage(str(value))
    return value


def _unescaped(value: object) -> object:
    if isinstance(value, str) and "_x00" in value:
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    return value


def read_old_workbook(path: Path, wanted: Collection[str]) -> Table:
    """Web of Science and Ovid still export .xls."""
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=read_bytes(path), logfile=io.StringIO(), ragged_rows=True
        )
    # A damaged file fails wherever its bytes lead the reader.
    except Exception:
        raise InputError(
            say(
                "{path} is a damaged .xls workbook, one with a password, or another Office file. "
                "Save it as plain .xlsx or CSV.",
                path=path,
            )
        ) from None
    sheets = {sheet.name: sheet for sheet in book.sheets() if not sheet.visibility}
    values = {name: (cells for _, cells in _old_rows(sheet)) for name, sheet in sheets.items()}
    header = _find_header(path, values, wanted)
    rows = islice(_old_rows(sheets[header.sheet]), header.line - 1, None)
    return table_under(path, next(rows)[1], rows, fix="")


def _old_rows(sheet: Any) -> Iterator[Cells]:
    for line, cells in enumerate(sheet.get_rows(), 1):
        yield line, [_old_value(cell, sheet.book.datemode) for cell in cells]


def _old_value(cell: Any, datemode: int) -> object:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_000_000:
        return xlrd.xldate_as_datetime(cell.value, datemode)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    return None if cell.value == "" else cell.value
