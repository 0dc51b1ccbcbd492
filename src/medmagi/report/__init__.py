"""Turns a result into an outline: lines that the page, the terminal and every export draw."""

from collections.abc import Iterator
from importlib import import_module
from itertools import takewhile
from types import ModuleType

from medmagi.core.language import say, speaking
from medmagi.errors import InputError
from medmagi.report.cautions import after_citations
from medmagi.report.lines import Line
from medmagi.report.steps import stopping
from medmagi.results import Language, Result
from medmagi.store import Run, StillRunning, Store

__all__ = ["Line", "gist", "load_result", "outline"]

_SHARED_MODULES = {"vote": "decision", "debate": "decision"}
_GIST = ("lead", "finding", "status", "warning")
_OPENING = ("title", "quiet", "detail", "paragraph", *_GIST)


def _module(kind: str) -> ModuleType:
    """The module named after a kind of run gives its RESULT class and its `outline`."""
    return import_module(f"medmagi.report.{_SHARED_MODULES.get(kind, kind)}")


def outline(kind: str, result: Result, language: Language | None = None) -> list[Line]:
    """All of it, folds included. Its own words are in the result's language, or in this one."""
    with speaking(language or result.language):
        return list(_lines(kind, result))


def gist(kind: str, result: Result) -> list[Line]:
    """The verdict and what qualifies it, in the current language."""
    opening = takewhile(lambda line: line.kind in _OPENING, _lines(kind, result))
    lines = (line.parts[0] if line.parts else line for line in opening)
    return [line for line in lines if line.kind in _GIST and not line.is_empty]


def _lines(kind: str, result: Result) -> Iterator[Line]:
    first, *rest = _module(kind).outline(result)
    lines = [first, *stopping(result), *rest]
    return after_citations(lines, getattr(result, "references", []))


def load_result(store: Store, run: Run) -> Result:
    if (saved := store.result_json(run.id)) is None:
        if run.state == "running":
            raise StillRunning(run.id)
        raise InputError(
            say("Run {id} has not finished. Run its command again to finish it.", id=run.id)
        )
    result_class: type[Result] = _module(run.kind).RESULT
    try:
        return result_class.model_validate_json(saved)
    except ValueError:
        raise InputError(
            say("The result of run {id} is damaged. Delete it, and run it again.", id=run.id)
        ) from None
