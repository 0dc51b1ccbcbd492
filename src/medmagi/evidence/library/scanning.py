"""Finds a library's files, tells when one has changed, and reads PDFs ahead on every core."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from medmagi.core.language import current_language, say
from medmagi.errors import InputError
from medmagi.files.documents.doubts import can_read_pictures
from medmagi.files.documents.entries import Entry
from medmagi.files.documents.opening import prepare_worker, read_all, read_entries, takes_encoding

# What operating systems, Office and NLM's download site leave beside documents.
_LITTER_STARTS = (".", "~$", "~WRL", "__MACOSX")
_LITTER_ENDS = (".md5", "Thumbs.db", "desktop.ini")

# Below this, starting the processes costs more than they save.
_FEWEST_BYTES = 2_000_000
# Files read and not yet indexed, for each process. They are all that is held in memory.
_AHEAD = 3
_SECONDS_BETWEEN_LOOKS = 0.2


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


class ReadAhead:
    """Ask for the files in the order in which they were given."""

    def __init__(self, files: Sequence[File], encoding: str | None) -> None:
        self._encoding = encoding
        self._waiting = [file for file in reversed(files) if file.name.lower().endswith(".pdf")]
        self._started: dict[File, Future[list[Entry]]] = {}
        self._pool: Any = None
        if len(self._waiting) < 2 or sum(file.size for file in self._waiting) < _FEWEST_BYTES:
            self._waiting = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def is_ready(self, file: File) -> bool:
        """Waits a moment for it, so that the caller can look for a stop in between."""
        self._read_ahead()
        future = self._started.get(file)
        return not future or bool(wait([future], _SECONDS_BETWEEN_LOOKS).done)

    def entries(self, file: File) -> Iterator[Entry]:
        if not (future := self._started.pop(file, None)):
            return read_entries(Path(file.path), file.name, self._encoding)
        try:
            return iter(future.result())
        except BrokenExecutor:
            return iter(self._alone(file))

    def _read_ahead(self) -> None:
        if self._waiting and not self._pool:
            self._pool = _pool(len(self._waiting))
        while self._waiting and len(self._started) < _AHEAD * _cores():
            try:
                file = self._waiting[-1]
                self._started[file] = self._pool.submit(read_all, file.path, file.name)
            except BrokenExecutor:
                return
            self._waiting.pop()

    def _alone(self, file: File) -> list[Entry]:
        """A process died, perhaps of another file."""
        self._waiting += reversed(self._started)
        self._close()
        with _pool(1) as pool:
            try:
                entries: list[Entry] = pool.submit(read_all, file.path, file.name).result()
            except BrokenExecutor:
                message = say("{path} could not be read. Print it to a new PDF.", path=file.path)
                raise InputError(message) from None
        return entries

    def _close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=bool(self._started))
        self._pool, self._started = None, {}


@cache
def _cores() -> int:
    import loky

    return int(loky.cpu_count())


def _pool(files: int) -> Any:
    # Unlike multiprocessing, loky does not run the user's script again in each process.
    import loky

    processes, language = min(files, _cores()), current_language()
    return loky.ProcessPoolExecutor(processes, initializer=prepare_worker, initargs=(language,))
