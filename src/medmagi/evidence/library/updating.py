"""Brings an index into step with its files, so that an interruption loses nothing.

The manifest marks a file as unfinished before the index is touched for it, and as done only after
the commit. Wherever a run dies, the next one deletes the unfinished files' entries and reads them.
"""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import tantivy

from medmagi.errors import InputError
from medmagi.evidence.library.index_format import Indexed, Manifest, copy_of, entries_for
from medmagi.evidence.library.scanning import File, ReadAhead
from medmagi.files.documents.entries import Gap, Revision, document_of

# Large, so that a million abstracts make a few segments and need no merging.
_WRITER_BYTES = 200_000_000
_ENTRIES_PER_COMMIT = 200_000
_ENTRIES_PER_TICK = 500


@dataclass
class IndexProgress:
    total_bytes: int = 0
    read_bytes: int = 0
    documents: int = 0
    total_files: int = 1
    read_files: int = 0


Watcher = Callable[[IndexProgress], None]
"""Told often how far the work has come. It may raise to end it."""


class Update:
    def __init__(
        self,
        index: tantivy.Index,
        manifest: Manifest,
        keep: Callable[[Manifest], None],
        watch: Watcher,
    ) -> None:
        self._index, self._watch = index, watch
        self._manifest, self._keep = manifest, keep
        self._writer: tantivy.IndexWriter | None = None
        self._progress = IndexProgress()
        self._touched: set[str] = set()
        self._finished: Manifest = {}
        self._uncommitted = 0
        self.skipped: dict[File, str] = {}
        self.has_dropped_a_part = False
        """Whether a file proved unreadable after some of it was added."""

    def run(self, stale: set[str], due: Sequence[File], encoding: str | None) -> None:
        """Delete the files whose keys are `stale`, and read those that are `due`."""
        self._touched = stale | {file.key for file in due}
        self._progress.total_bytes = max(1, sum(file.size for file in due))
        self._progress.total_files = len(due)
        try:
            for key in stale:
                self._writing().delete_documents_by_term("file", key)
            with ReadAhead(due, encoding) as reader:
                for file in due:
                    self._add(file, reader)
                    if self._uncommitted >= _ENTRIES_PER_COMMIT:
                        self._commit()
            self._touched = set()
        finally:
            if self._writer:
                self._close(self._writer)

    def _close(self, writer: tantivy.IndexWriter) -> None:
        try:
            self._commit()
        finally:
            writer.wait_merging_threads()

    def _writing(self) -> tantivy.IndexWriter:
        """Opened late: trying a broken file again must not cost a commit on every search."""
        if not self._writer:
            self._save()
            self._writer = self._index.writer(_WRITER_BYTES, num_threads=1)
            self._manifest = {k: v for k, v in self._manifest.items() if k not in self._touched}
        return self._writer

    def _commit(self) -> None:
        self._writing().commit()
        self._uncommitted = 0
        self._save()

    def _save(self) -> None:
        unfinished = dict.fromkeys(self._touched, Indexed())
        self._keep(self._manifest | unfinished | self._finished)

    def _add(self, file: File, reader: ReadAhead) -> None:
        start, before = self._progress.read_bytes, self._uncommitted
        self._watch(self._progress)
        while not reader.is_ready(file):
            self._watch(self._progress)
        try:
            indexed = self._read(file, reader)
            self._writing()
            self._finished[file.key] = indexed
        except InputError as error:
            self.skipped[file] = str(error).replace(file.path, file.name, 1)
            if self._uncommitted > before:
                self._writing().delete_documents_by_term("file", file.key)
                self.has_dropped_a_part = True
        self._progress.read_bytes = start + file.size
        self._progress.read_files += 1

    def _read(self, file: File, reader: ReadAhead) -> Indexed:
        indexed, key = Indexed(file.stamp, file.name), file.key
        progress, end = self._progress, self._progress.read_bytes + file.size
        for place, item in enumerate(reader.entries(file)):
            if isinstance(item, Gap):
                indexed.gaps.append(item.message.replace(file.path, file.name, 1))
                continue
            for entry in entries_for(item, key, place):
                self._writing().add_document(entry)
                self._uncommitted += 1
                if not self._uncommitted % _ENTRIES_PER_TICK:
                    self._watch(progress)
            if isinstance(item, Revision):
                indexed.revised = max(indexed.revised or "", item.date)
            if document := document_of(item):
                indexed.documents += 1
                progress.documents += document.page in (None, 1)
                # The length of the text stands in for the place in the file.
                progress.read_bytes = min(end, progress.read_bytes + len(document.text))
        return indexed


def erase_deleted(folder: Path, index: tantivy.Index, manifest: Manifest, watch: Watcher) -> None:
    """Takes deleted entries off the disk, which tantivy only hides until some later merge.

    One commit, so an interruption changes nothing. No document is read again.
    """
    index.reload()
    segments = json.loads((folder / "meta.json").read_bytes())["segments"]
    marked = {n for n, segment in enumerate(segments) if segment["deletes"]}
    searcher, writer = index.searcher(), index.writer(_WRITER_BYTES, num_threads=1)
    try:
        # A segment whose every entry is deleted is dropped, so the living ones move out.
        for key, addresses in _sharing(marked, index, manifest).items():
            writer.delete_documents_by_term("file", key)
            for n, address in enumerate(addresses):
                if not n % _ENTRIES_PER_TICK:
                    watch(IndexProgress())
                writer.add_document(copy_of(searcher.doc(address)))
        writer.commit()
        index.reload()
        writer.garbage_collect_files()
    finally:
        writer.wait_merging_threads()
    for path in folder.glob("vectors-*.db"):
        _erase_vectors(path, index)


def _sharing(
    segments: set[int], index: tantivy.Index, manifest: Manifest
) -> dict[str, list[tantivy.DocAddress]]:
    """The entries of the files in these segments, and in the others that those files reach."""
    searcher, entries = index.searcher(), {}
    for key in manifest if segments else ():
        query = tantivy.Query.term_query(index.schema, "file", key, "basic")
        hits = searcher.search(query, searcher.doc_freq("file", key) + 1, count=False).hits
        entries[key] = [address for _, address in hits]
    places = {key: {address.segment_ord for address in each} for key, each in entries.items()}
    while more := {n for each in places.values() if each & segments for n in each} - segments:
        segments = segments | more
    return {key: entries[key] for key, each in places.items() if each & segments}


def _erase_vectors(path: Path, index: tantivy.Index) -> None:
    searcher = index.searcher()
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            held = database.execute("SELECT digest FROM vectors").fetchall()
            gone = [row for row in held if not searcher.doc_freq("digest", row[0])]
            database.executemany("DELETE FROM vectors WHERE digest = ?", gone)
            database.execute("DELETE FROM complete")
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
