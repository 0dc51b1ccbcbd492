"""Finding a library's files, and telling when one has changed without opening it."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from medmagi.files.documents.doubts import can_read_pictures
from medmagi.files.documents.opening import takes_encoding

# What operating systems, Office and NLM's download site leave beside documents.
_LITTER_STARTS = (".", "~$", "~WRL", "__MACOSX")
_LITTER_ENDS = (".md5", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True, slots=True)
class File:
    path: str
    name: str
    """Its path from the library's folder."""
    size: int = 0
    stamp: str = ""
    """Differs whenever reading the file again could give something else."""

    @property
    def key(self) -> str:
        return hashlib.blake2b(os.fsencode(self.path), digest_size=8).hexdigest()


def find_files(roots: Sequence[Path], encoding: str | None, home: Path) -> Iterator[File]:
    """Links are followed, and what two paths lead to is given once."""
    # medmagi's own state may lie inside the library.
    own = (home, home / "libraries")
    seen = {_identity(each.stat()) for each in own if each not in roots and each.exists()}
    pending = [(str(root), "" if root.is_dir() else root.name) for root in reversed(roots)]
    while pending:
        path, name = pending.pop()
        try:
            status = os.stat(path)  # noqa: PTH116 - a Path for each of many files doubles the time
            if status.st_ino and _identity(status) in seen:
                continue
            seen.add(_identity(status))
            if stat.S_ISDIR(status.st_mode):
                inside = reversed(_names_in(path))
                pending += [(path + os.sep + n, f"{name}/{n}" if name else n) for n in inside]
            else:
                yield File(path, name, status.st_size, _stamp(name, status, encoding))
        except OSError:
            # Reading it will fail too, and give the reason.
            yield File(path, name or path)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _names_in(folder: str) -> list[str]:
    names = set(os.listdir(folder))  # noqa: PTH208

    def belongs_to_a_page(name: str) -> bool:
        stem = re.sub(r"[_.]files$", "", name)
        return stem != name and not names.isdisjoint((f"{stem}.html", f"{stem}.htm"))

    return sorted(
        name
        for name in names
        if not (name.startswith(_LITTER_STARTS) or name.endswith(_LITTER_ENDS))
        and not belongs_to_a_page(name)
    )


def _stamp(name: str, status: os.stat_result, encoding: str | None) -> str:
    if name[-4:].lower() == ".pdf":
        encoding = "ocr" * can_read_pictures()
    else:
        encoding = f"detected, or {encoding}" if takes_encoding(name) else None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {encoding or ''}"
