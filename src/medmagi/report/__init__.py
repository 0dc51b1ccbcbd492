"""Results in words. One outline per kind of result serves the terminal and Markdown alike."""

from importlib import import_module
from types import ModuleType

from medmagi.core.language import speaking
from medmagi.errors import InputError
from medmagi.report.lines import Line
from medmagi.results import Result
from medmagi.store import Run, Store

__all__ = ["Line", "load_result", "outline"]

_SHARED_MODULES = {"vote": "decision", "debate": "decision"}


def _module(kind: str) -> ModuleType:
    """The module named after a kind of run gives its RESULT class and its `outline`."""
    return import_module(f"medmagi.report.{_SHARED_MODULES.get(kind, kind)}")


def outline(kind: str, result: Result) -> list[Line]:
    with speaking(result.language):
        return list(_module(kind).outline(result))


def load_result(store: Store, run: Run) -> Result:
    if (saved := store.result_json(run.id)) is None:
        raise InputError(f"Run {run.id} has not finished. Run its command again to finish it.")
    result_class: type[Result] = _module(run.kind).RESULT
    return result_class.model_validate_json(saved)
