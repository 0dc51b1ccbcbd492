from typing import Annotated

import typer

from medmagi.cli.options import (
    BASIC,
    EVIDENCE,
    MODELS,
    PANEL,
    RUN,
    WRITING,
    Invocation,
    with_options,
)
from medmagi.serving.limits import JOBS_AT_ONCE

LOOPBACK = "127.0.0.1"
Host = Annotated[str, typer.Option(help="Any address but loopback needs MEDMAGI_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")]
MaxJobs = Annotated[int, typer.Option(min=1, help="Jobs at once. More are refused.")]
# A server prints no result, so it has no use for --json or --markdown.
PLAIN = {name: BASIC[name] for name in ("config", "verbose")}
SERVED = {name: RUN[name] for name in ("language", "encoding", "save")} | PLAIN


@with_options(EVIDENCE, WRITING, MODELS, PANEL, SERVED)
def command(
    invocation: Invocation,
    port: Port = 8000,
    host: Host = LOOPBACK,
    max_jobs: MaxJobs = JOBS_AT_ONCE,
) -> None:
    """Start the web app and the HTTP API, offering the models, sources and libraries given."""
    from medmagi.serving.desk import Desk
    from medmagi.serving.listening import access_token, listen
    from medmagi.web import web_app

    settings = invocation.settings()
    token = access_token(settings, host)
    desk = Desk(settings, max_jobs)
    listen(web_app(desk, token), host, port, "medmagi is at {}", desk.close)
