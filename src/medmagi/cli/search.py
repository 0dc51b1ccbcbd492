from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from medmagi.answer import jobs
from medmagi.answer.search_to_file import search_to_file
from medmagi.cli.options import EVIDENCE, MODELS, RUN, Invocation, with_options
from medmagi.cli.running import run_and_show


@with_options(EVIDENCE, MODELS, RUN)
def command(
    invocation: Invocation,
    query: Annotated[
        str, typer.Argument(help="Words, a question, or a query with AND and [tags].")
    ],
    every_hit: Annotated[
        bool, typer.Option("--all", help="Save every hit, as for a systematic review. Needs --out.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="FILE",
            show_default=False,
            help="Run the query exactly as typed, and save the hits with it, its date and its "
            "count. Ends in .ris, .nbib, .csv, .tsv, .xlsx or .jsonl.",
        ),
    ] = None,
) -> None:
    """Search PubMed, the web or your own documents."""
    work = (
        partial(search_to_file, out=out, every_hit=every_hit) if every_hit or out else jobs.search
    )
    run_and_show(invocation, "search", lambda job: work(job, query))
