"""Which kind of export a file is. Its first lines tell, since most are called .txt."""

import re
from itertools import islice
from pathlib import Path

from medmagi.files.citations.record import Format
from medmagi.files.citations.tagged import TABLE_HEADER, is_tagged
from medmagi.files.tables.opening import is_workbook, record_lines
from medmagi.files.textfile import read_bytes

_START_WITHIN_LINES = 200
_BANNER_LINES = 3
_OPENINGS: dict[Format, str] = {
    "wos": r"FN .*\nVR \d|PT [A-Z]\n[A-Z][A-Z\d] ",
    "enw": r"%[0TA] .*\n%\S ",
    "refworks": r"RT \w.*\n[A-Z][A-Z\d] |(?i:refworks export tagged format)",
    "bibtex": r"@\w+ *[{(](?:[^\n,]*,)?\s*[\w-]+\s*=",
}


def is_endnote_xml(path: Path) -> bool:
    start = read_bytes(path, 2000).replace(b"\0", b"")
    return re.match(rb"\W*?(?:<\?xml[^>]*>\s*)?(?:<xml>\s*)?<records>", start) is not None


def export_format(path: Path, encoding: str | None) -> Format | None:
    """None for a table. "ris" stands for nbib too, since a file may hold some of each."""
    if is_workbook(path):
        return None
    if is_endnote_xml(path):
        return "endnote xml"
    with record_lines(path, encoding) as lines:
        top = [line[:1000] for line in islice(lines, _START_WITHIN_LINES)]
    return opening_format(top, _BANNER_LINES) or ("ris" if is_tagged(top) else None)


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
