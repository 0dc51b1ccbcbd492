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
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tantivy
from filelock import Timeout

from medmagi.evidence.library import folders
from medmagi.evidence.library.index_format import (
    VERSION,
    Manifest,
    open_index,
    parse_manifest,
    save_manifest,
)
from medmagi.evidence.library.scanning import File, find_files
from medmagi.evidence.library.searching import Snapshot
from medmagi.evidence.library.updating import IndexProgress, Update, Watcher, erase_deleted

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


class _Unsaved:
    """An index in memory, for files whose text may not be written to the disk."""

    def __init__(self) -> None:
        self.index = open_index(None)
        self.manifest: Manifest = {}
        self.vectors = TemporaryDirectory(prefix="medmagi-")

    def keep(self, manifest: Manifest) -> None:
        self.manifest = manifest


class LibraryIndex:
    def __init__(self, home: Path, roots: tuple[Path, ...], folder: Path | None = None) -> None:
        self._home, self._roots = home, roots
        digest = hashlib.sha256(json.dumps(list(map(str, roots))).encode()).hexdigest()
        self._folder = folder or home / folders.LIBRARIES / f"v{VERSION}-{digest[:16]}"
        self._manifest_path = self._folder / "files.json"
        self._loaded: _Loaded | None = None
        self._unsaved: _Unsaved | None = None
        self._was_damaged = False
        self._failures: dict[File, tuple[float, str]] = {}
        self._latest: tuple[float, object, Contents] | None = None
        self.worker = ThreadPoolExecutor(1, "medmagi-library")
        """Call `refresh` here: jobs then queue without each holding a thread."""

    def refresh(
        self, asked_at: float, encoding: str | None, watch: Watcher, *, save: bool = True
    ) -> Contents:
        """Read the files that are new or changed, and erase those that are gone.

        One look at the files serves everyone who asked before it began, by `time.perf_counter`.
        Without `save`, no text is added to the disk.
        """
        if self._latest and self._latest[0] > asked_at and self._latest[1] == (encoding, save):
            return self._latest[2]
        with self._locked(watch):
            began, now = time.perf_counter(), time.monotonic()
            self._failures = {file: why for file, why in self._failures.items() if why[0] > now}
            files = {f.key: f for f in find_files(self._roots, encoding, self._home)}
            held = self._load().manifest if save or self._folder.exists() else {}
            stale = {key: held[key].stamp for key in _stale(held, files)}
            if save or held:
                due = self._due(held, files) if save else []
                self._update(set(stale), due, encoding, watch)
            unsaved = None if save else self._in_memory(files, encoding, watch)
            snapshot, folder = unsaved or (self._load().snapshot, self._folder)
            skipped = [self._failures[f][1] for f in files.values() if f in self._failures]
            contents = Contents(snapshot, skipped, folder, self._was_damaged)
            self._latest, self._was_damaged = (began, (encoding, save), contents), False
        folders.remove_abandoned(self._home)
        for folder, version in folders.index_folders(self._home).items() if stale else ():
            if folder != self._folder and version == VERSION:
                LibraryIndex(self._home, (), folder)._forget(stale, watch)
        return contents

    def discard(self, damaged: Contents, watch: Watcher) -> None:
        """For damage that shows only when a hit is fetched. The next `refresh` begins again."""
        with self._locked(watch):
            if self._loaded and self._loaded.snapshot is damaged.snapshot:
                self._begin_again()

    def _forget(self, stamps: dict[str, str | None], watch: Watcher) -> None:
        """A file may be in several libraries. Those that hold it as it was lose it too."""
        with self._locked(watch):
            held = self._load().manifest
            stale = {key for key in stamps.keys() & held.keys() if held[key].stamp == stamps[key]}
            self._update(stale, [], None, watch)

    def _update(
        self, stale: set[str], due: list[File], encoding: str | None, watch: Watcher
    ) -> None:
        # It outlasts an interruption between deleting entries and erasing them.
        owed = self._folder / "erase"
        loaded, keep = self._load(), partial(save_manifest, self._manifest_path)
        if stale:
            owed.touch(0o600)
        update = Update(loaded.index, loaded.manifest, keep, watch)
        self._read(update, stale, due, encoding)
        if update.has_dropped_a_part or owed.exists():
            erase_deleted(self._folder, loaded.index, self._load().manifest, watch)
            owed.unlink(missing_ok=True)
            self._loaded = None

    def _in_memory(
        self, files: dict[str, File], encoding: str | None, watch: Watcher
    ) -> tuple[Snapshot, Path] | None:
        """None if the saved index holds every file that can be read."""
        unsaved = self._unsaved = self._unsaved or _Unsaved()

        def read(wanted: dict[str, File]) -> None:
            update = Update(unsaved.index, unsaved.manifest, unsaved.keep, watch)
            stale, due = _stale(unsaved.manifest, files), self._due(unsaved.manifest, wanted)
            self._read(update, stale, due, encoding)

        saved = self._load().manifest if self._folder.exists() else {}
        read({key: file for key, file in files.items() if key not in saved})
        if saved and unsaved.manifest.keys() <= saved.keys():
            self._unsaved = None
            return None
        read(files)
        return Snapshot(unsaved.index, unsaved.manifest), Path(unsaved.vectors.name)

    def _due(self, held: Manifest, files: dict[str, File]) -> list[File]:
        changed = (f for key, f in files.items() if key not in held or held[key].stamp != f.stamp)
        return [file for file in changed if file not in self._failures]

    def _read(self, update: Update, stale: set[str], due: list[File], encoding: str | None) -> None:
        update.run(stale, due, encoding)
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
        # An open index may make its lock file again while the folder is being removed.
        self._folder.mkdir(mode=0o700, exist_ok=True)
        folders.note_roots(self._folder, self._roots)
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
        lock = folders.lock_of(self._folder)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                watch(IndexProgress())
        try:
            yield
        finally:
            lock.release()


def _stale(held: Manifest, files: dict[str, File]) -> set[str]:
    return {key for key, was in held.items() if key not in files or was.stamp != files[key].stamp}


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
