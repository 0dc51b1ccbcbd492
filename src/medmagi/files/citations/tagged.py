"""Reading RIS and PubMed's nbib. Both are tagged lines, and a file may hold some of each.

rispy is not used: it drops a last record that has no ER, and forgets the order of the tags.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

Style = Literal["ris", "nbib"]
STYLE_OF_SUFFIX: dict[str, Style] = {".ris": "ris", ".nbib": "nbib"}
Tags = list[tuple[str, str]]
"""In the file's order. A value that was wrapped keeps its line breaks."""

_START_WITHIN_LINES = 200
_RIS_START = re.compile(r" {0,4}TY\s*+-\s*+[A-Z]*+\s*$|TY  - ", re.IGNORECASE)
_RIS_END = re.compile(r"\s*ER(?:\s*-\s*$|  -)", re.IGNORECASE)
_RIS_TAG = re.compile(r" {0,4}([A-Z][A-Z0-9]{1,4})\s\s-(?: |$)(.*)")
# A wrapped line such as "CI - 0.5 to 0.9" is no tag, so only a file that starts loosely, or a
# tag that matters, may be spaced loosely.
_LOOSE_RIS_TAG = re.compile(r"\s*([A-Z][A-Z0-9])\s+- ?(.*)", re.IGNORECASE)
_MAIN_RIS_TAG = re.compile(r"(T[IY1]|AB|N2|A[U1]|PY|DO|KW)\s*-(?: |$)(.*)")
_OWN_RECORD = re.compile(r"\s*(?:T[IY1]|PMID)\b")
_NBIB_START = re.compile(r"PMID\s*-(?:\s|\d|$)|(?:OWN|PMC) - ")
_NBIB_TAG = re.compile(
    r"(?=[A-Z0-9 ]{4}-|PMID|(?:TI|AB) -)([A-Z][A-Z0-9]{1,3}) *-(?: |$|(?=\d))(.*)"
)
_BANNER = re.compile(r"Record #\d+|(?:Provider|Content|Database): |Link to the Ovid|(?:ER)?\s*$")
_RECORD_NUMBER = re.compile(r"\d+\.\s*")
TABLE_HEADER = re.compile(r'(?:^|[,;\t])"?(?:title|タイトル)"?(?:[,;\t]|\s*$)', re.IGNORECASE)


@dataclass
class Entry:
    style: Style
    line: int
    loose: bool = False
    fields: list[tuple[str, list[str]]] = field(default_factory=list)
    typed: bool = False
    """Whether its TY has been read, so that another would start the next record."""

    @property
    def tags(self) -> Tags:
        indent = " \t" if self.style == "nbib" else ""
        return [
            (tag, "\n".join(line.lstrip(indent) for line in lines).strip())
            for tag, lines in self.fields
        ]


def is_tagged(lines: Iterable[str]) -> bool:
    for _, line in _numbered(islice(lines, _START_WITHIN_LINES)):
        if _RIS_START.match(line) or _NBIB_START.match(line) or re.match("(TI|T1|AU)  - ", line):
            return True
        if TABLE_HEADER.search(line):
            break
    return False


def read_entries(lines: Iterable[str]) -> Iterator[Entry]:
    """Every tag ends up in a record. Only text between records, such as a banner, is skipped."""
    entry: Entry | None = None
    after_gap = False
    for number, line in _ended_late(_numbered(lines)):
        if entry and entry.style == "ris" and _ends(entry, line):
            yield entry
            entry = None
        elif entry and _starts_another(entry, line, after_gap):
            yield _without_banner(entry)
            entry = _begun(number, line)
        else:
            entry = entry or _begun(number, line)
        if entry:
            _add(entry, line)
        after_gap = not line.strip()
    if entry:
        yield _without_banner(entry)


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Exports joined end to end leave a byte-order mark, or two tags, on one line."""
    for number, line in enumerate(lines, 1):
        line = _plain_tag(line.rstrip("\r\n\x1a").removeprefix("\ufeff"))
        if joined := re.match(r"(ER  - ?)\ufeff?((?:TY  |PMID)- .*)", line):
            yield from ((number, part) for part in joined.groups())
        else:
            yield number, line


def _ended_late(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Ovid writes a tag after ER. Tags from there to a blank line belong to the record above."""
    held: list[tuple[int, str]] = []
    for number, line in chain(lines, [(0, "")]):
        if held and _RIS_TAG.match(line) and not (_OWN_RECORD.match(line) or _RIS_END.match(line)):
            held.append((number, line))
            continue
        yield from held if line.strip() else held[1:] + held[:1]
        held = [(number, line)] if _RIS_END.match(line) else []
        if number and not held:
            yield number, line


def _plain_tag(line: str) -> str:
    """A word processor turns a tag's spaces and hyphen into others that look alike."""
    if line[:6].isascii() or not re.match(r"[A-Z][A-Z0-9][A-Z\s]{2}[-–—](?:\s|$)", line):
        return line
    return f"{line[:4].strip():<4}- {line[6:]}"


def _begun(number: int, line: str) -> Entry | None:
    if _NBIB_START.match(line):
        return Entry("nbib", number)
    if _RIS_START.match(line):
        return Entry("ris", number, loose=not line.startswith("TY  -"))
    return Entry("ris", number) if _RIS_TAG.match(line) and not _RIS_END.match(line) else None


def _ends(entry: Entry, line: str) -> bool:
    """Ovid's Reprint format has neither TY nor ER, and puts <2> above the second record."""
    return bool(_RIS_END.match(line) or (not entry.typed and re.fullmatch(r"<\d+>\s*", line)))


def _starts_another(entry: Entry, line: str, after_gap: bool) -> bool:
    if _RIS_START.match(line):
        return entry.typed or entry.style == "nbib"
    if not _NBIB_START.match(line):
        return False
    if entry.style == "ris":
        return after_gap and line.startswith("PMID-")
    first = entry.fields[0][0]
    return line.startswith(first) and (after_gap or first == "PMID")


def _add(entry: Entry, line: str) -> None:
    if entry.style == "nbib":
        match = _NBIB_TAG.match(line) or (None if entry.fields else re.match(r"(\w+)\W*(.*)", line))
    elif entry.loose or _RIS_START.match(line):
        match = _LOOSE_RIS_TAG.match(line) or re.match(r"(?i)\s*(TY)\s*-(.*)", line)
    else:
        match = _RIS_TAG.match(line) or _MAIN_RIS_TAG.match(line)
    if match:
        entry.fields.append((match[1].upper(), [match[2]]))
        entry.typed |= match[1].upper() == "TY"
    else:
        entry.fields[-1][1].append(line)


def _without_banner(entry: Entry) -> Entry:
    """With no ER to end a record, the next one's banner would pass for its last value."""
    lines = entry.fields[-1][1]
    while len(lines) > 1 and _is_banner(lines[-1], after_gap=not lines[-2].strip()):
        lines.pop()
    return entry


def _is_banner(line: str, *, after_gap: bool) -> bool:
    return bool(_BANNER.match(line) or (after_gap and _RECORD_NUMBER.fullmatch(line)))


def bounds_a_record(line: str) -> bool:
    return any(mark.match(line) for mark in (_RIS_START, _RIS_END, _NBIB_START))
