"""Opens the SQLite file, brings it up to date, and turns its failures into plain errors."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from medmagi.core.language import say
from medmagi.errors import StoreError
from medmagi.store.migrations import MIGRATIONS, migrate

_BUSY_SECONDS = 30


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / "medmagi.db"
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()  # or one thread would commit half of another's work

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit what the block wrote, or none of it."""
        try:
            with self._turn:
                self._connection = self._connection or self._open()
                with self._connection:
                    yield self._connection
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                say(
                    "Cannot use {path}: {error}. Check the free space and permissions there, or "
                    "set MEDMAGI_HOME to another folder.",
                    path=self.path,
                    error=error,
                )
            ) from None

    def execute(self, statement: str, *parameters: object) -> list[Any]:
        """One statement in a transaction of its own, and the rows that it gives."""
        with self.transaction() as db:
            return db.execute(statement, parameters).fetchall()

    def writes(self) -> tuple[int, int]:
        """Counts of this connection's writes, and of any other's. Each changes with a write."""
        [(own, others)] = self.execute("SELECT total_changes(), * FROM pragma_data_version")
        return own, others

    @contextmanager
    def synced(self) -> Iterator[sqlite3.Connection]:
        """A transaction that outlives a power cut."""
        with self._turn:
            self.execute("PRAGMA synchronous = FULL")
            with self.transaction() as db:
                yield db
            self.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            # SQLite gives its side files the permissions of this one.
            self.path.touch(mode=0o600)
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            if self._version(connection) < len(MIGRATIONS):
                self._migrate(connection)
            for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {pragma}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise StoreError(
                say(
                    "{path} was written by a newer medmagi (format {version}; this one reads up "
                    "to {n}). Upgrade medmagi, or set MEDMAGI_HOME to another folder.",
                    path=self.path,
                    version=version,
                    n=len(MIGRATIONS),
                )
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        # The switch to WAL does not wait for SQLite's own locks, so processes take turns here.
        with FileLock(f"{self.path}.lock", timeout=_BUSY_SECONDS, mode=0o600), connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("BEGIN IMMEDIATE")
            migrate(connection, self._version(connection))
