"""Writes a user's file whole or not at all, and keeps a copy of any work that it replaces."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

from medmagi.core.language import say
from medmagi.errors import InputError

RECEIPTS = "written"
"""In the data folder: a checksum of each file as it was written, named by that of its path."""
_RECEIPT_VERSION = 1


@dataclass(frozen=True)
class Writer:
    home: Path
    command: str
    """A file that another command wrote is not this one's to replace."""
    note: Callable[[str], None]
    """Tells the user the name of a copy."""
    encoding: str | None = None
    """That a spreadsheet may have saved an earlier file in, if the user named one."""

    def write(self, out: Path, content: bytes) -> None:
        with self.open(out) as file:
            file.write(content)

    @contextmanager
    def open(self, out: Path, *, keep: bool = False, mixed: bool = False) -> Iterator[BinaryIO]:
        """With `keep`, even a file that is as this command left it is copied first.

        A `mixed` file is written with additions of the user's in it.
        """
        with _writable(out), _draft_of(out) as draft:
            with _filling(draft, out) as file:
                yield file
            # Asked at the last moment, since the user may save while the draft is written.
            new = checksum_of(draft)
            old = checksum_of(out) if out.exists() and out.stat().st_size else new
            is_untouched = self._wrote(out, old, mixed=False) or self._wrote(out, old, mixed=True)
            if old != new and (keep or not is_untouched):
                self.note(keep_a_copy(out, out.parent))
            draft.replace(out.resolve())
        with suppress(OSError):  # a missing receipt only costs a copy
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._receipt(out).parent.mkdir(exist_ok=True)
            self._receipt(out).write_bytes(self._receipt_for(new, mixed))

    def may_hold_additions(self, out: Path) -> bool:
        with _writable(out):
            return out.exists() and not self._wrote(out, checksum_of(out), mixed=False)

    def _wrote(self, out: Path, checksum: str, *, mixed: bool) -> bool:
        try:
            return self._receipt(out).read_bytes() == self._receipt_for(checksum, mixed)
        except OSError:
            return False

    def _receipt(self, out: Path) -> Path:
        return self.home / RECEIPTS / hashlib.sha256(os.fsencode(out.resolve())).hexdigest()

    def _receipt_for(self, checksum: str, mixed: bool) -> bytes:
        return f"{_RECEIPT_VERSION} {self.command} {checksum} {mixed}".encode()


@contextmanager
def replacing(out: Path) -> Iterator[BinaryIO]:
    """Whole or not at all, with no copy. Only for medmagi's own files."""
    with _writable(out), _draft_of(out) as draft:
        with _filling(draft, out) as file:
            yield file
        draft.replace(out.resolve())


def check_writable(out: Path) -> None:
    """Refuse now, and not after a night of calls, a file that could not be written."""
    with _writable(out), _draft_of(out) as draft:
        draft.touch()


@contextmanager
def _writable(out: Path) -> Iterator[None]:
    try:
        if out.exists() and not out.is_file():
            raise InputError(say("{out} is not a file. Give --out the name of one.", out=out))
        if out.exists():
            out.open("r+b").close()  # fails if it is write-protected, or open in Excel
        yield
    except OSError as error:
        raise InputError(
            say(
                "Cannot write {out}: {cause}. Check that its folder exists and has room, and that "
                "the file is neither read-only nor open. Then run the same command again.",
                out=out,
                cause=error.strerror,
            )
        ) from None


@contextmanager
def _draft_of(out: Path) -> Iterator[Path]:
    """A temporary name beside `out`. Drafts that no living process holds are cleared first."""
    folder = out.resolve().parent
    folder.stat()  # the lock would make a folder that is missing
    for left in folder.glob(".medmagi-????????.part"):
        with suppress(OSError), _holding(left):
            pass
    with _holding(draft := folder / f".medmagi-{secrets.token_hex(4)}.part"):
        yield draft


@contextmanager
def _holding(draft: Path) -> Iterator[None]:
    """Lock a draft, and remove it afterwards. Raises TimeoutError if another holds it."""
    from filelock import FileLock

    lock = FileLock(draft.with_suffix(".lock"), timeout=0)
    lock.acquire()
    try:
        yield
    finally:
        lock.release()
        for path in (draft, draft.with_suffix(".lock")):
            with suppress(OSError):
                path.unlink()


@contextmanager
def _filling(draft: Path, like: Path) -> Iterator[BinaryIO]:
    with draft.open("xb") as file:
        if like.exists():
            shutil.copymode(like, draft)
        yield file
        file.flush()
        os.fsync(file.fileno())


def keep_a_copy(out: Path, folder: Path) -> str:
    """Returns the message that names it."""
    names = (folder / f"{out.stem}-earlier-{number}{out.suffix}" for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    with _draft_of(copy) as draft:
        with _filling(draft, out) as file, out.open("rb") as earlier:
            shutil.copyfileobj(earlier, file)
        with suppress(OSError):  # some shared drives keep no times
            shutil.copystat(out, draft)
        draft.replace(copy)
    return say("The earlier {out} is kept as {copy}.", out=out, copy=copy)


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
