"""Writes an xlsx sheet in which text stays text, whatever it holds and however long it is."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from tempfile import gettempdir
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import COLUMNS, Percentage, Typed, cell_text
from medmagi.files.tables.xlsx import OUR_SHEET

CELL_CHARS = 30_000  # Excel holds 32,767; the rest is room for escapes and surrogate pairs
_EXACT_DIGITS = 15
# What XML cannot hold, and text that would be taken for the format's escape of it.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_PLAIN_NUMBER = re.compile(r"0|-?(?:[1-9]\d*|(?:0|[1-9]\d*)\.\d*[1-9])", re.ASCII)


def as_number(value: object) -> object:
    """CSV has only text. "-0.4" becomes a number; "007" and "1.10" would not read the same."""
    if isinstance(value, str) and len(value) <= 11 and _PLAIN_NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return value


def write_sheet(
    file: BinaryIO,
    header: list[str],
    rows: Iterable[list[Any]],
    longest: Sequence[int],
    earlier: Any = None,
    title: str = OUR_SHEET,
) -> None:
    """Text too long for one cell goes on in further columns at the end of its row.

    An `earlier` sheet is filled anew, and the rest of its workbook stays.
    """
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.filters import AutoFilter
    from openpyxl.worksheet.table import Table

    spills = [
        (at, start) for at, n in enumerate(longest) for start in range(CELL_CHARS, n, CELL_CHARS)
    ]
    more = [f"{header[at]} (part {start // CELL_CHARS + 1})" for at, start in spills]
    if len(header + more) > COLUMNS:
        raise InputError(
            say(
                "With the decisions there are over {most:,} columns, which no workbook holds. End "
                "--out in .csv instead.",
                most=COLUMNS,
            )
        )
    old_cells = _emptied(earlier) if earlier else {}
    with _saving(file, earlier, title) as sheet:
        sheet.freeze_panes = "A2"
        for column, name in enumerate([] if earlier else header, 1):
            # With room for the filter's arrow.
            sheet.column_dimensions[get_column_letter(column)].width = min(len(name), 36) + 6
        sheet.append([_cell(sheet, name) for name in header + more])
        line = 1
        for line, row in enumerate(rows, 2):
            rest = [cell_text(row[at])[start : start + CELL_CHARS] for at, start in spills]
            sheet.append(
                _moved(old_cells[value.line, value.place + 1], line, column)
                if earlier and isinstance(value, Typed)
                else _cell(sheet, value)
                for column, value in enumerate(row + rest, 1)
            )
        area = f"A1:{get_column_letter(len(header + more))}{line}"
        if earlier and earlier.tables:  # Excel's "Format as Table", which has its own filter
            name, table = earlier.tables.popitem()
            earlier.tables.clear()
            earlier.add_table(
                Table(displayName=name, ref=area, tableStyleInfo=table.tableStyleInfo)
            )
        else:
            sheet.auto_filter = AutoFilter(area)


def _emptied(sheet: Any) -> dict[tuple[int, int], Any]:
    """Returns the cells that it had. Widths, drop-down lists and colour rules stay."""
    cells = dict(sheet._cells)
    sheet.merged_cells.ranges.clear()
    sheet.row_dimensions.clear()  # a filter hides rows, and other records will stand in them
    sheet.delete_rows(1, sheet.max_row)
    return cells


def _moved(cell: Any, line: int, column: int) -> Any:
    """With its colour and comment. A formula follows its row, as when a spreadsheet sorts."""
    from openpyxl.formula.translate import Translator, TranslatorError

    origin, cell.row, cell.column = cell.coordinate, line, column
    with suppress(TranslatorError):  # it would point above the first row
        if hasattr(cell.value, "text"):  # an array formula
            cell.value.ref = cell.coordinate
            cell.value.text = Translator(cell.value.text, origin).translate_formula(cell.coordinate)
        elif cell.data_type == "f" and isinstance(cell.value, str):
            cell.value = Translator(cell.value, origin).translate_formula(cell.coordinate)
    if cell.hyperlink:
        cell.hyperlink.ref = cell.coordinate
    return cell


@contextmanager
def _saving(file: BinaryIO, earlier: Any, title: str) -> Iterator[Any]:
    """On a full disk, `Workbook.save` leaves files open that fail again, loudly, when collected."""
    from lxml.etree import SerialisationError
    from openpyxl import Workbook
    from openpyxl.writer.excel import ExcelWriter

    sheet = earlier or Workbook(write_only=True).create_sheet(title)
    try:
        yield sheet
        with ZipFile(file, "w", ZIP_DEFLATED) as package:
            ExcelWriter(sheet.parent, package).write_data()
    except SerialisationError as error:
        # The rows wait in a temporary file, whose faults lxml reports in its own way.
        raise OSError(
            0, say("no room for its rows in {folder} ({error})", folder=gettempdir(), error=error)
        ) from None
    finally:
        with suppress(Exception):
            sheet.close()


def _cell(sheet: Any, value: object) -> object:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, Percentage):
        cell = WriteOnlyCell(sheet, float(value))
        cell.number_format = "0.0#%" if "." in cell_text(value) else "0%"
        return cell
    if isinstance(value, date | time | timedelta) or _is_exact_number(value):
        return value
    if not (text := cell_text(value)[:CELL_CHARS]):
        return None
    cell = WriteOnlyCell(sheet)
    # Past the setter, which makes a formula of "=2+3" and cuts a long text short.
    cell._value = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)  # type: ignore[attr-defined]
    cell.data_type = "s"
    return cell


def _is_exact_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < 10**_EXACT_DIGITS
