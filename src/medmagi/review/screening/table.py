"""Records that come from a Python program, and go back to it. pandas is not required."""

import gzip
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medmagi.files.tables.frames import frame_of
from medmagi.files.tables.rows import cell_text

_NUMBERS = ("duplicate_of", "possible_duplicate_of", "not_duplicate_of", "rank")


@dataclass(frozen=True)
class Table:
    packed: bytes
    """JSON Lines, compressed: most callers never ask for the rows."""
    index: Any = None
    """Of the DataFrame that was screened."""

    def rows(self) -> list[dict[str, Any]]:
        rows = [json.loads(line) for line in gzip.decompress(self.packed).splitlines()]
        for row in rows:
            row.update((name, None) for name in _NUMBERS if row.get(name) == "")
        return rows

    def frame(self) -> Any:
        frame = frame_of(self.rows())
        if self.index is not None:
            frame.index = self.index
        ours = [name for name in _NUMBERS if name in frame and f"medmagi_{name}" not in frame]
        return frame.astype(dict.fromkeys(ours, "Int64"))


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> Path:
    """As JSON Lines, a row to a line, so that they are read by the same rules as any file."""
    with path.open("w", encoding="ascii") as file:
        for row in rows:
            is_empty = all(
                value is None or (isinstance(value, str) and not value.strip())
                for value in row.values()
            )
            file.write("\n" if is_empty else json.dumps(row, default=_plain) + "\n")
    return path


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else cell_text(value)
