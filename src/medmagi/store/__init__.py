"""Saved runs and cached model replies, in one SQLite file that only its owner can read."""

from medmagi.store.request import Request
from medmagi.store.runs import Run, StillRunning, Store

__all__ = ["Request", "Run", "StillRunning", "Store"]
