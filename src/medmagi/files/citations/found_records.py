"""A database's hits as records of a file, for a reference manager or for `screen`."""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.citation import Citation, citation_in
from medmagi.files.citations.record import Record
from medmagi.files.citations.search_stamp import SearchStamp
from medmagi.files.citations.tagged import STYLE_OF_SUFFIX
from medmagi.files.citations.writing import write_records
from medmagi.files.output import Writer
from medmagi.files.tables.rows import Column
from medmagi.results import Document

# Each column, with its tag in RIS and in nbib. A record of nbib begins at its PMID.
_TAGS = {
    "pmid": ("AN", "PMID"),
    "title": ("TI", "TI"),
    "abstract": ("AB", "AB"),
    "authors": ("AU", "FAU"),
    "year": ("PY", "DP"),
    "journal": ("T2", "JT"),
    "journal abbreviation": ("J2", "TA"),
    "volume": ("VL", "VI"),
    "issue": ("IS", "IP"),
    "pages": ("SP", "PG"),
    "issn": ("SN", "IS"),
    "doi": ("DO", "LID"),
    "pmcid": ("C2", "PMC"),
    "url": ("UR", "GN"),
    "publication type": ("M3", "PT"),
    "language": ("LA", "LA"),
    "keywords": ("KW", "OT"),
    "registrations": ("C3", "SI"),
    "notices": ("N1", "GN"),
    "database": ("DB", "GN"),
}


@dataclass(frozen=True)
class FoundRecord:
    document: Document
    details: Mapping[str, Iterable[str | None]] = field(default_factory=dict)
    """What an answer has no use for, by the columns above: "volume", "keywords"."""

    def fields(self, database: str) -> dict[str, list[str]]:
        found = self.document
        is_retracted = ["Retracted Publication"] * bool(found.retracted)
        fields: dict[str, Iterable[str | None]] = {
            **{name: [getattr(found, name)] for name in ("pmid", "title", "doi", "pmcid", "url")},
            **{name: getattr(found, name) for name in ("authors", "registrations", "notices")},
            "abstract": [found.text],
            "year": [str(found.year or "")],
            "journal": [found.venue],
            "database": [database],
            **self.details,
        }
        fields["publication type"] = [
            *fields.get("publication type", [found.design]),
            *is_retracted,
        ]
        lists = {name: [each for each in fields.get(name, ()) if each] for name in _TAGS}
        return {k: v if k == "authors" else list(dict.fromkeys(v)) for k, v in lists.items()}


class Spool:
    """Records wait on the disk until their number is known, as each is stamped with it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pages: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, database: str, records: Iterable[FoundRecord]) -> None:
        self._pages[database].append(self._file.tell())
        pickle.dump([record.fields(database) for record in records], self._file)

    def write(self, out: Path, stamps: Sequence[SearchStamp], writer: Writer) -> None:
        """Database by database, whichever answered first."""

        def records() -> Iterator[Record]:
            for stamp in stamps:
                for place in self._pages[stamp.database]:
                    self._file.seek(place)
                    yield from (_record(each, stamp, out) for each in pickle.load(self._file))

        saved = sum(each.saved for each in stamps)
        write_records(out, records, repeat({}, saved), [] if saved else list(_TAGS), writer)


@contextmanager
def spool_beside(out: Path) -> Iterator[Spool]:
    try:
        with TemporaryFile(dir=out.resolve().parent) as file:
            yield Spool(file)
    except OSError as error:
        message = say(
            "Cannot write beside {out}: {cause}. Make room, and run the command again.",
            out=out,
            cause=error.strerror,
        )
        raise InputError(message) from None


def _record(fields: dict[str, list[str]], stamp: SearchStamp, out: Path) -> Record:
    style = STYLE_OF_SUFFIX.get(out.suffix.lower())
    if style is None:
        cells = {name: "; ".join(values) for name, values in fields.items()} | stamp.as_cells()
        return Record("jsonl", 0, Citation(), [], {Column(k): v for k, v in cells.items()})
    fields = fields | {"abstract": [" ".join(each.split()) for each in fields["abstract"]]}
    if style == "nbib":
        fields["pmid"] = fields["pmid"] or [""]
    split = _for_ris if style == "ris" else _for_nbib
    tags = [(_TAGS[name][style == "nbib"], each) for name in _TAGS for each in fields[name]]
    tags = [part for tag, value in tags for part in split(tag, value)]
    if style == "ris":
        # AN is any database's own number. The link says that this one is a PMID.
        links = (f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/" for pmid in fields["pmid"])
        tags += [("UR", link) for link in links if link not in fields["url"]]
        tags.append(("Y2", stamp.date.replace("-", "/")))
    tags.append((_TAGS["notices"][style == "nbib"], stamp.as_note()))
    return Record(style, 0, citation_in(style, tags), tags)


def _for_ris(tag: str, value: str) -> list[tuple[str, str]]:
    if tag == "SP" and (pages := re.fullmatch(r"(\w+)-(\w+)", value)):
        first, last = pages.groups()
        return [("SP", first), ("EP", first[: max(0, len(first) - len(last))] + last)]
    return [(tag, _surname_first(value) if tag == "AU" else value)]


def _for_nbib(tag: str, value: str) -> list[tuple[str, str]]:
    """PubMed gives these under two tags each, and programs differ in which they read."""
    if tag == "FAU":
        return [("FAU", _surname_first(value)), ("AU", value)]
    return [(each, f"{value} [doi]") for each in ("LID", "AID")] if tag == "LID" else [(tag, value)]


def _surname_first(author: str) -> str:
    """With no comma, a reference manager would take the initials for the surname."""
    name = re.fullmatch(r"([^,]+) ([A-Z]{1,3})", author)
    return f"{name[1]}, {'.'.join(name[2])}." if name else author
