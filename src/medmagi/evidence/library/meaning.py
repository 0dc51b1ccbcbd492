"""A vector for each passage of a library: made once, and kept by the passage's text."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from medmagi.evidence.library.embedders import Embedder
from medmagi.evidence.library.searching import Snapshot

_BATCH, _NEAREST, _ROWS_AT_ONCE = 32, 200, 20_000
_TABLES = """
CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS complete (edition TEXT);
"""


class Meaning:
    def __init__(self, folder: Path, snapshot: Snapshot, embedder: Embedder) -> None:
        name = hashlib.sha256(embedder.identity.encode(errors="replace")).hexdigest()[:16]
        self._path = folder / f"vectors-{name}.db"
        self._snapshot, self.embedder = snapshot, embedder

    async def update(self, progress: Callable[[int, int], None]) -> None:
        """Embed the passages that are new. Each batch is kept, so a stop loses nothing."""
        try:
            missing = await asyncio.to_thread(self._missing)
        except sqlite3.DatabaseError:
            self._path.unlink()
            missing = await asyncio.to_thread(self._missing)
        if missing is None:
            return
        total, passages = len(missing), self._taken_from(missing)
        while batch := await asyncio.to_thread(lambda: dict(islice(passages, _BATCH))):
            progress(total - len(missing) - len(batch), total)
            vectors = (await self.embedder.embed(list(batch.values()))).astype(np.float16)
            with self._database() as database:
                rows = zip(batch, (vector.tobytes() for vector in vectors), strict=True)
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        with self._database() as database:
            database.execute("INSERT INTO complete VALUES (?)", [self._snapshot.edition])
        if total:
            progress(total, total)

    async def nearest(self, text: str) -> dict[int, float]:
        """The cosines of the closest passages, by their digests."""
        [vector] = await self.embedder.embed([text])
        return await asyncio.to_thread(self._nearest, vector)

    def _missing(self) -> set[int] | None:
        """None if nothing has changed. Vectors of passages that are gone are deleted."""
        with self._database() as database:
            if (self._snapshot.edition,) in database.execute("SELECT edition FROM complete"):
                return None
            wanted = {digest for digest, _ in self._snapshot.passages()}
            held = {digest for (digest,) in database.execute("SELECT digest FROM vectors")}
            database.execute("DELETE FROM complete")
            database.executemany("DELETE FROM vectors WHERE digest = ?", zip(held - wanted))
        return wanted - held

    def _taken_from(self, missing: set[int]) -> Iterator[tuple[int, str]]:
        for digest, text in self._snapshot.passages() if missing else ():
            if digest in missing:
                missing.remove(digest)
                yield digest, text

    def _nearest(self, vector: NDArray[np.float32]) -> dict[int, float]:
        best: list[tuple[float, int]] = []
        with self._database() as database:
            cursor = database.execute("SELECT digest, vector FROM vectors")
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                matrix = np.frombuffer(b"".join(row[1] for row in rows), np.float16)
                cosines = matrix.reshape(len(rows), len(vector)).astype(np.float32) @ vector
                best += [(float(cosines[n]), rows[n][0]) for n in cosines.argsort()[-_NEAREST:]]
        return {digest: cosine for cosine, digest in sorted(best)[-_NEAREST:] if cosine > 0}

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._path.touch(0o600)
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            database.executescript(_TABLES)
            yield database
