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
from medmagi.core.limits import JOBS_AT_ONCE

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
    from medmagi.servers.listening import listen, token_and_query
    from medmagi.servers.runs import RunRegistry
    from medmagi.servers.web import web_app

    settings = invocation.settings()
    token, query = token_and_query(settings, host)
    registry = RunRegistry(settings, max_jobs)
    app = web_app(registry, token, is_local=bool(query))
    greeting = f"medmagi is at {{}}/{query}" if query else "medmagi is at {}"
    listen(app, host, port, greeting, registry.close)
