"""`medmagi pool`: a meta-analysis of a table."""

from pathlib import Path
from typing import Annotated

import typer

from medmagi.api.pool import pool_and_plot
from medmagi.cli.options import BASIC, RUN, Invocation, with_options
from medmagi.cli.running import NO_RESULT, show

_MEASURES = "RR, OR or RD for events; MD or SMD for means."
_METHODS = "IV or MH for a common effect; DL or REML for random effects."


@with_options({name: RUN[name] for name in ("encoding", "language", "markdown")}, BASIC)
def command(
    invocation: Invocation,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, Excel or JSON, with a row for each study.")
    ],
    measure: Annotated[str, typer.Option("--measure", metavar="NAME", help=_MEASURES)],
    method: Annotated[str, typer.Option("--method", metavar="NAME", help=_METHODS)] = "REML",
    plot: Annotated[
        Path | None, typer.Option("--plot", metavar="FILE", help="Write a forest plot, as SVG.")
    ] = None,
    review: Annotated[
        str | None, typer.Option("--review", metavar="ID", help="The review whose table FILE is.")
    ] = None,
) -> None:
    """Pool studies in a meta-analysis, and draw its forest plot. Needs no model."""
    result = pool_and_plot(file, measure, method, plot, invocation.settings(), review)
    show(invocation, "pool", result)
    raise typer.Exit(NO_RESULT if result.failed else 0)
