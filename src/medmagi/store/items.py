"""What a batch stores: its plan, a result for each item, and the replies from batch files."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medmagi.core.redaction import redact
from medmagi.store.migrations import migrate
from medmagi.store.runs import Store

Write = Callable[[str, dict[str, Any], bool], bool]

_PAGE = 200
_ROWS_A_COMMIT = 5000


class ScratchStore(Store):
    """For a run that is not saved: SQLite's nameless file, which ends with the connection."""

    def __init__(self) -> None:
        super().__init__(Path("a temporary folder"))

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        connection.execute("PRAGMA journal_mode = OFF")
        migrate(connection, 0)
        return connection


def runs_named(store: Store, name: str) -> list[tuple[str, str, bool]]:
    """The id and plan of each run under this name, and whether it has results. Newest first."""
    query = (
        "SELECT id, plan, EXISTS (SELECT 1 FROM items WHERE run_id = id) "
        "FROM runs WHERE name = ? ORDER BY rowid DESC"
    )
    return [(run_id, plan, bool(started)) for run_id, plan, started in store.execute(query, name)]


class Items:
    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id

    def open(self, name: str, plan: str) -> None:
        """Mark the run as under way: its last summary no longer covers its items."""
        query = "UPDATE runs SET name = ?, plan = ?, result = NULL WHERE id = ?"
        self._store.execute(query, name, plan, self._run_id)

    def put(self, item_id: str, result_json: str, *, done: bool = True) -> None:
        query = "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?)"
        self._store.execute(query, self._run_id, item_id, done, redact(result_json))

    def add(self, item_id: str) -> bool:
        """Note an id with no result. False if it was there already."""
        with self._store.transaction() as db:
            query = "INSERT OR IGNORE INTO items VALUES (?, ?, 0, '')"
            return db.execute(query, (self._run_id, item_id)).rowcount > 0

    def get(self, item_id: str, *, only_done: bool = False) -> str | None:
        query = "SELECT result FROM items WHERE run_id = ? AND item_id = ? AND done >= ?"
        rows = self._store.execute(query, self._run_id, item_id, only_done)
        return rows[0][0] if rows else None

    def put_call(self, key: str, record: str) -> None:
        query = "INSERT OR REPLACE INTO calls VALUES (?, ?, ?)"
        self._store.execute(query, key, self._run_id, redact(record))

    def calls(self, key: str) -> list[tuple[bool, str]]:
        """Each record of this call, and whether it is this run's own. This run's comes first."""
        query = "SELECT run_id = ?, record FROM calls WHERE key = ? ORDER BY 1 DESC"
        return self._store.execute(query, self._run_id, key)

    def count_done(self) -> int:
        query = "SELECT count(*) FROM items WHERE run_id = ? AND done"
        return int(self._store.execute(query, self._run_id)[0][0])

    def all(self, *, only_done: bool = False) -> Iterator[tuple[str, str]]:
        """Ids and results in the order of the ids, a page at a time."""
        query = (
            "SELECT item_id, result FROM items WHERE run_id = ? AND item_id > ? AND done >= ? "
            "ORDER BY item_id LIMIT ?"
        )
        last = ""
        while rows := self._store.execute(query, self._run_id, last, only_done, _PAGE):
            yield from rows
            last = rows[-1][0]


class Relayed:
    """The replies from batch files, stored among the run's calls."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id

    def get(self, name: str) -> dict[str, Any] | None:
        query = "SELECT record FROM calls WHERE key = ? AND run_id = ?"
        rows = self._store.execute(query, f"batch {name}", self._run_id)
        return json.loads(rows[0][0])["value"] if rows else None

    def put(self, name: str, value: dict[str, Any]) -> None:
        with self.in_bulk() as write:
            write(name, value, True)

    @contextmanager
    def in_bulk(self) -> Iterator[Write]:
        """Gives `write(name, value, replace)`, which says whether it wrote."""
        with self._store.transaction() as db:

            def write(name: str, value: dict[str, Any], replace: bool) -> bool:
                record = redact(json.dumps({"version": 1, "value": value}))
                query = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO calls VALUES (?,?,?)"
                wrote = db.execute(query, (f"batch {name}", self._run_id, record)).rowcount > 0
                if wrote and db.total_changes % _ROWS_A_COMMIT == 0:
                    db.commit()
                return wrote

            yield write

    def is_a_run(self, run_id: str) -> bool:
        return self._store.has_run(run_id)
