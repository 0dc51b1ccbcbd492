"""Leaving out reference lists: a cited paper's title is no finding of the one that cites it."""

import re
from collections.abc import Iterator

from medmagi.files.documents.prose.guessed_headings import PAGE_BREAK

_HEADING = re.compile(
    r"(?i)\W*(?:[\dIVX]{1,3}\W*)?(?:references?(?: and notes| list| cited)?|bibliography"
    r"|(?:literature|works) cited|further reading|(?:参考|引用|主要)?文 ?献)\W*"
)
_YEAR = re.compile(r"(?<![\d.])(?:19|20)\d\d(?!\d)")
# How a citation ends: with a volume and its pages, or a DOI. A time of day does not.
_LOCATOR = re.compile(
    r"(?:(?:[;；] ?\d+|\d{3}|\)) ?[:：] ?[A-Za-z]{0,2}\d+[.。]|\d\)?[:：,] ?[A-Z]?\d+[-–]\w+[.。]?"
    r"|10\.\d{4,}/\S+)(?: \(\d{4}\)\.?)?$"
)
_NUMBERED = re.compile(r"(?:- |\[\d{1,3}\]|\d{1,3}[.)）] ?\D)")
_TITLE = re.compile(r"#{1,6} .*|[^\d,.;:|()、。]{2,60}:?|(?:Appendix|Annex|Table|Figure|[表図]).*")
# In characters: the most text between one entry's year and the next one's.
_LONGEST_ENTRY = 700
_FEWEST_UNHEADED = 3


def without_reference_lists(text: str) -> str:
    lines = text.split("\n")
    gone = {*_headed(lines), *_unheaded(lines)}
    if not gone:
        return text
    kept = (line for place, line in enumerate(lines) if place not in gone or PAGE_BREAK in line)
    blocks = "\n".join(kept).replace(PAGE_BREAK, f"\n\n{PAGE_BREAK}\n\n")
    return re.sub(r"\n{3,}", "\n\n", blocks).strip("\n")


def _headed(lines: list[str]) -> Iterator[int]:
    """From the heading, for as long as years keep coming and no other section begins."""
    end = 0
    for start, line in enumerate(lines):
        if start >= end and len(line) < 40 and _HEADING.fullmatch(line):
            end = _end_of_list(lines, start)
            yield from range(start, end)


def _end_of_list(lines: list[str], start: int) -> int:
    end, since = start, 0
    for place in range(start + 1, len(lines)):
        line = lines[place]
        follows_a_break = not lines[place - 1] and lines[max(0, place - 2)] != PAGE_BREAK
        is_a_title = _TITLE.fullmatch(line) and not _HEADING.fullmatch(line) and line != PAGE_BREAK
        if since > _LONGEST_ENTRY or (is_a_title and (follows_a_break or line.startswith("#"))):
            break
        since += len(line)
        if _YEAR.search(line) or "://" in line or (end > start and _NUMBERED.match(line)):
            end, since = place + 1, 0
        elif end == place and line and not lines[place - 1].endswith((".", "。")):
            end += 1
    return end


def _unheaded(lines: list[str]) -> Iterator[int]:
    """Several entries close together, each with a year and a citation's ending."""
    ends: list[int] = []
    since = 0
    for place, line in enumerate([*lines, " " * (_LONGEST_ENTRY + 1)]):
        since += len(line)
        if since > _LONGEST_ENTRY or line.startswith("#"):
            if len(ends) >= _FEWEST_UNHEADED:
                yield from range(_start_of_entry(lines, ends[0]), ends[-1] + 1)
            ends, since = [], len(line)
        is_an_end = len(line) <= _LONGEST_ENTRY and _LOCATOR.search(line[-80:])
        if is_an_end and _YEAR.search(" ".join(lines[max(0, place - 3) : place + 1])):
            ends.append(place)
            since = 0


def _start_of_entry(lines: list[str], end: int) -> int:
    start = end
    while start > max(0, end - 4) and lines[start - 1] and not _NUMBERED.match(lines[start]):
        start -= 1
    return start
