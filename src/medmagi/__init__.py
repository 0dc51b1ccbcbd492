"""Cited, checked answers to medical questions from a panel of language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medmagi.api.bench import (
        bench_advise,
        bench_compare,
        bench_estimate,
        bench_fetch,
        bench_run,
        bench_run_async,
        bench_score,
        bench_table,
        bench_table_async,
    )
    from medmagi.api.dedupe import dedupe, dedupe_async
    from medmagi.api.jobs import (
        ask,
        ask_async,
        check,
        check_async,
        debate,
        debate_async,
        search,
        search_async,
        vote,
        vote_async,
    )
    from medmagi.api.screen import screen, screen_async
    from medmagi.core.settings import Seat
    from medmagi.errors import InputError, MedmagiError
    from medmagi.results import Answer, Ballot, Check, Decision, Document, Search, Sentence

__all__ = [
    "Answer",
    "Ballot",
    "Check",
    "Decision",
    "Document",
    "InputError",
    "MedmagiError",
    "Search",
    "Seat",
    "Sentence",
    "ask",
    "ask_async",
    "bench_advise",
    "bench_compare",
    "bench_estimate",
    "bench_fetch",
    "bench_run",
    "bench_run_async",
    "bench_score",
    "bench_table",
    "bench_table_async",
    "check",
    "check_async",
    "debate",
    "debate_async",
    "dedupe",
    "dedupe_async",
    "screen",
    "screen_async",
    "search",
    "search_async",
    "vote",
    "vote_async",
]

_HOMES = {
    "ask": "api.jobs",
    "search": "api.jobs",
    "bench": "api.bench",
    "check": "api.jobs",
    "vote": "api.jobs",
    "debate": "api.jobs",
    "dedupe": "api.dedupe",
    "screen": "api.screen",
    "InputError": "errors",
    "MedmagiError": "errors",
    "Seat": "core.settings",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `medmagi --help` imports none of it.
    if name not in __all__:
        raise AttributeError(f"module 'medmagi' has no attribute {name!r}")
    home = _HOMES.get(name.partition("_")[0], "results")
    return getattr(import_module(f"medmagi.{home}"), name)


def __dir__() -> list[str]:
    return __all__
