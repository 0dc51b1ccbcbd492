import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from medmagi.cli.batch import BatchFolder, EstimateOnly, Restart, announce
from medmagi.cli.options import MODELS, RUN, Invocation, with_options
from medmagi.cli.running import leave, run, show
from medmagi.core.language import language_of, speaking
from medmagi.job import Job
from medmagi.review.screening.request import Request
from medmagi.review.screening.screener import Screener
from medmagi.review.screening.verdicts import Policy

_FORMATS = "RIS, nbib, BibTeX, EndNote, Web of Science, CSV, Excel, JSON Lines."


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


@with_options(MODELS, RUN)
def command(
    invocation: Invocation,
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help=_FORMATS)],
    include: Annotated[
        list[str], _option("--include", "CRITERIA", "What a record must meet. Repeatable.")
    ],
    exclude: Annotated[
        list[str] | None, _option("--exclude", "CRITERIA", "What rules one out. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None, _option("--out", "FILE", "Ends in .ris, .nbib, .csv, .tsv, .xlsx or .jsonl.")
    ] = None,
    title_column: Annotated[
        str | None, _option("--title-column", "COLUMN", "If its name is not a usual one.")
    ] = None,
    abstract_column: Annotated[
        str | None, _option("--abstract-column", "COLUMN", "If its name is not a usual one.")
    ] = None,
    text_column: Annotated[
        list[str] | None, _option("--text-column", "COLUMN", "Screen any text. Repeatable.")
    ] = None,
    majority: Annotated[
        bool, _option("--majority", None, "Let a majority decide, not only a unanimous panel.")
    ] = False,
    one_model_excludes: Annotated[
        bool, _option("--one-model-excludes", None, "Exclude without a second model's vote.")
    ] = False,
    sample: Annotated[int | None, _option("--sample", "N", "Pilot on N random records.")] = None,
    seed: Annotated[int | None, _option("--seed", "N", "Draws another sample. [0]")] = None,
    labels: Annotated[
        str | None, _option("--labels", "COLUMN", "Your own decisions, to score the panel by.")
    ] = None,
    known: Annotated[
        list[str] | None,
        _option("--known", "PAPER", "A known include: PMID, DOI, title or a file. Repeatable."),
    ] = None,
    likely: Annotated[
        int | None,
        _option("--likely", "N", "Add N likely includes to the pilot. [--sample, with --known]"),
    ] = None,
    decisions: Annotated[
        Path | None, _option("--decisions", "FILE", "A person's decisions. They win, and are kept.")
    ] = None,
    only: Annotated[
        list[str] | None,
        _option("--only", "DECISION", "Write only include, exclude, review or duplicate records."),
    ] = None,
    ranked: Annotated[
        bool, _option("--ranked", None, "Write the likeliest includes first.")
    ] = False,
    prisma: Annotated[
        Path | None, _option("--prisma", "FILE", "Draw the PRISMA 2020 flow diagram, as SVG.")
    ] = None,
    batch: BatchFolder = None,
    estimate_only: EstimateOnly = False,
    restart: Restart = False,
) -> None:
    """Screen a search export against inclusion and exclusion criteria. Run it again to resume."""
    settings = invocation.settings(seed=seed)
    with speaking(settings.language or language_of(" ".join(include))):
        request = Request(
            files=files,
            include=include,
            exclude=exclude or [],
            out=out,
            policy=Policy(majority, one_model_excludes),
            title_column=title_column,
            abstract_column=abstract_column,
            text_columns=text_column or [],
            sample=sample,
            labels=labels,
            restart=restart,
            known=known or [],
            likely=likely,
            decisions=decisions,
            only=only or [],
            ranked=ranked,
            prisma=prisma,
            batch=batch,
        )
    if not estimate_only:
        request.require_out()
    job = Job(settings)
    with closing(Screener(job, request)) as screener:
        with speaking(screener.language):
            for caution in screener.cautions():
                print(caution, file=sys.stderr)
        spoken = replace(invocation, flags={**invocation.flags, "language": screener.language})
        announce(spoken, screener.estimate(), only=estimate_only)
        result = run(invocation, job, lambda _: screener.run())
    show(invocation, "screen", result)
    leave(job, failed=result.failed)
