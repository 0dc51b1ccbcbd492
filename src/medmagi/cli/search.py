from typing import Annotated

import typer

from medmagi.answer import jobs
from medmagi.cli.options import EVIDENCE, MODELS, RUN, Invocation, with_options
from medmagi.cli.running import run_and_show


@with_options(EVIDENCE, MODELS, RUN)
def command(
    invocation: Invocation,
    query: Annotated[
        str, typer.Argument(help="Words, a question, or a query with AND and [tags].")
    ],
) -> None:
    """Search PubMed, the web or your own documents."""
    run_and_show(invocation, "search", lambda job: jobs.search(job, query))
