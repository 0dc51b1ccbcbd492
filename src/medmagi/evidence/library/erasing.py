"""Takes deleted entries off the disk. By itself, tantivy only hides them until some later merge."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import tantivy

from medmagi.evidence.library.manifest import Manifest
from medmagi.evidence.library.schema import copy_of
from medmagi.evidence.library.writing import WRITER_BYTES, Progress, Watcher

_ENTRIES_PER_TICK = 500


def erase_deleted(folder: Path, index: tantivy.Index, manifest: Manifest, watch: Watcher) -> None:
    """One commit, so an interruption changes nothing. No document is read again."""
    index.reload()
    segments = json.loads((folder / "meta.json").read_bytes())["segments"]
    marked = {n for n, segment in enumerate(segments) if segment["deletes"]}
    searcher, writer = index.searcher(), index.writer(WRITER_BYTES, num_threads=1)
    try:
        # A segment whose every entry is deleted is dropped, so the living ones move out.
        for key, addresses in _sharing(marked, index, manifest).items():
            writer.delete_documents_by_term("file", key)
            for n, address in enumerate(addresses):
                if not n % _ENTRIES_PER_TICK:
                    watch(Progress())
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
