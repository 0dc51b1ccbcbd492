"""Reading and writing runs, and the cached replies that belong to them."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from medmagi.core.redaction import redact
from medmagi.errors import InputError
from medmagi.store.database import Database


@dataclass(frozen=True)
class Run:
    id: str
    kind: str
    title: str
    created: str
    finished: bool


_RUN_COLUMNS = "id, kind, title, created, result IS NOT NULL"


def new_run_id() -> str:
    return secrets.token_hex(5)


class Store(Database):
    def begin(self, run_id: str, kind: str, title: str) -> bool:
        """Record a run before its first call, so even a killed one can be deleted. True if new."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        with self.transaction() as db:
            cursor = db.execute(
                "INSERT OR IGNORE INTO runs (id, kind, title, created) VALUES (?, ?, ?, ?)",
                (run_id, kind, redact(title), created),
            )
        return cursor.rowcount == 1

    def finish(self, run_id: str, result_json: str) -> None:
        self.execute("UPDATE runs SET result = ? WHERE id = ?", redact(result_json), run_id)

    def runs(self, containing: str = "", limit: int = -1) -> list[Run]:
        """Newest first."""
        query = (
            f"SELECT {_RUN_COLUMNS} FROM runs WHERE instr(lower(title), lower(?)) "
            "ORDER BY created DESC, rowid DESC LIMIT ?"
        )
        return [_run(row) for row in self.execute(query, containing, limit)]

    def find(self, id_start: str) -> Run:
        """The run with this id, or the only one whose id starts with it."""
        query = f"SELECT {_RUN_COLUMNS} FROM runs WHERE instr(id, ?) = 1 ORDER BY id LIMIT 2"
        rows = self.execute(query, id_start)
        if id_start and rows and (len(rows) == 1 or rows[0][0] == id_start):
            return _run(rows[0])
        problem = "More than one run starts with" if id_start and rows else "No run has the id"
        raise InputError(f"{problem} {id_start!r}. See the ids with: medmagi runs list")

    def result_json(self, run_id: str) -> str | None:
        rows = self.execute("SELECT result FROM runs WHERE id = ?", run_id)
        return rows[0][0] if rows else None

    def delete(self, run_id: str) -> None:
        """Erase a run and every cached reply that it used, leaving nothing in the files."""
        with self.transaction() as db:
            db.execute(
                "DELETE FROM replies WHERE key IN (SELECT key FROM run_replies WHERE run_id = ?)",
                (run_id,),
            )
            db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def cached_reply(self, key: str) -> str | None:
        rows = self.execute("SELECT reply FROM replies WHERE key = ?", key)
        return rows[0][0] if rows else None

    def cache_reply(self, run_id: str, key: str, reply: str) -> None:
        with self.transaction() as db:
            db.execute("INSERT OR IGNORE INTO run_replies VALUES (?, ?)", (run_id, key))
            db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", (key, reply))


def _run(row: tuple[str, str, str, str, int]) -> Run:
    return Run(*row[:4], finished=bool(row[4]))
