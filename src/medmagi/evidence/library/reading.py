"""Reading a library's files in order, with PDFs read ahead on every core."""

import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from functools import cache
from pathlib import Path
from typing import Any, Self

from medmagi.core.language import current_language, say, speak
from medmagi.errors import InputError
from medmagi.evidence.library.files import File
from medmagi.files.documents.entries import Entry
from medmagi.files.documents.opening import read_entries
from medmagi.results import Language

# Below this, starting the processes costs more than they save.
_FEWEST_BYTES = 2_000_000
# Files read and not yet indexed, for each process. They are all that is held in memory.
_AHEAD = 3
_SECONDS_BETWEEN_LOOKS = 0.2


class Reader:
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
                self._started[self._waiting[-1]] = self._pool.submit(_read, self._waiting[-1])
            except BrokenExecutor:
                return
            self._waiting.pop()

    def _alone(self, file: File) -> list[Entry]:
        """A process died, perhaps of another file."""
        self._waiting += reversed(self._started)
        self._close()
        with _pool(1) as pool:
            try:
                entries: list[Entry] = pool.submit(_read, file).result()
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
    return loky.ProcessPoolExecutor(processes, initializer=_prepare, initargs=(language,))


def _prepare(language: Language) -> None:
    speak(language)
    # Ctrl-C is left to the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _read(file: File) -> list[Entry]:
    return list(read_entries(Path(file.path), file.name, None))
