"""Open a user's table, be it CSV, TSV, xlsx or JSON Lines. Its content tells which, not its name.

with open_table(path, ["question", "answer"]) as table:
    question = table.require("question", "question", "問題")
    for row in table.rows:
        print(row.line, row.text(question))
"""

import re
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from medmagi.batch.records.delimited import read_delimited
from medmagi.batch.records.jsonlines import read_json_lines
from medmagi.batch.records.rows import Column, Row, Table, cell_text, name_key
from medmagi.batch.records.workbook import read_workbook
from medmagi.errors import InputError
from medmagi.textfiles import open_lines

__all__ = ["Column", "Row", "Table", "cell_text", "is_workbook", "name_key", "open_table"]

FILE_BYTES = 1_000_000_000
_OTHER_BINARY = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as plain .xlsx",
    b"%PDF": "a PDF. Export the data itself, as CSV for example",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
}
_OTHER_TEXT = {
    r"<(\?xml|!doctype|html|xml|table)": "XML or a web page. Export it again, as CSV for example",
    r"\[\s*(\{|$)": "a JSON array. Write one object a line instead: jq -c '.[]' does that",
    r"@\w+\s*\{": "BibTeX. Export it again as RIS or CSV",
    r"\{\\rtf": "rich text. Save it as plain text",
    r"(?s).*\x00": "not plain text. If it is UTF-16, add --encoding utf-16-le",
}


@contextmanager
def open_table(path: Path, wanted: Collection[str], encoding: str | None = None) -> Iterator[Table]:
    """The header is the row near the top with the most `wanted` names; rows above it are skipped.

    Raises InputError, with the line, for whatever cannot be read without a guess.
    """
    with ExitStack() as stack:
        if is_workbook(path):
            yield read_workbook(path, wanted, stack)
            return
        first = _first_line(path, encoding)
        lines = _lines(path, encoding)
        stack.callback(lines.close)
        if re.match(r'\{\s*("|\}|\'|$)', first):
            yield read_json_lines(path, lines, encoding)
        else:
            yield read_delimited(path, lines, wanted)


def is_workbook(path: Path) -> bool:
    """Also refuses a path that is missing, too large, or of a binary kind that is not read."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Name a file.")
        if path.stat().st_size > FILE_BYTES:
            raise InputError(f"{path} is over the limit of {FILE_BYTES // 10**6:,} MB. Split it.")
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    for mark, kind in _OTHER_BINARY.items():
        if start.startswith(mark):
            raise InputError(f"{path} is {kind}.")
    return start == b"PK\x03\x04"


def _lines(path: Path, encoding: str | None) -> Generator[str, None, None]:
    # In a generator, so that the caller's own OSError is not taken for a fault of this file.
    with open_lines(path, encoding) as lines:
        yield from lines


def _first_line(path: Path, encoding: str | None) -> str:
    with open_lines(path, encoding) as lines:
        first = next(filter(None, map(str.strip, lines)), "")[:1000]
    if not first:
        raise InputError(f"{path} is empty. Check that it was saved.")
    for pattern, kind in _OTHER_TEXT.items():
        if re.match(pattern, first, re.IGNORECASE):
            raise InputError(f"{path} is {kind}.")
    return first
