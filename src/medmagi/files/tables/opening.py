"""Open a user's table, be it CSV, TSV, Excel or JSON Lines. Its content tells which, not its name.

with open_table(path, ["question", "answer"]) as table:
    question = table.require("question", "question", "問題")
    for row in table.rows:
        print(row.line, row.text(question))
"""

import re
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.csv import read_delimited
from medmagi.files.tables.json import COMMENT_MARKS, read_json_lines
from medmagi.files.tables.rows import HEADER_WITHIN_ROWS, Column, Row, Table, cell_text, name_key
from medmagi.files.tables.xlsx import read_old_workbook, read_workbook
from medmagi.files.textfile import check_size, open_lines, read_bytes, refusing_unreadable

__all__ = ["Column", "Row", "Table", "cell_text", "is_workbook", "name_key", "open_table"]

FILE_BYTES = 1_000_000_000
_FENCE = re.compile(r"```\w*\s*")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_OTHER_BINARY = {
    b"%PDF": "{path} is a PDF. Export the data itself, as CSV for example.",
    b"PAR1": "{path} is a Parquet file. Save it as CSV, or pass it in Python as a DataFrame.",
    b"\x1f\x8b": "{path} is compressed with gzip. Unpack it first.",
    **dict.fromkeys(
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*"),
        "{path} is a picture. Export the data itself, as CSV for example.",
    ),
}
_OTHER_TEXT = {
    r"<(\?xml|!doctype|html|xml|table)": (
        "{path} is XML or a web page. Export it again, as CSV for example."
    ),
    r"\[\s*(\{|$)": (
        "{path} is a JSON array. Write one object a line instead: jq -c '.[]' does that."
    ),
    r"\{\\rtf": "{path} is rich text. Save it as plain text.",
    r"(?s).*\x00": "{path} is not plain text. If it is UTF-16, add --encoding utf-16-le.",
}


@contextmanager
def open_table(path: Path, wanted: Collection[str], encoding: str | None = None) -> Iterator[Table]:
    """The header is the row near the top with the most `wanted` names; rows above it are skipped.

    Raises InputError, with the line, for whatever cannot be read without a guess.
    """
    with ExitStack() as stack:
        if is_workbook(path):
            is_old = read_bytes(path, 4) == _OLD_WORKBOOK
            yield read_old_workbook(path, wanted) if is_old else read_workbook(path, wanted, stack)
            return

        def lines() -> Iterator[str]:
            return stack.enter_context(closing(_lines(path, encoding)))

        first = _first_line(path, lines())
        if re.match(r'\{\s*("|\}|\'|$)', first):
            yield read_json_lines(path, lines)
        else:
            yield read_delimited(path, lines(), wanted)


def is_workbook(path: Path) -> bool:
    """Also refuses a path that is missing, too large, or of a binary kind that is not read."""
    with refusing_unreadable(path):
        if path.exists() and not path.is_file():
            raise InputError(say("{path} is a folder or a pipe. Name a file.", path=path))
        check_size(path, FILE_BYTES)
        start = read_bytes(path, 4)
    for mark, refusal in _OTHER_BINARY.items():
        if start.startswith(mark):
            raise InputError(say(refusal, path=path))
    return start in (b"PK\x03\x04", _OLD_WORKBOOK)


@contextmanager
def record_lines(path: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    """A line is read whole, and one may be as long as its file."""
    try:
        with open_lines(path, encoding) as lines:
            yield lines
    except MemoryError:
        raise InputError(
            say(
                "{path} has a line or record too long to hold in memory. Check that it is the "
                "export.",
                path=path,
            )
        ) from None


def _lines(path: Path, encoding: str | None) -> Generator[str, None, None]:
    # In a generator, so that the caller's own OSError is not taken for a fault of this file.
    with record_lines(path, encoding) as lines:
        # Text copied from a chat comes in a code fence. As blank lines, they keep the numbering.
        first = next(lines, "")
        is_fenced = _FENCE.fullmatch(first)
        for line in chain([first], lines):
            yield "\n" if is_fenced and _FENCE.fullmatch(line) else line


def _first_line(path: Path, lines: Iterator[str]) -> str:
    """The first that is not a comment, where there is one."""
    top = list(islice(filter(None, (line[:1000].strip() for line in lines)), HEADER_WITHIN_ROWS))
    if not top:
        raise InputError(say("{path} is empty. Check that it was saved.", path=path))
    first = next((line for line in top if not line.startswith(COMMENT_MARKS)), top[0])
    for pattern, refusal in _OTHER_TEXT.items():
        if re.match(pattern, first, re.IGNORECASE):
            raise InputError(say(refusal, path=path))
    return first
