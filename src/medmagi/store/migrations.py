"""The store's layout. Step N takes a file from version N to N + 1; released steps never change."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from medmagi.store.request import Request


def _infer_requests(db: sqlite3.Connection) -> None:
    """Format 1 kept no requests, so each is worked out from its run's result."""
    for (run_id,) in db.execute("SELECT id FROM runs WHERE request IS NULL").fetchall():
        [(result,)] = db.execute("SELECT result FROM runs WHERE id = ?", (run_id,))
        try:
            request = Request.inferred_from(json.loads(result or "{}"))
        except (ValueError, LookupError, TypeError, AttributeError):
            request = Request.inferred_from({})  # one damaged result must not lock the store
        db.execute("UPDATE runs SET request = ? WHERE id = ?", (request.to_json(), run_id))


def _copy_criteria(db: sqlite3.Connection) -> None:
    """Up to format 5, only its request held a vote's criteria or a debate's number to pick."""
    query = "SELECT id, request, result FROM runs WHERE kind IN ('vote', 'debate')"
    for run_id, request, result in db.execute(query).fetchall():
        with suppress(ValueError, LookupError, TypeError):  # no result, or a damaged one
            inputs = json.loads(request)["inputs"]
            criteria = {side: inputs[side] for side in ("yes", "no") if inputs.get(side)}
            if criteria or inputs.get("select"):
                whole = json.loads(result) | {"criteria": criteria, "select": inputs.get("select")}
                text = json.dumps(whole, ensure_ascii=False)
                db.execute("UPDATE runs SET result = ? WHERE id = ?", (text, run_id))


MIGRATIONS: list[list[str | Callable[[sqlite3.Connection], None]]] = [
    [
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            kind TEXT NOT NULL,
            title TEXT NOT NULL,
            created TEXT NOT NULL,
            name TEXT,
            plan TEXT,
            result TEXT
        )""",
        "CREATE INDEX runs_by_date ON runs (created)",
        "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)",
        # Which runs used which cached replies, so that deleting a run reaches them.
        """CREATE TABLE run_replies (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            PRIMARY KEY (run_id, key)
        ) WITHOUT ROWID""",
        # The results of a batch, one row as each arrives.
        """CREATE TABLE items (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            item_id TEXT NOT NULL,
            done INTEGER NOT NULL,
            result TEXT NOT NULL,
            PRIMARY KEY (run_id, item_id)
        )""",
        # What each call of an exam cost, so that a cached reply is not reported as free.
        """CREATE TABLE calls (
            key TEXT NOT NULL,
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            record TEXT NOT NULL,
            PRIMARY KEY (key, run_id)
        ) WITHOUT ROWID""",
    ],
    [
        "ALTER TABLE runs ADD COLUMN request TEXT",
        "ALTER TABLE runs ADD COLUMN follows TEXT REFERENCES runs ON DELETE SET NULL",
        "CREATE INDEX runs_by_earlier ON runs (follows)",
        "ALTER TABLE runs ADD COLUMN cancelled INTEGER NOT NULL DEFAULT 0",
        # Until now, only the error of a call that was cut short told of it.
        """UPDATE runs SET cancelled = 1
            WHERE instr(result, 'Stopped on request.')
            OR instr(result, '要求により停止しました。')""",
    ],
    [
        # A person's screening decisions. The owner is a run, or a screening in the web app.
        """CREATE TABLE decisions (
            owner TEXT NOT NULL,
            record TEXT NOT NULL,
            review TEXT NOT NULL,
            run_id TEXT REFERENCES runs ON DELETE CASCADE,
            made INTEGER NOT NULL,
            decision TEXT NOT NULL,
            PRIMARY KEY (owner, record)
        ) WITHOUT ROWID""",
        "CREATE INDEX decisions_by_run ON decisions (run_id)",
    ],
    [_infer_requests],
    [
        # Earlier screenings are taken over by review/screening/upgrade.py, which reads their files.
        "ALTER TABLE runs ADD COLUMN folder TEXT",
        """CREATE TABLE votes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            brief TEXT NOT NULL,
            record TEXT NOT NULL,
            seat TEXT NOT NULL,
            vote TEXT NOT NULL,
            PRIMARY KEY (run_id, brief, record, seat)
        )""",
    ],
    [_copy_criteria],
]


def migrate(db: sqlite3.Connection, version: int) -> None:
    for step in MIGRATIONS[version:]:
        for change in step:
            if isinstance(change, str):
                db.execute(change)
            else:
                change(db)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
