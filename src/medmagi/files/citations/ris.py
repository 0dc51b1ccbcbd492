"""Reads and writes RIS and PubMed's nbib. A file may hold records of both.

rispy is not used: it drops a last record that has no ER, and forgets the order of the tags.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from medmagi.files.citations.fields import TAGS, TAGS_READ, Style, provenance
from medmagi.files.citations.record import (
    PUBMED_LINK,
    Record,
    Tags,
    doi_in,
    page_range,
    pubmed_link,
    unwrapped,
)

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
_PLAIN_FIELDS = (
    "title", "authors", "year", "journal", "publication_type", "language", "volume", "issue",
    "pages",
)  # fmt: skip

TagValues = defaultdict[str, list[str]]


@dataclass
class _OpenRecord:
    style: Style
    line: int
    loose: bool = False
    fields: list[tuple[str, list[str]]] = field(default_factory=list)
    typed: bool = False
    """Whether its TY has been read, so that another would start the next record."""
    has_end: bool = False

    def lacks_its_end(self, previous: "_OpenRecord | None", *, after_gap: bool) -> bool:
        """At the end of a file. Some programs end none, so the previous record must have ended."""
        if self.style == "ris":
            return self.typed and (previous is None or previous.has_end)
        # PubMed ends each article, but no book, with SO and a blank line.
        is_whole = after_gap or any(tag in ("SO", "BTI") for tag, _ in self.fields)
        return not is_whole and previous is not None and previous.fields[-1][0] == "SO"

    def closed(self, *, is_cut_off: bool = False) -> Record:
        indent = " \t" if self.style == "nbib" else ""
        tags = [
            (tag, "\n".join(line.lstrip(indent) for line in lines).strip())
            for tag, lines in self.fields
        ]
        return record_in_tags(
            self.style, tags, format=self.style, line=self.line, is_cut_off=is_cut_off
        )


def is_ris(top: Iterable[str]) -> bool:
    """Whether a file with these first lines is RIS or nbib."""
    for _, line in _numbered(top):
        if _RIS_START.match(line) or _NBIB_START.match(line) or re.match("(TI|T1|AU)  - ", line):
            return True
        if TABLE_HEADER.search(line):
            break
    return False


def read_ris(lines: Iterable[str]) -> Iterator[Record]:
    """Every tag ends up in a record. Only text between records, such as a banner, is skipped."""
    entry: _OpenRecord | None = None
    previous: _OpenRecord | None = None
    after_gap = False
    for number, line in _ended_late(_numbered(lines)):
        if entry and entry.style == "ris" and _ends(entry, line):
            yield entry.closed()
            entry.has_end = True
            previous, entry = entry, None
        elif entry and _starts_another(entry, line, after_gap):
            yield _without_banner(entry).closed()
            previous, entry = entry, _begun(number, line)
        else:
            entry = entry or _begun(number, line)
        if entry:
            _add(entry, line)
        after_gap = not line.strip()
    if entry:
        is_cut_off = entry.lacks_its_end(previous, after_gap=after_gap)
        yield _without_banner(entry).closed(is_cut_off=is_cut_off)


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


def _begun(number: int, line: str) -> _OpenRecord | None:
    if _NBIB_START.match(line):
        return _OpenRecord("nbib", number)
    if _RIS_START.match(line):
        return _OpenRecord("ris", number, loose=not line.startswith("TY  -"))
    return _OpenRecord("ris", number) if _RIS_TAG.match(line) and not _RIS_END.match(line) else None


def _ends(entry: _OpenRecord, line: str) -> bool:
    """Ovid's Reprint format has neither TY nor ER, and puts <2> above the second record."""
    return bool(_RIS_END.match(line) or (not entry.typed and re.fullmatch(r"<\d+>\s*", line)))


def _starts_another(entry: _OpenRecord, line: str, after_gap: bool) -> bool:
    if _RIS_START.match(line):
        return entry.typed or entry.style == "nbib"
    if not _NBIB_START.match(line):
        return False
    if entry.style == "ris":
        return after_gap and line.startswith("PMID-")
    first = entry.fields[0][0]
    return line.startswith(first) and (after_gap or first == "PMID")


def _add(entry: _OpenRecord, line: str) -> None:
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


def _without_banner(entry: _OpenRecord) -> _OpenRecord:
    """With no ER to end a record, the next one's banner would pass for its last value."""
    lines = entry.fields[-1][1]
    while len(lines) > 1 and _is_banner(lines[-1], after_gap=not lines[-2].strip()):
        lines.pop()
    return entry


def _is_banner(line: str, *, after_gap: bool) -> bool:
    return bool(_BANNER.match(line) or (after_gap and _RECORD_NUMBER.fullmatch(line)))


def record_in_tags(style: Style, tags: Tags, **others: Any) -> Record:
    values, names = by_tag(tags), TAGS_READ[style]
    parts = {name: _first(values, names[name]) for name in _PLAIN_FIELDS}
    parts["journal"] = "; ".join(dict.fromkeys(parts["journal"].split("; ")))
    # Some exports put a copyright line in one of the two tags, and the abstract in the other.
    parts["abstract"] = "\n".join(dict.fromkeys(_every(values, names["abstract"])))
    parts |= (_nbib_parts if style == "nbib" else _ris_parts)(values, parts["pages"])
    return Record.of(**parts, tags=tags, **others)


def by_tag(tags: Tags) -> TagValues:
    values: TagValues = defaultdict(list)
    for tag, value in tags:
        if value:
            values[tag].append(unwrapped(value))
    return values


def _first(values: TagValues, tags: Iterable[str]) -> str:
    return next(("; ".join(values[tag]) for tag in tags if values[tag]), "")


def _every(values: TagValues, tags: Iterable[str]) -> list[str]:
    return [value for tag in tags for value in values[tag]]


def _nbib_parts(values: TagValues, pages: str) -> dict[str, str]:
    """LID is where the article is, and AID what its publisher calls it. Either may be the DOI."""
    dois = (value for value in values["LID"] + values["AID"] if value.endswith("[doi]"))
    numbers = (value for value in values["LID"] if not value.endswith("]"))
    return {
        "doi": next((doi.removesuffix("[doi]") for doi in dois), ""),
        "pmid": _first(values, ("PMID",)),
        "pages": pages or next(numbers, ""),
        "database": "PubMed" if values["OWN"] or values["STAT"] else "",
    }


def _ris_parts(values: TagValues, pages: str) -> dict[str, str]:
    named = re.split("; | (?=Medline$)", _first(values, ("DB",)))[0]
    if named.islower():  # a code, such as EBSCO's "aph"
        named = f"{_first(values, ('DP',))} {named}".strip()
    links = " ".join(_every(values, ("UR", "L2", "DP", "VN")))
    found = provenance(named, _first(values, ("AN", "UI")), links)
    return found | {
        "doi": _ris_doi(values),
        "pmid": _ris_pmid(values) or found["pmid"],
        "pages": page_range(pages, _first(values, ("EP",))),
    }


def _ris_doi(values: TagValues) -> str:
    """Never from a note, which may cite another paper."""
    links = [v for v in values["UR"] + values["L2"] if re.match(r"https?://(dx\.)?doi\.org/", v)]
    bare = [value for value in values["L3"] + values["M3"] if value.startswith("10.")]
    return next(filter(doi_in, _every(values, TAGS["ris"]["doi"]) + bare + links), "")


def _ris_pmid(values: TagValues) -> str:
    """RIS has no tag for it. Each database borrows one that means something else in the others."""
    origin = " ".join(values["DB"] + values["DP"] + values["UR"]).lower()
    is_medline = re.search(r"pubmed|medline|\bnlm\b", " ".join(values["DB"] + values["DP"]).lower())
    candidates = [
        *values["PMID"],
        *(value.partition(" [")[0] for value in values["PM"]),  # Ovid adds a link
        *re.findall(r"PUBMED (\d+)", " ".join(values["C3"])),
        *(values["C2"] if "scopus" in origin else []),
        *(values["C5"] if "embase" in origin else []),
        *(values["AN"] if is_medline and "embase" not in origin else []),
        *PUBMED_LINK.findall(" ".join(values["UR"] + values["L2"])),
    ]
    return next((value for value in candidates if value.isdecimal()), "")


def tags_for(style: Style, fields: Mapping[str, Sequence[str]]) -> Tags:
    """A search service's fields, in the form that reference managers expect."""
    tags: Tags = []
    for name, values in fields.items():
        tag = TAGS[style][name][0]
        for value in values:
            if name == "authors":
                # PubMed gives each name in both forms, and programs differ in which they read.
                tags += [(tag, _surname_first(value)), *[("AU", value)] * (style == "nbib")]
            elif name == "doi" and style == "nbib":
                tags += [(each, f"{value} [doi]") for each in TAGS[style][name]]
            elif tag == "SP" and (pages := re.fullmatch(r"(\w+)-(\w+)", value)):
                first, last = pages.groups()
                tags += [(tag, first), ("EP", first[: max(0, len(first) - len(last))] + last)]
            else:
                tags.append((tag, value))
    if style == "ris":
        # AN is any database's own number. The link says that this one is a PMID.
        links = map(pubmed_link, fields.get("pmid", ()))
        tags += [("UR", link) for link in links if ("UR", link) not in tags]
    return tags


def _surname_first(author: str) -> str:
    """With no comma, a reference manager would take the initials for the surname."""
    name = re.fullmatch(r"([^,]+) ([^\W\d]{1,3})", author)
    return f"{name[1]}, {'.'.join(name[2])}." if name and name[2].isupper() else author


def ris_text(tags: Iterable[tuple[str, str]]) -> str:
    """One RIS record. TY goes first and ER last, and no value can pass for a tag."""
    tags = list(tags)
    kind = next((value for tag, value in tags if tag == "TY"), "JOUR")
    rest = [(tag, value) for tag, value in tags if tag not in ("TY", "ER")]
    lines = [f"{tag}  - {_ris_value(value)}" for tag, value in [("TY", kind), *rest]]
    return "\n".join([*lines, "ER  - ", "", ""]).replace("\n", "\r\n")


def _ris_value(value: str) -> str:
    """RIS has no escapes, so a value with a line that looks like a tag is written as one line."""
    lines = re.split(r"\r\n?|\n", value)
    return (" " if any(map(_passes_for_tag, lines[1:])) else "\n").join(lines)


def _passes_for_tag(line: str) -> bool:
    line = line.removeprefix("\ufeff")
    tag_like = re.match(r"\s*+(?:[A-Z][A-Z0-9]{1,4}\s*[-–—](?:\s|$)|.{1,2}  -)", line)
    return bool(tag_like) or any(mark.match(line) for mark in (_RIS_START, _RIS_END, _NBIB_START))


def nbib_text(tags: Iterable[tuple[str, str]]) -> str:
    lines = [f"{tag:<4}- " + re.sub(r"\r\n?|\n", "\n" + " " * 6, value) for tag, value in tags]
    return "\n".join([*lines, "", ""])
