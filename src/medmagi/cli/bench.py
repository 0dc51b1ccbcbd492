"""`medmagi bench`: fetch, run, table, score, compare and advise."""

import asyncio
import functools
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from medmagi.bench.fetch import UPSTREAMS, upstream_of
from medmagi.bench.fetch import fetch as fetch_suite
from medmagi.bench.requests import (
    AdviseRequest,
    CompareRequest,
    ExamRequest,
    RunRequest,
    ScoreRequest,
    SuiteRequest,
)
from medmagi.bench.results import PointsTable, Report, Score
from medmagi.bench.running.jobs import ExamSet, named_by_file, open_exam
from medmagi.bench.scoring import compare as comparing
from medmagi.bench.scoring.rescore import rescore
from medmagi.cli import running
from medmagi.cli.batch import EstimateOnly, announce
from medmagi.cli.options import (
    BASIC,
    EVIDENCE,
    MODELS,
    PANEL,
    RUN,
    Group,
    Invocation,
    flags_of,
    with_options,
)
from medmagi.cli.progress import showing_progress
from medmagi.core.language import speaking
from medmagi.core.settings import Settings
from medmagi.errors import SourceError
from medmagi.files.settings.config import load_settings
from medmagi.files.settings.trust import SettingsFile
from medmagi.files.textfile import read_text
from medmagi.job import Job
from medmagi.report import words
from medmagi.report.bench.files import Outputs
from medmagi.report.lines import one_line

Q = TypeVar("Q", bound=SuiteRequest)
R = TypeVar("R", bound=Report)

command = typer.Typer()


_Suite = Annotated[
    str, typer.Argument(metavar="SUITE", help="A folder or file of questions, or a fetched suite.")
]
_ROUND_1: Group = {
    "first_prompt": Annotated[
        Path | None, typer.Option(metavar="FILE", help="Round 1's own prompt.")
    ],
    "examples": Annotated[
        Path | None, typer.Option(metavar="FILE", help="Solved questions to show in round 1.")
    ],
}
_DOCUMENTS: Group = {
    "documents": Annotated[int | None, typer.Option(help="Documents per source. [6]")]
}


def _without(group: Group, *names: str) -> Group:
    return {name: option for name, option in group.items() if name not in names}


def _request(invocation: Invocation, model: type[Q], **arguments: object) -> tuple[Q, Invocation]:
    """The job's request, and the invocation with only the flags that are settings."""
    request, flags = model.split(invocation.flags, **arguments)
    return request, replace(invocation, flags=flags)


@command.command()
@with_options(BASIC)
def fetch(
    invocation: Invocation,
    suite: Annotated[str, typer.Argument(metavar="|".join(UPSTREAMS))],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="[suites/ in medmagi's data folder]")
    ] = None,
) -> None:
    """Download a suite from its makers at a pinned commit, and check its checksums."""
    upstream = upstream_of(suite)
    terms = f"From {upstream.repository} at {upstream.commit[:12]}.\nLicence: {upstream.licence}"
    print(terms, file=sys.stderr if invocation.json else sys.stdout, flush=True)
    try:
        with showing_progress(live=sys.stderr.isatty()) as emit:
            fetched = asyncio.run(fetch_suite(invocation.settings(), suite, out, emit))
    except SourceError as error:
        print(f"Error: {error}", file=sys.stderr)
        if invocation.json:
            running.print_json({"suite": suite, "error": str(error)})
        raise typer.Exit(running.NO_RESULT) from None
    if invocation.json:
        running.print_json(fetched.model_dump(mode="json"))
    else:
        print(f"Checked and saved in {fetched.path}", *fetched.notes, sep="\n")
        print(f"Next: medmagi bench run {out or fetched.suite} -m MODEL --limit 20")


@command.command()
@with_options(
    flags_of(RunRequest), _ROUND_1, _DOCUMENTS, MODELS, PANEL, _without(EVIDENCE, "limit"), RUN
)
def run(invocation: Invocation, suite: _Suite, estimate: EstimateOnly = False) -> None:
    """Have one model, a vote or (with --rounds) a debate sit an exam. Run it again to resume."""
    request, invocation = _request(invocation, RunRequest, suite=suite)
    job = Job(invocation.settings())
    outputs, exam = Outputs(request, job.settings.home), open_exam(job, request)
    announce(invocation, exam.estimate(), only=estimate)
    _finish(invocation, request, job, running.run(invocation, job, lambda _: exam.run()), outputs)


@command.command()
@with_options(
    flags_of(ExamRequest),
    _ROUND_1,
    # Each set-up names its own seats.
    {name: PANEL[name] for name in ("rounds", "seed")},
    _without(MODELS | RUN, "models", "config"),
)
def table(
    invocation: Invocation,
    suite: _Suite,
    setups: Annotated[
        list[Path], typer.Argument(metavar="CONFIG...", help="A medmagi.toml for each set-up.")
    ],
    estimate: EstimateOnly = False,
) -> None:
    """Have several set-ups sit one exam, and print their points by year. Run it again to resume."""
    request, invocation = _request(invocation, ExamRequest, suite=suite)
    files = named_by_file(setups)
    each = {name: load_settings(path, **invocation.flags) for name, path in files.items()}
    lead = Job(next(iter(each.values())))
    outputs, exams = Outputs(request, lead.settings.home), ExamSet(each, request)
    with speaking(lead.settings.language or "en"):
        announce(invocation, exams.estimates, only=estimate)
    _finish(invocation, request, lead, running.run(invocation, lead, exams.run), outputs)


@command.command()
@with_options(_without(flags_of(ScoreRequest) | RUN, "case_text", "save"))
def score(
    invocation: Invocation,
    target: Annotated[str, typer.Argument(metavar="SUITE|RUN", help="A suite, or a run's id.")],
) -> None:
    """Score recorded answers, or a saved run, with no calls."""
    result = _analyse(rescore, *_request(invocation, ScoreRequest, suite=target))
    raise typer.Exit(running.NO_RESULT if result.failed else 0)


@command.command()
@with_options(_without(flags_of(CompareRequest) | RUN, "limit", "case_text", "save"))
def compare(
    invocation: Invocation,
    sides: Annotated[
        list[str],
        typer.Argument(metavar="A B...", help="Each a RUN, a RUN:SEAT, or a recorded model."),
    ],
    suite: Annotated[
        str | None, typer.Option(help="The suite of the recorded models. It may also go first.")
    ] = None,
) -> None:
    """Set runs or recorded models side by side, question by question."""
    _analyse(comparing.compare, *_request(invocation, CompareRequest, suite=suite, sides=sides))


@command.command()
@with_options(_without(flags_of(AdviseRequest) | RUN, "limit", "case_text", "save"))
def advise(invocation: Invocation, suite: _Suite) -> None:
    """From recorded answers, choose the seats, weights, fallback and cascade worth paying for."""
    from medmagi.bench import advice  # loads numpy

    request, invocation = _request(invocation, AdviseRequest, suite=suite)
    _analyse(advice.advise, request, invocation)
    if out := request.out:
        SettingsFile(out, read_text(out)).accept()
    hint = "Add --out medmagi.toml to write this as settings for vote, debate and ask."
    print("Check its models' addresses." if out else hint, file=sys.stderr)


def _analyse(job: Callable[[Settings, Q], R], request: Q, invocation: Invocation) -> R:
    settings = invocation.settings()
    outputs = Outputs(request, settings.home)
    _show(invocation, report := job(settings, request), outputs)
    return report


def _show(invocation: Invocation, report: Report, outputs: Outputs) -> None:
    if invocation.json:
        for warning in report.warnings:
            print(f"Warning: {one_line(warning)}", file=sys.stderr)
    try:
        running.show(invocation, "bench", report)
    finally:
        # A pipe that closes early, as `| head` does, must not cost the files.
        note = functools.partial(print, file=sys.stderr)
        for path in outputs.write(report, note):
            note(f"Wrote {path}")


def _finish(
    invocation: Invocation,
    request: ExamRequest,
    job: Job,
    report: Score | PointsTable,
    outputs: Outputs,
) -> None:
    """This command's own spending is no part of the report, which resuming must not change."""
    _show(invocation, report, outputs)
    with speaking(report.language):
        usage = report.usage
        seen = [words.audience(usage.hosts)] if usage.hosts or not request.batch else []
        print(words.spending(usage), *seen, sep=" · ", file=sys.stderr)
    running.leave(job, failed=report.failed)
