"""Excel's old workbooks, which Web of Science and Ovid still export."""

import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import Cells, Table, table_under
from medmagi.files.tables.xlsx import find_header
from medmagi.files.textfile import read_bytes


def read_old_workbook(path: Path, wanted: Collection[str]) -> Table:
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
    values = {name: (cells for _, cells in _rows(sheet)) for name, sheet in sheets.items()}
    header = find_header(path, values, wanted)
    rows = islice(_rows(sheets[header.sheet]), header.line - 1, None)
    return table_under(path, next(rows)[1], rows, fix="")


def _rows(sheet: Any) -> Iterator[Cells]:
    for line, cells in enumerate(sheet.get_rows(), 1):
        yield line, [_value(cell, sheet.book.datemode) for cell in cells]


def _value(cell: Any, datemode: int) -> object:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_000_000:
        return xlrd.xldate_as_datetime(cell.value, datemode)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    return None if cell.value == "" else cell.value
