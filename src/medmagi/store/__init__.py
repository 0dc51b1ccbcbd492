"""Saved runs and cached model replies, in one SQLite file that only its owner can read."""

from medmagi.store.database import Database
from medmagi.store.runs import Run, Store

__all__ = ["Database", "Run", "Store"]
