"""Stores the replies from batch files among the run's calls."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from medmagi.core.redaction import redact
from medmagi.store.runs import Store

Write = Callable[[str, dict[str, Any], bool], bool]

_VERSION = 1
_ROWS_A_COMMIT = 5000


class Relayed:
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
                record = redact(json.dumps({"version": _VERSION, "value": value}))
                query = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO calls VALUES (?,?,?)"
                wrote = db.execute(query, (f"batch {name}", self._run_id, record)).rowcount > 0
                if wrote and db.total_changes % _ROWS_A_COMMIT == 0:
                    db.commit()
                return wrote

            yield write

    def is_a_run(self, run_id: str) -> bool:
        return bool(self._store.execute("SELECT 1 FROM runs WHERE id = ?", run_id))
