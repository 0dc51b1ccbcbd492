"""The folders that hold indexes, and removing those that no update would reach again."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from medmagi.evidence.library.index_format import VERSION

LIBRARIES = "libraries"
_NAME = re.compile(r"v(\d+)-[0-9a-f]{16}")
_ROOTS = "roots.json"


def index_folders(home: Path) -> dict[Path, int]:
    """Each with the version of its layout."""
    names = ((path, _NAME.fullmatch(path.name)) for path in (home / LIBRARIES).glob("v*"))
    return {path: int(name[1]) for path, name in names if name}


def lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=0, mode=0o600)


def remove(folder: Path) -> None:
    """One that is being updated is left."""
    with suppress(OSError), lock_of(folder):
        shutil.rmtree(folder)


def note_roots(folder: Path, roots: Sequence[Path]) -> None:
    (folder / _ROOTS).write_text(json.dumps({str(root): _device(root) for root in roots}), "ascii")


def remove_abandoned(home: Path) -> None:
    """Those of an earlier layout, and those of a library that was deleted or moved."""
    for folder, version in index_folders(home).items():
        if version < VERSION or _lost_a_root(folder):
            remove(folder)


def _lost_a_root(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        roots = json.loads((folder / _ROOTS).read_bytes())
        # A drive that is only unplugged leaves its place on another device.
        return any(not os.path.lexists(r) and _device(Path(r)) == on for r, on in roots.items())
    return False


def _device(path: Path) -> int | None:
    return next((each.stat().st_dev for each in (path, *path.parents) if each.exists()), None)
