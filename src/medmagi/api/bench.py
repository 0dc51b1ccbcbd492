"""All that `medmagi bench` does. A suite is a path, a fetched name, a DataFrame or a list of dicts.

`columns` maps a role to the column that has it, as in {"question": "input"}, and `key_base` says
whether numbered keys count from 0 or 1. Other keywords are the flags of the same name.
"""

import asyncio
from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from medmagi.api.calling import blocking, explaining, job_for
from medmagi.batch import Estimate
from medmagi.bench import commands
from medmagi.bench.commands import Paper
from medmagi.bench.fetching import Fetched, fetch
from medmagi.bench.question_set import Selection
from medmagi.bench.results import Advice, Comparison, PointsTable, Score
from medmagi.bench.running.exam import Exam, Running
from medmagi.bench.running.experiment import Experiment, named_by_file
from medmagi.bench.suites import Naming
from medmagi.core.language import say
from medmagi.core.paths import from_home
from medmagi.errors import InputError
from medmagi.report.bench.files import Outputs

File = str | Path
Source = str | Path | Score
"""Of answers: a recorded model's name, a file, RUN, RUN:SEAT or the result of a run."""


@explaining
async def bench_run_async(
    suite: Any, *, html: File | None = None, export: File | None = None, **options: Any
) -> Score:
    """Have one model, a vote or (with `rounds`) a debate sit an exam. The same call resumes.

    It takes `years`, `limit`, `text_only`, `case_text`, `columns`, `key_base`, `first_round`,
    `first_prompt`, `examples`, `evidence`, `documents`, `restart`, `batch` and every job's options.
    """
    outputs = Outputs(_path(html), _path(export))
    exam, _ = await asyncio.to_thread(_checked_exam, suite, options)
    score = await exam.sit()
    outputs.write(score, exam.settings.home, score.notes.append)
    return score


def bench_estimate(suite: Any, **options: Any) -> Estimate:
    """The calls and cost to expect of `bench_run`, or of the table's set-up given as `config`."""
    return _checked_exam(suite, options)[1]


@explaining
async def bench_table_async(
    suite: Any,
    setups: Sequence[File] | Mapping[str, File | Mapping[str, Any]],
    *,
    first_round: Source | Sequence[Source] = (),
    html: File | None = None,
    **options: Any,
) -> PointsTable:
    """Have several set-ups sit one exam, and set their points side by side, year by year.

    A set-up is a config file or, under a name, a dict of options.
    """
    outputs, running = Outputs(_path(html)), _running(options)
    paper = _paper(suite, options, options.get("seed") or 0)
    jobs = {name: job_for(options | own) for name, own in _setups(setups).items()}
    lead = next(iter(jobs.values()))

    def checked() -> Experiment:
        settings = {name: job.settings for name, job in jobs.items()}
        return Experiment(settings, paper.questions(lead.settings), running, _names(first_round))

    table = await (await asyncio.to_thread(checked)).run(lead)
    outputs.write(table, lead.settings.home, table.notes.append)
    return table


def bench_score(
    target: Any,
    *,
    recorded: Source | Sequence[Source] = (),
    strict: bool = False,
    reparse: bool = False,
    changed: bool = False,
    html: File | None = None,
    export: File | None = None,
    **options: Any,
) -> Score:
    """Score a suite's `recorded` answers, or a saved run, with no calls.

    `changed` keeps only the questions that debate changed, with their `transcripts`.
    """
    outputs = Outputs(_path(html), _path(export))
    given = _names(target)[0] if isinstance(target, Score) else target
    paper = _paper(given, options, options.pop("seed", None) or 0)
    settings, names = job_for(options).settings, _names(recorded)
    score = commands.score(settings, paper, names, strict=strict, reparse=reparse, changed=changed)
    outputs.write(score, settings.home, score.notes.append)
    return score


def bench_compare(
    *sides: Source, suite: Any = None, html: File | None = None, **options: Any
) -> Comparison:
    """Set runs, or the recorded models of `suite`, side by side, question by question."""
    outputs, paper = Outputs(_path(html)), _paper(suite, options, 0)
    settings = job_for(options).settings
    comparison = commands.compare(settings, _names(sides), paper)
    outputs.write(comparison, settings.home, comparison.notes.append)
    return comparison


def bench_advise(
    suite: Any,
    *,
    seats: Source | Sequence[Source] = (),
    seed: int = 0,
    out: File | None = None,
    html: File | None = None,
    **options: Any,
) -> Advice:
    """From recorded answers, choose the seats, weights, fallback and cascade worth paying for."""
    outputs, paper = Outputs(_path(html), config=_path(out)), _paper(suite, options, 0)
    settings = job_for(options).settings
    advice = commands.advise(settings, paper, _names(seats), seed)
    outputs.write(advice, settings.home, advice.notes.append)
    return advice


def bench_fetch(suite: str, *, out: File | None = None, **options: Any) -> Fetched:
    """Download a suite at a pinned commit. Raises SourceError if it cannot be had."""
    job = job_for(options)
    return fetch(job.settings, str(suite), _path(out), job.emit)


def _checked_exam(suite: Any, given: Mapping[str, Any]) -> tuple[Exam, Estimate]:
    options = dict(given)
    running, first_round = _running(options), _names(options.pop("first_round", ()))
    chosen = {name: options.pop(name) for name in _OF_A_PAPER if name in options}
    if (evidence := options.pop("evidence", None)) is None:
        evidence = bool(options.get("sources") or options.get("library"))
    options["limit"] = options.pop("documents", None)
    job = job_for(options)
    exam = commands.exam(
        job, _paper(suite, chosen, job.settings.seed), running, first_round, evidence
    )
    return exam, exam.estimate()


_OF_A_PAPER = ("years", "limit", "text_only", "case_text", "columns", "key_base")


def _paper(suite: Any, options: dict[str, Any], seed: int) -> Paper:
    """Takes its own keywords out of `options`."""
    years, limit, text_only, case_text, columns, base = (options.pop(n, None) for n in _OF_A_PAPER)
    if limit is not None and not (isinstance(limit, Integral) and int(limit) > 0):
        raise InputError(say("The limit counts questions. Make it a whole number, 1 or more."))
    size = None if limit is None else int(limit)
    selection = Selection(tuple(_names(years)), size, seed, bool(text_only), bool(case_text))
    return Paper(suite, selection, Naming(columns or {}, base))


def _running(options: dict[str, Any]) -> Running:
    return Running(bool(options.pop("restart", False)), _path(options.pop("batch", None)))


def _setups(given: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(given, Mapping):
        given = named_by_file([from_home(each) for each in _names(given)])
    if not given:
        raise InputError(say("There is no set-up. Name one or more config files."))
    return {
        str(name): dict(own) if isinstance(own, Mapping) else {"config": own}
        for name, own in given.items()
    }


def _names(given: Any) -> list[str]:
    if isinstance(given, list | tuple | range | set):
        return [name for each in given for name in _names(each)]
    if isinstance(given, Score) and not given.run_id:
        raise InputError(say("This result is of no saved run. Run the exam with save=True."))
    if not isinstance(given, str | PathLike | Integral | Score | None):
        raise InputError(
            say("A {kind} is no name, path or run. Pass one of those.", kind=type(given).__name__)
        )
    return [] if given is None else [str(given.run_id if isinstance(given, Score) else given)]


def _path(given: File | None) -> Path | None:
    return None if given is None else from_home(str(given))


bench_run = blocking(bench_run_async)
bench_table = blocking(bench_table_async)
