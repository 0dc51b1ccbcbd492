"""Opens a suite of questions. Each known file layout has a module here."""

from functools import partial
from pathlib import Path

from medmagi.bench.suites import healthver, igakuqa, medevidence, pubmedqa, tabular
from medmagi.bench.suites.base import Suite, SuiteRow
from medmagi.bench.suites.columns import FieldSpec
from medmagi.core.language import say
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.files.tables.frames import is_frame

__all__ = ["FieldSpec", "Suite", "SuiteRow", "fetched_to", "open_suite", "suite_path"]

_LAYOUTS = (igakuqa.recognise, pubmedqa.recognise, healthver.recognise, medevidence.recognise)


def fetched_to(settings: Settings, name: str) -> Path:
    return settings.home / "suites" / name.lower()


def suite_path(settings: Settings, given: str | Path) -> Path | None:
    """A path, or the name of a suite that `bench fetch` has downloaded."""
    places = [from_home(given), fetched_to(settings, str(given))] if str(given) else []
    return next((place for place in places if place.exists()), None)


def open_suite(settings: Settings, given: object, spec: FieldSpec | None = None) -> Suite:
    """`given` may be a DataFrame or a list of dicts too."""
    spec = spec or FieldSpec()
    if is_frame(given):
        return tabular.in_memory(given, spec)
    if not isinstance(given, str | Path):
        raise InputError(say("A suite is a path, a fetched name, a DataFrame or a list of dicts."))
    if not (path := suite_path(settings, given)):
        raise InputError(
            say(
                "There is no file or folder {given}. Check the path, or download a suite with: "
                "medmagi bench fetch igakuqa|pubmedqa|medqa",
                given=given,
            )
        )
    own = partial(tabular.recognise, spec=spec)
    for recognise in (*_LAYOUTS, own) if spec == FieldSpec() else (own,):
        if suite := recognise(path, settings.encoding):
            return suite
    if path == fetched_to(settings, str(given)):
        raise InputError(
            say("{given} was not fetched whole. Run: medmagi bench fetch {given}", given=given)
        )
    raise InputError(
        say(
            "{path} holds no suite: no questions.jsonl, IgakuQA or PubMedQA files. Name the file "
            "of questions itself.",
            path=path,
        )
    )
