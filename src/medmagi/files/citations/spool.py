"""Keeps records in a temporary file, so that memory stays small however many there are."""

import os
import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.record import Record


class Spool:
    """Records are numbered from 0 as they are added. Several threads may read them."""

    def __init__(self) -> None:
        with _needing_room():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it lives until `close`)
        self._positions: list[int] = []
        self._lock = threading.Lock()

    def append(self, record: Record) -> None:
        with self._lock, _needing_room():
            self._positions.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(record, self._file)
            self._file.flush()

    def record(self, index: int) -> Record:
        with self._lock:
            self._file.seek(self._positions[index])
            record: Record = pickle.load(self._file)
        return record

    def __len__(self) -> int:
        return len(self._positions)

    def close(self) -> None:
        with suppress(OSError):  # closing tries again what a full disk refused
            self._file.close()


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            say(
                "Cannot keep a working copy in {folder}: {cause}. Make room there, or set "
                "TMPDIR to another folder.",
                folder=tempfile.tempdir or "TMPDIR",
                cause=error.strerror,
            )
        ) from None
