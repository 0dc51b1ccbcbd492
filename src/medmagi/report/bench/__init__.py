"""Bench results in words, and as a page."""

from medmagi.bench.results import Score
from medmagi.bench.scoring.recorded_answers import transcripts_in
from medmagi.report.bench.text import outline
from medmagi.results import Result
from medmagi.store import Store
from medmagi.store.items import Items

__all__ = ["RESULT", "html_report", "outline"]

RESULT = Score


def html_report(result: Result, store: Store) -> str:
    """A saved bench run as one page with plots and transcripts. It loads and runs nothing."""
    from medmagi.report.bench.page import page

    if not isinstance(result, Score):
        raise TypeError(f"{type(result).__name__} is not the result of a bench run")
    return "".join(page(result, transcripts_in(Items(store, result.run_id or ""))))
