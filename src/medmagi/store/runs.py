"""Reads and writes runs and their cached replies."""

import asyncio
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from medmagi.core.language import say
from medmagi.core.redaction import redact
from medmagi.errors import InputError
from medmagi.store.database import Database
from medmagi.store.request import Request

State = Literal["finished", "running", "cancelled", "crashed"]
REVIEWS = "screenings"
"""In the data folder: a folder for each review."""


@dataclass(frozen=True)
class Run:
    id: str
    kind: str
    title: str
    created: str
    finished: bool
    """Whether it has a result. A cancelled run has one of what it got so far."""
    state: State = "finished"
    follows: str | None = None
    """The id of the run that it follows up."""


class StillRunning(InputError):
    def __init__(self, run_id: str) -> None:
        super().__init__(
            say("Run {id} is under way in another process. Wait for it, or stop it.", id=run_id)
        )


_RUN_COLUMNS = "id, kind, title, created, result IS NOT NULL, cancelled, follows"
# Long enough for another process that is only looking at the lock to let go of it.
_SECONDS_FOR_THE_LOCK = 0.25


def new_run_id() -> str:
    return secrets.token_hex(5)


class Store(Database):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._held: set[str] = set()

    @contextmanager
    def running(self, run_id: str) -> Iterator[None]:
        """Hold this until the result is saved. The system frees the lock of a process that dies."""
        with self.alone(run_id):
            try:
                yield
            except (asyncio.CancelledError, KeyboardInterrupt):
                self.execute("UPDATE runs SET cancelled = 1 WHERE id = ?", run_id)
                raise

    def begin(
        self,
        run_id: str,
        kind: str,
        title: str,
        request: Request | None = None,
        follows: str | None = None,
    ) -> bool:
        """Record a run before its first call, so even a killed one can be deleted. True if new."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        with self.transaction() as db:
            cursor = db.execute(
                "INSERT OR IGNORE INTO runs (id, kind, title, created, follows) "
                "VALUES (?, ?, ?, ?, (SELECT id FROM runs WHERE id = ?))",
                (run_id, kind, redact(title), created, follows),
            )
            db.execute(
                "UPDATE runs SET request = ?, cancelled = cancelled AND result IS NOT NULL "
                "WHERE id = ?",
                (request and redact(request.to_json()), run_id),
            )
        return cursor.rowcount == 1

    def finish(self, run_id: str, result_json: str, *, cancelled: bool = False) -> None:
        query = "UPDATE runs SET result = ?, cancelled = ? WHERE id = ?"
        self.execute(query, redact(result_json), cancelled, run_id)

    def runs(self, containing: str = "", limit: int = -1) -> list[Run]:
        """Newest first."""
        query = (
            f"SELECT {_RUN_COLUMNS} FROM runs WHERE instr(lower(title), lower(?)) "
            "ORDER BY created DESC, rowid DESC LIMIT ?"
        )
        return [self._run(row) for row in self.execute(query, containing, limit)]

    def find(self, id_start: str) -> Run:
        """The run with this id, or the only one whose id starts with it."""
        query = f"SELECT {_RUN_COLUMNS} FROM runs WHERE instr(id, ?) = 1 ORDER BY id LIMIT 2"
        rows = self.execute(query, id_start)
        if id_start and rows and (len(rows) == 1 or rows[0][0] == id_start):
            return self._run(rows[0])
        if id_start and rows:
            raise InputError(
                say(
                    "More than one run starts with {id_start!r}. See the ids with: medmagi runs "
                    "list",
                    id_start=id_start,
                )
            )
        raise InputError(
            say(
                "No run has the id {id_start!r}. See the ids with: medmagi runs list",
                id_start=id_start,
            )
        )

    def has_run(self, run_id: str) -> bool:
        return bool(self.execute("SELECT 1 FROM runs WHERE id = ?", run_id))

    def follow_ups(self, run_id: str) -> list[Run]:
        query = f"SELECT {_RUN_COLUMNS} FROM runs WHERE follows = ? ORDER BY rowid"
        return [self._run(row) for row in self.execute(query, run_id)]

    def request(self, run_id: str) -> Request | None:
        rows = self.execute("SELECT request FROM runs WHERE id = ?", run_id)
        return Request.from_json(rows[0][0]) if rows and rows[0][0] else None

    def result_json(self, run_id: str) -> str | None:
        rows = self.execute("SELECT result FROM runs WHERE id = ?", run_id)
        return rows[0][0] if rows else None

    def folder_of(self, run_id: str) -> Path | None:
        """Where a review keeps its exports. Other runs have none."""
        rows = self.execute("SELECT folder FROM runs WHERE id = ? AND folder NOT NULL", run_id)
        return self.path.parent / REVIEWS / rows[0][0] if rows else None

    def delete(self, run_id: str) -> None:
        """Erase a run and every cached reply that it used, leaving nothing in the files."""
        folder = self.folder_of(run_id)
        with self.alone(run_id), self.transaction() as db:
            db.execute(
                "DELETE FROM replies WHERE key IN (SELECT key FROM run_replies WHERE run_id = ?)",
                (run_id,),
            )
            db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if folder:
            shutil.rmtree(folder, ignore_errors=True)

    def erase_the_rest(self) -> None:
        """What belongs to no run, and whatever earlier deletions left in the file's free pages."""
        for statement in ("DELETE FROM replies", "DELETE FROM decisions", "VACUUM"):
            self.execute(statement)
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def cached_reply(self, key: str) -> str | None:
        rows = self.execute("SELECT reply FROM replies WHERE key = ?", key)
        return rows[0][0] if rows else None

    def cache_reply(self, run_id: str, key: str, reply: str) -> None:
        with self.transaction() as db:
            db.execute("INSERT OR IGNORE INTO run_replies VALUES (?, ?)", (run_id, key))
            db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", (key, reply))

    def _run(self, row: tuple[Any, ...]) -> Run:
        run_id, kind, title, created, has_result, cancelled, follows = row
        state: State = "cancelled" if cancelled else "finished"
        # A resumed screening or exam still has the result of its last sitting.
        if self._is_running(run_id):
            state = "running"
        elif not (has_result or cancelled):
            # It may have ended since the row was read.
            has_result = self.result_json(run_id) is not None
            state = "finished" if has_result else "crashed"
        return Run(run_id, kind, title, created, bool(has_result), state, follows)

    def _lock_path(self, run_id: str) -> Path:
        return self.path.parent / "running" / run_id

    def _is_running(self, run_id: str) -> bool:
        if not self._lock_path(run_id).exists():
            return False
        try:
            with FileLock(self._lock_path(run_id), timeout=0, mode=0o600):
                return False
        except Timeout:
            return True

    @contextmanager
    def alone(self, run_id: str) -> Iterator[None]:
        """Keeps other processes from running or changing this run. Raises StillRunning."""
        if run_id in self._held:
            yield
            return
        lock = FileLock(self._lock_path(run_id), mode=0o600)
        # In a transaction, which makes the folder and words any failure of the disk.
        with self.transaction():
            self._lock_path(run_id).parent.mkdir(mode=0o700, exist_ok=True)
            try:
                lock.acquire(timeout=_SECONDS_FOR_THE_LOCK)
            except Timeout:
                raise StillRunning(run_id) from None
        self._held.add(run_id)
        try:
            yield
        finally:
            self._held.discard(run_id)
            lock.release()
            with suppress(OSError):  # Windows refuses while another process is looking at it
                self._lock_path(run_id).unlink()
