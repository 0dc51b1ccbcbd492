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
from medmagi.formats.rows import COLUMNS, Percentage, cell_text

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
    file: BinaryIO, header: list[str], rows: Iterable[list[Any]], longest: Sequence[int]
) -> None:
    """Text too long for one cell goes on in further columns at the end of its row."""
    from openpyxl.utils import get_column_letter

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
    with _only_sheet(file) as sheet:
        sheet.freeze_panes = "A2"
        sheet.append([_cell(sheet, name) for name in header + more])
        written = 1
        for row in rows:
            rest = [cell_text(row[at])[start : start + CELL_CHARS] for at, start in spills]
            sheet.append([_cell(sheet, value) for value in row + rest])
            written += 1
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(header + more))}{written}"


@contextmanager
def _only_sheet(file: BinaryIO) -> Iterator[Any]:
    """On a full disk, `Workbook.save` leaves files open that fail again, loudly, when collected."""
    from lxml.etree import SerialisationError
    from openpyxl import Workbook
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Screened")
    try:
        yield sheet
        with ZipFile(file, "w", ZIP_DEFLATED) as package:
            ExcelWriter(book, package).write_data()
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
