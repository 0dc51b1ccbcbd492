"""Spaces out requests to a service, across every process that shares a MEDMAGI_HOME."""

import asyncio
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import SourceError


async def wait_turn(home: Path, service: str, seconds_apart: float, burst: int = 1) -> None:
    """`burst` requests may go together, so long as the rate over all stays the same."""
    lanes = [f"{service} {n}" if n else service for n in range(burst)]
    # A turn is taken when it comes and not booked ahead, so a stalled process sends no burst.
    try:
        while pause := _take_turn(home, lanes, burst * seconds_apart):  # noqa: ASYNC110
            await asyncio.sleep(pause)
    except (sqlite3.Error, OSError) as error:
        message = say(
            "Cannot pace requests, since {home} is not writable ({error}). Set MEDMAGI_HOME.",
            home=home,
            error=error,
        )
        raise SourceError("rejected", message) from None


def _take_turn(home: Path, lanes: list[str], seconds_apart: float) -> float:
    """Return 0 if the turn was taken, or how long to wait for the next."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (path := home / "pace-v1.db").exists():
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=10)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("BEGIN IMMEDIATE")
        db.execute("CREATE TABLE IF NOT EXISTS turns (service TEXT PRIMARY KEY, taken REAL)")
        taken = dict(db.execute("SELECT service, taken FROM turns").fetchall())
        lane = min(lanes, key=lambda name: taken.get(name, 0))
        if 0 <= (waited := time.time() - taken.get(lane, 0)) < seconds_apart:
            return float(seconds_apart - waited)
        db.execute("INSERT OR REPLACE INTO turns VALUES (?, ?)", (lane, time.time()))
    return 0
