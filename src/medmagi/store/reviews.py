"""What the store holds of a review: its votes, and a person's decisions."""

from collections.abc import Iterable, Mapping

from medmagi.core.redaction import redact
from medmagi.store.runs import Store

StoredDecision = tuple[str, int, str]
"""A record's key, when it was decided in nanoseconds, and the decision as JSON."""


class Votes:
    """Those of one review under one brief, by record and seat."""

    def __init__(self, store: Store, run_id: str, brief: str) -> None:
        self._store, self._key = store, (run_id, brief)

    def get(self, record: str) -> dict[str, str]:
        query = "SELECT seat, vote FROM votes WHERE run_id = ? AND brief = ? AND record = ?"
        return dict(self._store.execute(query, *self._key, record))

    def put(self, record: str, by_seat: Mapping[str, str]) -> None:
        rows = [(*self._key, record, seat, redact(vote)) for seat, vote in by_seat.items()]
        with self._store.transaction() as db:
            db.executemany("INSERT OR REPLACE INTO votes VALUES (?, ?, ?, ?, ?)", rows)


class ReviewRows:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.run_id = store, run_id

    def votes(self, brief: str) -> Votes:
        return Votes(self.store, self.run_id, brief)

    def has_voted(self, seat: str) -> bool:
        query = (
            "SELECT 1 FROM votes WHERE run_id = ? AND seat = ? "
            "AND json_extract(vote, '$.ballot.answer') NOT NULL LIMIT 1"
        )
        return bool(self.store.execute(query, self.run_id, seat))

    def decisions(
        self, stage: str = "", *, topic: str | None = None, name: str | None = None
    ) -> list[StoredDecision]:
        """Oldest first. With them come those of other runs on the `topic`, or of that `name`."""
        query = (
            "SELECT record, made, decision FROM decisions WHERE owner = ? OR review = ? "
            "OR owner IN (SELECT id FROM runs WHERE name = ?) ORDER BY made"
        )
        return self.store.execute(query, self.run_id + stage, topic, name)

    def save_decisions(
        self, decisions: Iterable[StoredDecision], stage: str = "", *, topic: str = ""
    ) -> None:
        """All or none, and synced to disk: a vote can be asked for again, but a person cannot."""
        rows = (
            (self.run_id + stage, record, topic, self.run_id, made, redact(decision))
            for record, made, decision in decisions
        )
        query = (
            "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, record) DO UPDATE "
            "SET review = excluded.review, made = excluded.made, decision = excluded.decision "
            "WHERE excluded.made >= made"
        )
        with self.store.synced() as db:
            db.executemany(query, rows)

    def mark_shown(self, records: Iterable[str]) -> None:
        """Note that a person may have seen these: the votes on a record, or a cell of a file."""
        rows = ((self.run_id, f"shown {record}") for record in records)
        with self.store.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO items VALUES (?, ?, 0, '')", rows)

    def was_shown(self, record: str) -> bool:
        query = "SELECT 1 FROM items WHERE run_id = ? AND item_id = ?"
        return bool(self.store.execute(query, self.run_id, f"shown {record}"))

    def describe(self, folder: str, title: str, name: str | None) -> None:
        """Whatever the run stored as a batch has become votes by now."""
        with self.store.transaction() as db:
            db.execute(
                "DELETE FROM items WHERE run_id = (SELECT id FROM runs WHERE id = ? AND plan NOT "
                "NULL) AND result != ''",
                (self.run_id,),
            )
            db.execute(
                "UPDATE runs SET folder = ?, title = ?, name = coalesce(?, name), plan = NULL "
                "WHERE id = ?",
                (folder, redact(title), name, self.run_id),
            )

    def save_result(self, result_json: str | None) -> None:
        """None while votes are coming in, since the last summary does not cover them."""
        query = "UPDATE runs SET result = ? WHERE id = ?"
        self.store.execute(query, result_json and redact(result_json), self.run_id)
