"""Reads a search export in any format. Its content tells which, since most are called .txt."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations import other_tagged
from medmagi.files.citations.converting import as_cells
from medmagi.files.citations.record import Format, Record
from medmagi.files.citations.ris import TABLE_HEADER, is_ris, read_ris
from medmagi.files.citations.rows import NamedColumns, read_rows
from medmagi.files.tables.opening import is_workbook, record_lines
from medmagi.files.tables.rows import name_key
from medmagi.files.textfile import read_bytes

__all__ = ["NamedColumns", "export_format", "read_records"]

_START_WITHIN_LINES = 200
_BANNER_LINES = 3
_OPENINGS: dict[Format, str] = {
    "wos": r"FN .*\nVR \d|PT [A-Z]\n[A-Z][A-Z\d] ",
    "enw": r"%[0TA] .*\n%\S ",
    "refworks": r"RT \w.*\n[A-Z][A-Z\d] |(?i:refworks export tagged format)",
    "bibtex": r"@\w+ *[{(](?:[^\n,]*,)?\s*[\w-]+\s*=",
}
_XML_ROOTS: dict[bytes, Format] = {
    b"records": "endnote xml",
    b"Trials_downloaded_from_ICTRP": "ictrp xml",
}
_LINE_READERS: dict[Format, Callable[[Iterable[str]], Iterator[Record]]] = {
    "ris": read_ris,
    "wos": other_tagged.read_web_of_science,
    "enw": other_tagged.read_endnote,
    "refworks": other_tagged.read_refworks,
}


def read_records(path: Path, wanted: NamedColumns, encoding: str | None = None) -> Iterator[Record]:
    """Raises InputError for a file that holds none."""
    record = None
    for record in read_as(export_format(path, encoding), path, wanted, encoding):
        if record.tags:
            record.named.update((name, _tag_text(record, name)) for name in wanted.others)
        yield record
    if record is None:
        raise InputError(say("{path} has a header but no records. Check the export.", path=path))


def read_as(
    kind: Format | None, path: Path, wanted: NamedColumns, encoding: str | None
) -> Iterator[Record]:
    """The readers that need a large library are imported when a file calls for one."""
    if kind is None:
        yield from read_rows(path, wanted, encoding)
    elif kind in _LINE_READERS:
        with record_lines(path, encoding) as lines:
            yield from _LINE_READERS[kind](lines)
    elif kind == "bibtex":
        from medmagi.files.citations.bibtex import read_bibtex

        yield from read_bibtex(path, encoding)
    else:
        from medmagi.files.citations.xml_exports import read_endnote_xml, read_ictrp

        yield from read_ictrp(path, wanted) if kind == "ictrp xml" else read_endnote_xml(path)


def _tag_text(record: Record, name: str) -> str:
    """By its tag, or by the name of its column in a table of results."""
    cells = [(column.name, text) for column, text in as_cells(record).items()]
    return next((text for tag, text in cells + record.tags if name_key(tag) == name_key(name)), "")


def xml_format(path: Path) -> Format | None:
    start = read_bytes(path, 2000).replace(b"\0", b"")
    root = re.match(rb"\W*?(?:<\?xml[^>]*>\s*)?(?:<xml>\s*)?<(\w+)[ >]", start)
    return _XML_ROOTS.get(root[1]) if root else None


def export_format(path: Path, encoding: str | None) -> Format | None:
    """None for a table. "ris" stands for nbib too, since a file may hold some of each."""
    if is_workbook(path):
        return None
    if kind := xml_format(path):
        return kind
    with record_lines(path, encoding) as lines:
        top = [line[:1000] for line in islice(lines, _START_WITHIN_LINES)]
    return opening_format(top, _BANNER_LINES) or ("ris" if is_ris(top) else None)


def opening_format(top: list[str], banner_lines: int) -> Format | None:
    """Of the formats other than RIS and nbib, the one that starts after at most so many lines."""
    is_comment = re.compile(r"%(?!\S )|@comment|@preamble", re.IGNORECASE).match
    lines = [
        line.strip().replace("\xa0", " ") for line in top if line.strip() and not is_comment(line)
    ]
    for start, line in enumerate(lines[: banner_lines + 1]):
        text = "\n".join(lines[start : start + 3])
        if found := next((name for name, mark in _OPENINGS.items() if re.match(mark, text)), None):
            return found
        if TABLE_HEADER.search(line):
            break
    return None
