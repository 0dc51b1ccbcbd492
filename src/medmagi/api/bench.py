"""All that `medmagi bench` does. A suite is a path, a fetched name, a DataFrame or a list of dicts.

`columns` maps a role to the column that has it, as in {"question": "input"}, and `key_base` says
whether numbered keys count from 0 or 1. Other keywords are the flags of the same name.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from medmagi.api.calling import blocking, explaining, job_for
from medmagi.batch import Estimate
from medmagi.bench import requests
from medmagi.bench.fetch import Fetched, fetch
from medmagi.bench.results import Advice, Comparison, PointsTable, Report, Score
from medmagi.bench.running.jobs import ExamSet, named_by_file, open_exam
from medmagi.bench.scoring.compare import compare
from medmagi.bench.scoring.rescore import rescore
from medmagi.core.language import say
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.report.bench.files import Outputs

Q = TypeVar("Q", bound=requests.SuiteRequest)
R = TypeVar("R", bound=Report)

File = str | Path
Source = str | Path | Score
"""Of answers: a recorded model's name, a file, RUN, RUN:SEAT or the result of a run."""


@explaining
async def bench_run_async(
    suite: Any, *, html: File | None = None, export: File | None = None, **options: Any
) -> Score:
    """Have one model, a vote or (with `rounds`) a debate sit an exam. The same call resumes.

    It takes `years`, `limit`, `text_only`, `case_text`, `columns`, `key_base`, `first_round`,
    `first_prompt`, `examples`, `evidence`, `ask`, `documents`, `restart`, `batch` and every job's
    options.
    """
    request, rest = requests.RunRequest.split(options, suite=suite, html=html, export=export)
    job = job_for(rest)
    outputs = Outputs(request, job.settings.home)
    exam = await asyncio.to_thread(open_exam, job, request)
    await asyncio.to_thread(exam.estimate)  # which refuses a first round that fits no question
    score = await exam.run()
    outputs.write(score, score.notes.append)
    return score


def bench_estimate(suite: Any, **options: Any) -> Estimate:
    """The calls and cost to expect of `bench_run`, or of the table's set-up given as `config`."""
    request, rest = requests.RunRequest.split(options, suite=suite)
    return open_exam(job_for(rest), request).estimate()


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
    named = {"suite": suite, "first_round": first_round, "html": html}
    request, rest = requests.ExamRequest.split(options, **named)
    jobs = {name: job_for(rest | own) for name, own in _setups(setups).items()}
    lead = next(iter(jobs.values()))
    outputs = Outputs(request, lead.settings.home)
    exams = await asyncio.to_thread(ExamSet, {n: job.settings for n, job in jobs.items()}, request)
    table = await exams.run(lead)
    outputs.write(table, table.notes.append)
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
    suite = requests.as_names(target)[0] if isinstance(target, Score) else target
    options |= {"recorded": recorded, "strict": strict, "reparse": reparse, "changed": changed}
    request, rest = requests.ScoreRequest.split(options, suite=suite, html=html, export=export)
    return _analyse(rescore, request, rest)


def bench_compare(
    *sides: Source, suite: Any = None, html: File | None = None, **options: Any
) -> Comparison:
    """Set runs, or the recorded models of `suite`, side by side, question by question."""
    request, rest = requests.CompareRequest.split(options, suite=suite, sides=sides, html=html)
    return _analyse(compare, request, rest)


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
    from medmagi.bench.advice import advise  # loads numpy

    named = {"suite": suite, "seats": seats, "seed": seed, "out": out, "html": html}
    return _analyse(advise, *requests.AdviseRequest.split(options, **named))


def bench_fetch(suite: str, *, out: File | None = None, **options: Any) -> Fetched:
    """Download a suite at a pinned commit. Raises SourceError if it cannot be had."""
    job = job_for(options)
    return blocking(fetch)(job.settings, str(suite), from_home(str(out)) if out else None, job.emit)


def _analyse(job: Callable[[Settings, Q], R], request: Q, options: dict[str, Any]) -> R:
    settings = job_for(options).settings
    outputs = Outputs(request, settings.home)
    report = job(settings, request)
    outputs.write(report, report.notes.append)
    return report


def _setups(given: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(given, Mapping):
        given = named_by_file([from_home(each) for each in requests.as_names(given)])
    if not given:
        raise InputError(say("There is no set-up. Name one or more config files."))
    return {
        str(name): dict(own) if isinstance(own, Mapping) else {"config": own}
        for name, own in given.items()
    }


bench_run = blocking(bench_run_async)
bench_table = blocking(bench_table_async)
