"""Turns a search's hits into records, each stamped with the query, the date and the count.

The stamp is part of the record, so that it survives merging and converting.
"""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from medmagi.files.citations.fields import Style
from medmagi.files.citations.record import Record
from medmagi.files.citations.ris import tags_for
from medmagi.files.tables.rows import Column, cell_text
from medmagi.results import Document

HIT_COLUMNS = (
    "pmid", "title", "abstract", "authors", "year", "journal", "journal abbreviation", "volume",
    "issue", "pages", "issn", "doi", "pmcid", "url", "publication type", "language", "keywords",
    "registrations", "notices", "database",
)  # fmt: skip
_NOTE = "medmagi search: "
_VERSION = 1


@dataclass(frozen=True)
class SearchStamp:
    database: str
    query: str
    """Exactly as it was sent."""
    date: str
    count: int
    """The hits that the database reported."""
    saved: int
    """Fewer than `count` where the database capped them, or failed half-way."""

    def as_note(self) -> str:
        return _NOTE + json.dumps({"version": _VERSION, **asdict(self)}, ensure_ascii=False)

    def as_cells(self) -> dict[str, str | int]:
        return {f"search_{name}": value for name, value in asdict(self).items()}


def with_record(
    document: Document, details: Mapping[str, Iterable[str | None]] = {}
) -> tuple[Document, Record]:
    """A hit, and its record for a file. `details` are the columns that a Document lacks."""
    values: dict[str, Iterable[str | None]] = {
        **{name: [getattr(document, name)] for name in ("pmid", "title", "doi", "pmcid", "url")},
        **{name: getattr(document, name) for name in ("authors", "registrations", "notices")},
        "abstract": [document.text],
        "year": [str(document.year or "")],
        "journal": [document.venue],
        "publication type": [document.design],
        **details,
    }
    if document.retracted:
        values["publication type"] = [*values["publication type"], "Retracted Publication"]
    cells = {}
    for name in HIT_COLUMNS:
        filled = list(filter(None, values.get(name, ())))
        cells[Column(name)] = filled if name == "authors" else list(dict.fromkeys(filled))
    return document, Record(cells=cells)


def stamped(hit: Record, stamp: SearchStamp, style: Style | None) -> Record:
    """Ready to be written. With no `style` it is a row of a table."""
    values = {column.name: each for column, each in hit.cells.items()}
    values["database"] = [stamp.database]
    if style is None:
        cells = {name: "; ".join(each) for name, each in values.items()} | stamp.as_cells()
        return Record(cells={Column(name): value for name, value in cells.items()})
    values["abstract"] = [" ".join(each.split()) for each in values["abstract"]]
    if style == "nbib":
        values["pmid"] = values["pmid"] or [""]  # it is what starts a record
    named = {name.replace(" ", "_").replace("notices", "notes"): v for name, v in values.items()}
    day = [("Y2", stamp.date.replace("-", "/"))] * (style == "ris")
    note = tags_for(style, {"notes": [stamp.as_note()]})
    return Record(format=style, tags=tags_for(style, named) + day + note)


def stamp_of(record: Record) -> SearchStamp | None:
    """None for a record that `search --out` did not write."""
    cells = {column.name: cell_text(value) for column, value in record.cells.items()}
    for text in [*(value for _, value in record.tags), *cells.values()]:
        if stamp := _in_a_note(text):
            return stamp
    # A spreadsheet's text that begins like a formula was written behind an apostrophe.
    plain = {name: re.sub(r"^'(?=\s*[-+=@])", "", text) for name, text in cells.items()}
    return _stamp(plain, "search_")


def _in_a_note(text: str) -> SearchStamp | None:
    if _NOTE in text:
        with suppress(ValueError):
            unwrapped = re.sub(r"\s*\n\s*", " ", text.partition(_NOTE)[2])
            return _stamp(json.JSONDecoder().raw_decode(unwrapped)[0])
    # A table that was converted to RIS has its columns in one note.
    named = re.findall(r"(?:^| \| )(search_\w+): (.*?)(?= \| \w[\w ]*: |$)", text)
    return _stamp(dict(named), "search_") if named else None


def _stamp(values: Any, prefix: str = "") -> SearchStamp | None:
    with suppress(LookupError, TypeError, ValueError):
        database, query, date, count, saved = (values[prefix + f.name] for f in fields(SearchStamp))
        return SearchStamp(str(database), str(query), str(date), int(count), int(saved))
    return None
