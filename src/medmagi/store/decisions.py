"""A person's screening decisions: one row for each record, so that none can count twice."""

from collections.abc import Iterable

from medmagi.core.redaction import redact
from medmagi.store.runs import Store

Kept = tuple[str, int, str]
"""A record's key, when it was decided in nanoseconds, and the decision as JSON."""


def decisions_on(store: Store, review: str, run_name: str | None = None) -> list[Kept]:
    """Those made for this review, or in any run of that name. The oldest come first."""
    query = (
        "SELECT record, made, decision FROM decisions "
        "WHERE review = ? OR run_id IN (SELECT id FROM runs WHERE name = ?) ORDER BY made"
    )
    return store.execute(query, review, run_name)


def keep_decisions(store: Store, review: str, run_id: str | None, kept: Iterable[Kept]) -> None:
    """All or none, and on the disk itself: a vote can be asked for again, but a person cannot."""
    rows = (
        (run_id or review, record, review, run_id, made, redact(decision))
        for record, made, decision in kept
    )
    store.execute("PRAGMA synchronous = FULL")
    with store.transaction() as db:
        db.executemany("INSERT OR REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?)", rows)
    store.execute("PRAGMA synchronous = NORMAL")


def erase_decisions(store: Store, review: str) -> None:
    store.execute("DELETE FROM decisions WHERE review = ?", review)
    store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
