from enum import StrEnum
from typing import Annotated

import typer

from medmagi.cli.options import EVIDENCE, Invocation, with_options
from medmagi.cli.serve import LOOPBACK, PLAIN, Host, MaxJobs
from medmagi.core.limits import JOBS_AT_ONCE


class Tool(StrEnum):
    WEB = "web"
    PUBMED = "pubmed"


@with_options({"limit": EVIDENCE["limit"]}, PLAIN)
def command(
    invocation: Invocation,
    source: Annotated[Tool, typer.Argument(case_sensitive=False, help="What to search.")],
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="[web: 8001, pubmed: 8002]")
    ] = None,
    host: Host = LOOPBACK,
    max_jobs: MaxJobs = JOBS_AT_ONCE,
) -> None:
    """Serve web or PubMed search over POST /execute. Use it with --source URL."""
    from medmagi.servers.listening import access_token, listen
    from medmagi.servers.toolserver import PORTS, tool_server

    settings = invocation.settings()
    app = tool_server(source.value, settings, access_token(settings, host), max_jobs)
    port = PORTS[source] if port is None else port
    listen(app, host, port, f"The {source} tool server is at {{}}")
