"""Reads manual duplicate decisions from an input that `dedupe` or `screen` wrote.

Without it, two papers that a person had kept apart would be merged again.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from medmagi.errors import InputError
from medmagi.review.decisions.choices import Choice
from medmagi.review.marked_files import marked_rows
from medmagi.review.record_store import RecordStore

_NEEDED = ("record_number", "human_decision", "duplicate_of", "not_duplicate_of")


def rulings_in(paths: Sequence[Path], stored: RecordStore) -> Iterator[tuple[int, Choice]]:
    start = 0
    for path, file in zip(paths, stored.files, strict=True):
        rows = _our_rows(path)
        rows = rows if len(rows) == file.records else []
        index_of = {number: index for index, (number, *_) in enumerate(rows, start)}
        for index, (_, said, original, apart) in enumerate(rows, start):
            if said == "distinct" or apart:
                yield index, Choice(distinct=True)
            elif said == "duplicate" and original in index_of:
                yield index, Choice(duplicate_of=stored.cards[index_of[original]].key)
        start += file.records


def _our_rows(path: Path) -> list[list[str]]:
    try:
        rows = takewhile(lambda row: row.fields.get("record_number"), marked_rows(path, None))
        return [[row.fields.get(name, "").lower() for name in _NEEDED] for row in rows]
    except InputError:
        return []  # it is no output of ours
