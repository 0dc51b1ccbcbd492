import sys
from typing import Annotated

import typer

from medmagi.answer import jobs
from medmagi.cli.options import EVIDENCE, MODELS, PANEL, RUN, Invocation, with_options
from medmagi.cli.running import run_and_show
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.panel.seating import NO_MODEL


@with_options(MODELS, PANEL, EVIDENCE, RUN)
def command(
    invocation: Invocation,
    topic: Annotated[str | None, typer.Argument(help="The motion. Asked for if left out.")] = None,
    yes: Annotated[str, typer.Option("--yes", metavar="CRITERIA", help="When to vote Yes.")] = "",
    no: Annotated[str, typer.Option("--no", metavar="CRITERIA", help="When to vote No.")] = "",
) -> None:
    """Put a Yes/No motion to the panel. With --source or --library, the seats get evidence."""
    settings = invocation.settings()
    if topic is None and sys.stdin.isatty():
        if not settings.models and not settings.seats:
            raise InputError(say(NO_MODEL))
        topic = typer.prompt("Topic", err=True)
        yes = yes or typer.prompt("Vote Yes if (optional)", "", show_default=False, err=True)
        no = no or typer.prompt("Vote No if (optional)", "", show_default=False, err=True)
    evidence = bool(invocation.flags.keys() & {"sources", "library"})
    run_and_show(
        invocation,
        "vote",
        lambda job: jobs.vote(job, topic or "", yes, no, with_evidence=evidence),
        settings,
    )
