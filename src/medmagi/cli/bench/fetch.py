import sys
from pathlib import Path
from typing import Annotated

import typer

from medmagi.bench import fetching
from medmagi.cli import running
from medmagi.cli.options import BASIC, Invocation, with_options
from medmagi.cli.progress import showing_progress
from medmagi.errors import SourceError


@with_options(BASIC)
def command(
    invocation: Invocation,
    suite: Annotated[str, typer.Argument(metavar="|".join(fetching.UPSTREAMS))],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="[suites/ in medmagi's data folder]")
    ] = None,
) -> None:
    """Download a suite from its makers at a pinned commit, and check its checksums."""
    upstream = fetching.upstream_of(suite)
    terms = f"From {upstream.repository} at {upstream.commit[:12]}.\nLicence: {upstream.licence}"
    print(terms, file=sys.stderr if invocation.json else sys.stdout, flush=True)
    try:
        with showing_progress(live=sys.stderr.isatty()) as emit:
            fetched = fetching.fetch(invocation.settings(), suite, out, emit)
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
