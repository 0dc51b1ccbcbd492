"""The search that found a record, kept in the record so that it survives merging and converting."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from medmagi.files.citations.record import Record
from medmagi.files.tables.rows import cell_text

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
