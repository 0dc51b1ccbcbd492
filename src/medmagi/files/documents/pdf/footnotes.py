"""A table's short notes, put into the cells that point to them. "10²" may be 10, and note 2."""

import re
from dataclasses import replace
from itertools import takewhile

from medmagi.files.documents.pdf.tables import Table

_NOTE = re.compile(r"^(?:([1-9]) |([*†‡§]) ?)(?=[^\W\d])", re.M)
_MARK = re.compile(r"(?<!m)\^([1-9])$|(?<![*†‡§])([*†‡§])$")
_LONGEST_NOTE, _MOST_BLOCKS = 120, 9


def with_notes_in_place(blocks: list[str | Table]) -> list[str | Table]:
    return [
        _noted(block, blocks[place + 1 : place + 1 + _MOST_BLOCKS])
        if isinstance(block, Table)
        else block
        for place, block in enumerate(blocks)
    ]


def _noted(table: Table, below: list[str | Table]) -> Table:
    notes = {}
    for block in takewhile(lambda each: isinstance(each, str) and _NOTE.match(each), below):
        _, *parts = _NOTE.split(str(block))
        for digit, sign, words in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            notes[digit or sign] = " ".join(words.split()).rstrip(".。")

    def filled(mark: re.Match[str]) -> str:
        if (note := notes.get(mark[1] or mark[2])) is None:
            return mark[0]
        if len(note) > _LONGEST_NOTE:
            return mark[2] or f" (note {mark[1]})"
        return f"{mark[2] or ''} ({note})"

    return replace(table, rows=[[_MARK.sub(filled, cell) for cell in row] for row in table.rows])
