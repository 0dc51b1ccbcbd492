"""The options and the output that the bench commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from medmagi.bench.results import Report, Sitting
from medmagi.cli import running
from medmagi.cli.options import RUN, Invocation
from medmagi.errors import InputError
from medmagi.formats.records.writing import replacing
from medmagi.formats.textfile import read_bytes
from medmagi.report.bench.page import PAGE_MARK, page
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


def check_new_file(path: Path | None) -> None:
    """Before any work is done, so that none is lost."""
    if path and path.exists():
        raise InputError(f"{path} already exists. Choose another name, or delete it first.")
    if path and not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another.")


def check_page(path: Path | None) -> None:
    """An earlier report may be replaced, since a resumed command names the same file."""
    if path and path.is_file():
        start = read_bytes(path, 500)
        if not start or PAGE_MARK.encode() in start:
            return
    check_new_file(path)


def show(
    invocation: Invocation, report: Report, html: Path | None, sittings: Iterable[Sitting] = ()
) -> None:
    if invocation.json:
        for warning in report.warnings:
            print(f"Warning: {one_line(warning)}", file=sys.stderr)
    try:
        running.show(invocation, "bench", report)
    finally:
        # A pipe that closes early, as `| head` does, must not cost the page.
        if html:
            with replacing(html) as file:
                file.writelines(part.encode() for part in page(report, sittings))
            print(f"Wrote {html}", file=sys.stderr)
