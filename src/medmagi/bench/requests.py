"""The input of each bench job. Its flags and its Python keywords follow from these models."""

import functools
from collections.abc import Callable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, Field

from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.results import Report, Score
from medmagi.bench.suites import FieldSpec, Suite, open_suite
from medmagi.bench.suites.columns import ROLES
from medmagi.core.language import say, speaking
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.core.settings.options import option
from medmagi.errors import InputError
from medmagi.results import Frozen

Q = TypeVar("Q")
R = TypeVar("R", bound=Report)


def as_names(given: Any) -> list[str]:
    """One name, path or year, or several. The result of a run stands for its id."""
    if isinstance(given, list | tuple | range | set):
        return [name for each in given for name in as_names(each)]
    if isinstance(given, Score) and not given.run_id:
        raise InputError(say("This result is of no saved run. Run the exam with save=True."))
    if not isinstance(given, str | PathLike | Integral | Score | None):
        raise InputError(
            say("A {kind} is no name, path or run. Pass one of those.", kind=type(given).__name__)
        )
    return [] if given is None else [str(given.run_id if isinstance(given, Score) else given)]


def _limit(given: Any) -> int:
    if not (isinstance(given, Integral) and int(given) > 0):
        raise InputError(say("The limit counts questions. Make it a whole number, 1 or more."))
    return int(given)


def _seed(given: Any) -> int:
    if not isinstance(given, Integral):
        raise InputError(say("The seed must be a whole number."))
    return int(given)


def _key_base(given: Any) -> int:
    if given not in (0, 1, "0", "1"):
        raise InputError(say("Keys count from 0 or from 1. Give --key-base one of those."))
    return int(given)


def _columns(given: Any) -> list[tuple[str, str]]:
    """Roles and names, from a mapping or a list of ROLE=NAME. Commas part the choices' names."""
    if isinstance(given, list):
        pairs = (str(pair).partition("=") for pair in given)
        given = {role.strip().lower(): name.strip() for role, _, name in pairs}
    if not isinstance(given, Mapping) or not all(
        role in ROLES and names and isinstance(names, str | list | tuple)
        for role, names in given.items()
    ):
        raise InputError(
            say(
                "Name a column as ROLE=NAME, such as question=input. The roles are: {roles}.",
                roles=", ".join(ROLES),
            )
        )
    columns = []
    for role, names in given.items():
        if isinstance(names, str):
            names = names.split(",") if role == "choices" else [names]
        columns += [(role, str(name)) for name in names]
    return columns


def _flag(default: Any, flags: str, description: str, metavar: str | None = None) -> Any:
    return option(default, "run", description, flags, metavar)


_Names = Annotated[list[str], BeforeValidator(as_names)]
_Switch = Annotated[bool, BeforeValidator(lambda given: bool(given))]
_Seed = Annotated[int, BeforeValidator(_seed)]
_File = Annotated[Path, BeforeValidator(lambda given: from_home(str(given)))]
_EXPORT = "Also write a row a question, round and seat: CSV, JSONL."


class SuiteRequest(Frozen):
    """Which questions, which every job takes."""

    suite: Any = None
    """A path, a fetched suite's name, a DataFrame or a list of dicts."""
    years: _Names = _flag([], "--years --year", "Such as 2022 or 2018-2020,2022.", "YEARS")
    limit: Annotated[int | None, BeforeValidator(_limit)] = _flag(
        None, "--limit", "A random sample of this many, by --seed."
    )
    text_only: _Switch = _flag(False, "--text-only/--all", "Leave out questions with an image.")
    case_text: _Switch = _flag(False, "--case-text", "Give follow-up questions their series' case.")
    columns: Annotated[list[tuple[str, str]], BeforeValidator(_columns)] = _flag(
        [], "--column", "Such as question=input, choices=opa,opb,opc or answer=cop.", "ROLE=NAME"
    )
    key_base: Annotated[int | None, BeforeValidator(_key_base)] = _flag(
        None, "--key-base", "The number of the first choice.", "0|1"
    )
    html: _File | None = _flag(
        None, "--html", "Also write a page with plots and transcripts.", "FILE"
    )

    @classmethod
    def split(cls, options: Mapping[str, Any], **named: Any) -> tuple[Self, dict[str, Any]]:
        """The request, and the other options, which are settings. None leaves a field unset."""
        given = {name: value for name, value in {**options, **named}.items() if value is not None}
        return cls(**given), {k: v for k, v in options.items() if k not in cls.model_fields}

    def selection(self, seed: int = 0) -> Selection:
        return Selection(tuple(self.years), self.limit, seed, self.text_only, self.case_text)

    def open_suite(self, settings: Settings) -> Suite:
        return open_suite(settings, self.suite, FieldSpec(self.columns, self.key_base))

    def questions(
        self, settings: Settings, seed: int = 0, *, forgiving: bool = False
    ) -> QuestionSet:
        return QuestionSet(self.open_suite(settings), self.selection(seed), forgiving=forgiving)


class ExamRequest(SuiteRequest):
    """`bench table`, and the part of `bench run` that it shares."""

    first_round: _Names = _flag(
        [],
        "--first-round --recorded",
        "Take round 1 from a recorded model, a file of answers or a run.",
        "[SEAT=]SOURCE",
    )
    restart: _Switch = _flag(False, "--restart", "Begin a new run in place of resuming the last.")
    batch: _File | None = _flag(
        None,
        "--batch",
        "Call no model: write batch files to FOLDER/calls, and read FOLDER/results.",
        "FOLDER",
    )


class RunRequest(ExamRequest):
    evidence: _Switch = _flag(False, "", "Search for each question, as --source or --library does.")
    ask: _Switch = _flag(False, "--ask", "Put each question through the whole of ask.")
    export: _File | None = _flag(None, "--export", _EXPORT, "FILE")

    @classmethod
    def split(cls, options: Mapping[str, Any], **named: Any) -> tuple[Self, dict[str, Any]]:
        # Only a source named in this call turns the search on. One in medmagi.toml is for `ask`.
        if options.get("evidence") is None:
            named["evidence"] = options.get("sources") or options.get("library")
        request, rest = super().split(options, **named)
        # Here `limit` counts questions, so that setting goes by the name `documents`.
        rest["limit"] = rest.pop("documents", None)
        return request, rest


class ScoreRequest(SuiteRequest):
    """With nothing `recorded`, the suite may be a run's id."""

    recorded: _Names = _flag(
        [], "--recorded", "A recorded model or a file of answers. Several hold a vote.", "MODEL"
    )
    strict: _Switch = _flag(False, "--strict", "Upstream's exact-match rule.")
    reparse: _Switch = _flag(False, "--reparse", "Read the raw replies again.")
    changed: _Switch = _flag(False, "--changed", "Only what debate changed, with the transcripts.")
    seed: _Seed = _flag(0, "--seed", "Sets the sample.")
    export: _File | None = _flag(None, "--export", _EXPORT, "FILE")


class CompareRequest(SuiteRequest):
    """The suite may be left out where every side is a run, or be given as the first side."""

    sides: _Names = Field(default_factory=list)


class AdviseRequest(SuiteRequest):
    seats: _Names = _flag(
        [],
        "--seat",
        "A recorded model or a run to consider, and the model string that reaches it. "
        "With none, every recorded model.",
        "NAME[=MODEL]",
    )
    seed: _Seed = _flag(0, "--seed", "Sets the folds of the cross-validation.")
    out: _File | None = _flag(None, "--out", "Write the advice as a medmagi.toml.", "FILE")


def in_set_language(job: Callable[[Settings, Q], R]) -> Callable[[Settings, Q], R]:
    """For a job that saves no run, and so has no `Job` to set its language."""

    @functools.wraps(job)
    def run(settings: Settings, request: Q) -> R:
        with speaking(language := settings.language or "en"):
            return job(settings, request).model_copy(update={"language": language})

    return run
