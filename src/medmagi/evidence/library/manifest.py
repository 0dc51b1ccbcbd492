"""The list of the files that an index holds."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(slots=True)
class Indexed:
    """With no stamp, the index may hold any part of the file: it was being changed."""

    stamp: str | None = None
    name: str = ""
    documents: int = 0
    revised: str | None = None
    """For PubMed XML, the date of its newest revision, or "" if it gives none."""
    gaps: list[str] = field(default_factory=list)


Manifest = dict[str, Indexed]


def parse_manifest(saved: bytes) -> Manifest:
    return {key: Indexed(*fields) for key, fields in json.loads(saved).items()}


def save_manifest(path: Path, manifest: Manifest) -> None:
    rows = {k: (v.stamp, v.name, v.documents, v.revised, v.gaps) for k, v in manifest.items()}
    draft = path.with_suffix(".new")
    with draft.open("w", encoding="ascii") as file:
        file.write(json.dumps(rows))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
