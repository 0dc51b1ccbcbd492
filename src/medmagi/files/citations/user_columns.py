"""Carries the columns and sheets that a user added to an output into the next one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.fields import COLUMN_NAMES
from medmagi.files.citations.record import Record
from medmagi.files.tables.opening import Column, Row, cell_text, name_key, open_table
from medmagi.files.tables.rows import Typed, columns_named, is_blank, letters_of
from medmagi.files.tables.xlsx import load_whole

# Only some outputs have these, so one that the new output lacks is still not the user's.
_OURS = re.compile(r"(medmagi_)?source_file|.+ \(part \d+\)")


@dataclass(frozen=True)
class UserColumns:
    columns: list[Column]
    """The earlier order, which formulas on other sheets rely on, and then any new columns."""
    ours: list[Column]
    cells: dict[int, dict[Column, Typed]]
    """By the place of their row in the new output."""
    unplaced: int
    """Rows with cells of the user's whose record is not in the new output."""
    sheet: Any
    """The earlier sheet in its workbook, if it was one."""

    def arranged(self, row: Sequence[Any], place: int | None = None) -> list[Any]:
        cells = dict(zip(self.ours, row, strict=False))
        if place is not None:
            cells |= self.cells.get(place, {})
        return [cells.get(column) for column in self.columns]


def user_columns_in(
    out: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    added: Collection[str],
    encoding: str | None,
    key: str,
) -> UserColumns | None:
    """None if there are none. Raises InputError if `out` cannot be read as an earlier output.

    `header` and `rows` are the new output's. Its `added` columns do not tell a row's record.
    """
    ours, wanted = columns_named(header), [*header, "record_number"]
    with open_table(out, wanted, encoding) as table:
        earlier = dict.fromkeys(table.columns)
        if table.sheet:  # there a note may stand beyond the last heading
            for row in table.rows:
                earlier.update(dict.fromkeys(row.cells))
    theirs = {c: n for n, c in enumerate(earlier) if c not in ours and not _OURS.fullmatch(c.name)}
    shared = [column for column in ours if column in earlier]
    if not (theirs or table.has_other_sheets):
        return None
    identity = _Identity(shared, added, key)
    old_keys, typed = [], []
    with open_table(out, wanted, encoding) as table:
        for row in table.rows:
            old_keys.append(identity.keys(row))
            filled = (c for c in theirs if not is_blank(row.cells.get(c)))
            typed.append({c: Typed(row.cells[c], row.line, theirs[c]) for c in filled})
    new_keys = [identity.keys(Row(0, dict(zip(ours, row, strict=True)))) for row in rows]
    pairs = _pairs(old_keys, new_keys)
    if not pairs and len(shared) * 2 <= len(ours):
        raise InputError(say("{out} holds some other table.", out=out))
    return UserColumns(
        [*(c for c in earlier if c in theirs or c in ours), *(c for c in ours if c not in earlier)],
        ours,
        {new: typed[old] for old, new in pairs.items()},
        sum(1 for old, cells in enumerate(typed) if cells and old not in pairs),
        load_whole(out)[table.sheet] if table.sheet and out.suffix.lower() == ".xlsx" else None,
    )


class _Identity:
    """What tells a row's record, wherever the row stands."""

    def __init__(self, shared: Sequence[Column], added: Collection[str], key: str) -> None:
        self._key = [column for column in shared if key and column.name == key]
        self._content = [column for column in shared if column.name not in added]
        self._number = [c for c in shared if c.name in added and "record_number" in c.name]
        self._cited = {
            part: [c for c in self._content if name_key(c.name) in map(name_key, names)]
            for part, names in COLUMN_NAMES.items()
            if part in ("title", "doi", "pmid")
        }

    def keys(self, row: Row) -> list[int | None]:
        """The surest first. Numbers shift when the files change, and spreadsheets alter cells."""
        number = row.text(self._number)
        content = tuple(letters_of(cell_text(row.cells.get(column))) for column in self._content)
        cited = Record.of(**{part: row.text(found) for part, found in self._cited.items()})
        names = letters_of(cited.title), cited.doi, cited.pmid
        # Excel's plain CSV has "?" for each letter that its code page lacks.
        outline = cited.title.lstrip("'").encode("ascii", "replace"), cited.doi, cited.pmid
        keys = [
            row.text(self._key),
            (number or any(content)) and (number, content),
            any(content) and content,
            any(names) and (number, names),
            any(names) and names,
            cited.pmid,
            cited.doi and (number, cited.doi),
            number and cited.title and (number, outline),
        ]
        return [hash(key) if key else None for key in keys]


def _pairs(
    old: Sequence[Sequence[int | None]], new: Sequence[Sequence[int | None]]
) -> dict[int, int]:
    """Each old row's place among the new. Rows pair only where as many on each side share a key."""
    pairs: dict[int, int] = {}
    for tier in range(len(old[0]) if old else 0):
        waiting, free = _by_key(old, tier, pairs.keys()), _by_key(new, tier, set(pairs.values()))
        for key, places in waiting.items():
            if len(places) == len(free.get(key, ())):
                pairs.update(zip(places, free[key], strict=True))
    return pairs


def _by_key(
    rows: Sequence[Sequence[int | None]], tier: int, taken: Collection[int]
) -> Mapping[int | None, list[int]]:
    places = defaultdict(list)
    for place, keys in enumerate(rows):
        if keys[tier] is not None and place not in taken:
            places[keys[tier]].append(place)
    return places
