"""The texts and files that a claim is checked against."""

from collections.abc import Sequence
from pathlib import Path

from medmagi.evidence.library.readers import READERS, read_note
from medmagi.results import Reference


def read_references(against: Sequence[str | Path], encoding: str | None) -> list[Reference]:
    records = []
    for item in against:
        if isinstance(item, Path):
            records += READERS.get(item.suffix.lower(), read_note)(item, item.name, encoding)
        else:
            records.append({"id": f"text {len(records) + 1}", "title": "", "text": item})
    return [Reference(**r, found_in=["library"], number=n) for n, r in enumerate(records, 1)]
