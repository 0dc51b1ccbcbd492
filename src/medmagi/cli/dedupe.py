from pathlib import Path
from typing import Annotated, Any

import typer

from medmagi.cli.options import BASIC, RUN, Invocation, with_options
from medmagi.cli.running import show
from medmagi.core.language import speaking
from medmagi.review.duplicates.job import DedupeRequest, dedupe


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


@with_options({name: RUN[name] for name in ("encoding", "language", "markdown")}, BASIC)
def command(
    invocation: Invocation,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE", help="RIS, nbib, BibTeX, EndNote, Web of Science, CSV, Excel and more."
        ),
    ],
    out: Annotated[
        Path, _option("--out", "FILE", "Ends in .ris, .nbib, .csv, .tsv, .xlsx or .jsonl.")
    ],
    drop: Annotated[bool, _option("--drop", None, "Leave the duplicates out of the file.")] = False,
    decisions: Annotated[
        Path | None, _option("--decisions", "FILE", "An earlier output that you have corrected.")
    ] = None,
    title_column: Annotated[
        str | None, _option("--title-column", "COLUMN", "If its name is not a usual one.")
    ] = None,
    abstract_column: Annotated[
        str | None, _option("--abstract-column", "COLUMN", "If its name is not a usual one.")
    ] = None,
) -> None:
    """Find the duplicates in search exports, with a reason for each. Needs no model."""
    settings = invocation.settings()
    request = DedupeRequest(
        files, out, decisions, drop, title_column, abstract_column, settings.encoding
    )
    with speaking(settings.language or "en"):
        result = dedupe(request, settings.home)
    show(invocation, "dedupe", result)
