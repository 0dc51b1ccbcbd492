"""The options and the output that the bench commands share."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from medmagi.bench.results import Report
from medmagi.cli import running
from medmagi.cli.options import RUN, Invocation
from medmagi.core.language import speaking
from medmagi.report import words
from medmagi.report.bench.files import Outputs
from medmagi.report.lines import one_line

# These commands save no run.
READING = {name: option for name, option in RUN.items() if name != "save"}

SuiteName = Annotated[
    str, typer.Argument(metavar="SUITE", help="A folder or file of questions, or a fetched suite.")
]
Years = Annotated[
    list[str] | None,
    typer.Option("--years", "--year", metavar="YEARS", help="Such as 2022 or 2018-2020,2022."),
]
Limit = Annotated[
    int | None, typer.Option("--limit", min=1, help="A random sample of this many, by --seed.")
]
Seed = Annotated[int, typer.Option("--seed", help="Sets the sample.")]
TextOnly = Annotated[
    bool, typer.Option("--text-only/--all", help="Leave out questions that refer to an image.")
]
Html = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Also write one page with plots and transcripts."),
]
Export = Annotated[
    Path | None,
    typer.Option(
        "--export", metavar="FILE", help="Also write a row a question, round and seat: CSV, JSONL."
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Such as question=input, choices=opa,opb,opc,opd or answer=cop. Repeatable.",
    ),
]
KeyBase = Annotated[
    int | None, typer.Option("--key-base", metavar="0|1", help="The number of the first choice.")
]
CaseText = Annotated[
    bool, typer.Option("--case-text", help="Give follow-up questions their series' case.")
]
FirstRound = Annotated[
    list[str] | None,
    typer.Option(
        "--first-round",
        "--recorded",
        metavar="[SEAT=]SOURCE",
        help="Take round 1 from a recorded model, a file of answers or a run. Repeatable.",
    ),
]
FirstPrompt = Annotated[
    Path | None, typer.Option("--first-prompt", metavar="FILE", help="Round 1's own prompt.")
]
Examples = Annotated[
    Path | None,
    typer.Option("--examples", metavar="FILE", help="Solved questions to show in round 1."),
]


def show(invocation: Invocation, report: Report, outputs: Outputs) -> None:
    if invocation.json:
        for warning in report.warnings:
            print(f"Warning: {one_line(warning)}", file=sys.stderr)
    try:
        running.show(invocation, "bench", report)
    finally:
        # A pipe that closes early, as `| head` does, must not cost the files.
        for path in outputs.write(
            report, invocation.settings().home, partial(print, file=sys.stderr)
        ):
            print(f"Wrote {path}", file=sys.stderr)


def show_spending(report: Report, *, through_files: bool) -> None:
    """This command's own spending is no part of the report, which resuming must not change."""
    with speaking(report.language):
        usage = report.usage
        seen = [words.audience(usage.hosts)] if usage.hosts or not through_files else []
        print(words.spending(usage), *seen, sep=" · ", file=sys.stderr)
