"""A library's index on disk: shared by the jobs of a process, and locked between processes."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import tantivy
from filelock import FileLock, Timeout

from medmagi.evidence.library.files import File, find_files
from medmagi.evidence.library.manifest import Manifest, parse_manifest, save_manifest
from medmagi.evidence.library.schema import VERSION, open_index
from medmagi.evidence.library.searching import Snapshot
from medmagi.evidence.library.writing import Progress, Update, Watcher

# A server need not fail on the same unchanged file for every question.
_SECONDS_BEFORE_RETRY = 300
# How tantivy words any system error but "no such file". Lack of memory must not cost the index.
_SYSTEM_FAULT = re.compile(r"(?:os error|code:) (?!2\b)\d")


@dataclass(frozen=True)
class Contents:
    snapshot: Snapshot
    skipped: list[str]
    """One reason for each file that could not be read."""
    folder: Path
    was_damaged: bool = False


@dataclass(frozen=True)
class _Loaded:
    saved: bytes
    manifest: Manifest
    index: tantivy.Index
    snapshot: Snapshot


class LibraryIndex:
    def __init__(self, home: Path, roots: tuple[Path, ...]) -> None:
        self._home, self._roots = home, roots
        digest = hashlib.sha256(json.dumps(list(map(str, roots))).encode()).hexdigest()
        self._folder = home / "libraries" / f"v{VERSION}-{digest[:16]}"
        self._manifest_path = self._folder / "files.json"
        self._loaded: _Loaded | None = None
        self._was_damaged = False
        self._failures: dict[File, tuple[float, str]] = {}
        self._latest: tuple[float, str | None, Contents] | None = None
        self.worker = ThreadPoolExecutor(1, "medmagi-library")
        """Call `refresh` here: jobs then queue without each holding a thread."""

    def refresh(self, asked_at: float, encoding: str | None, watch: Watcher) -> Contents:
        """Read the files that are new or changed, and forget those that are gone.

        One look at the files serves everyone who asked before it began, by `time.perf_counter`.
        """
        if self._latest and self._latest[0] > asked_at and self._latest[1] == encoding:
            return self._latest[2]
        with self._locked(watch):
            began = time.perf_counter()
            files = {f.key: f for f in find_files(self._roots, encoding, self._home)}
            self._update(files, encoding, watch)
            skipped = [self._failures[f][1] for f in files.values() if f in self._failures]
            contents = Contents(self._load().snapshot, skipped, self._folder, self._was_damaged)
            self._latest, self._was_damaged = (began, encoding, contents), False
        return contents

    def discard(self, damaged: Contents, watch: Watcher) -> None:
        """For damage that shows only when a hit is fetched. The next `refresh` begins again."""
        with self._locked(watch):
            if self._loaded and self._loaded.snapshot is damaged.snapshot:
                self._begin_again()

    def _update(self, files: dict[str, File], encoding: str | None, watch: Watcher) -> None:
        loaded, now = self._load(), time.monotonic()
        self._failures = {file: why for file, why in self._failures.items() if why[0] > now}
        kept = {k for k, v in loaded.manifest.items() if k in files and v.stamp == files[k].stamp}
        due = [file for k, file in files.items() if k not in kept and file not in self._failures]
        update = Update(loaded.index, loaded.manifest, self._manifest_path, watch)
        update.run(loaded.manifest.keys() - kept, due, encoding)
        retry_at = time.monotonic() + _SECONDS_BEFORE_RETRY
        self._failures |= {file: (retry_at, reason) for file, reason in update.skipped.items()}

    def _load(self) -> _Loaded:
        """A damaged index is only a damaged copy, so it is begun again."""
        try:
            return self._open()
        except BaseException as error:
            if not is_damage(error):
                raise
            self._begin_again()
            return self._open()

    def _begin_again(self) -> None:
        self._loaded, self._latest, self._was_damaged = None, None, self._folder.exists()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(mode=0o700)
        save_manifest(self._manifest_path, {})

    def _open(self) -> _Loaded:
        saved = self._manifest_path.read_bytes()
        if not self._loaded or self._loaded.saved != saved:
            manifest = parse_manifest(saved)
            if manifest and not tantivy.Index.exists(str(self._folder)):
                raise FileNotFoundError
            index = open_index(self._folder)
            self._loaded = _Loaded(saved, manifest, index, Snapshot(index, manifest))
            for path in self._folder.iterdir():
                # The index holds the documents' whole text, and tantivy follows the umask.
                with suppress(OSError):
                    path.chmod(0o600)
        return self._loaded

    @contextmanager
    def _locked(self, watch: Watcher) -> Iterator[None]:
        for folder in (self._home, self._folder.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(self._folder.with_suffix(".lock"), mode=0o600)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                watch(Progress())
        try:
            yield
        finally:
            lock.release()


def is_damage(error: BaseException) -> bool:
    """Whether this, raised by tantivy, is the index's fault and not the machine's."""
    # Its panics come as an exception that cannot be imported.
    is_a_panic = type(error).__name__ == "PanicException"
    kinds = (FileNotFoundError, ValueError, TypeError, AttributeError, LookupError)
    return (is_a_panic or isinstance(error, kinds)) and not _SYSTEM_FAULT.search(str(error))


def index_of(home: Path, roots: list[Path]) -> LibraryIndex:
    """The same index however the paths are spelled or ordered."""
    # A link to a file keeps its own name, which gives the format.
    places = {r.resolve() if r.is_dir() else r.parent.resolve() / r.name for r in roots}
    return _shared(home.resolve(), tuple(sorted(places)), os.getpid())


@lru_cache(maxsize=16)
def _shared(home: Path, roots: tuple[Path, ...], _process: int) -> LibraryIndex:
    """A forked child needs its own, since it does not inherit the worker's thread."""
    return LibraryIndex(home, roots)
