import asyncio
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import typer

from medmagi.cli.options import EVIDENCE, MODELS, PANEL, WRITING, Invocation, with_options
from medmagi.cli.serve import LOOPBACK, SERVED, Host, MaxJobs, Port
from medmagi.core.language import say
from medmagi.core.limits import JOBS_AT_ONCE
from medmagi.errors import InputError

_USUAL_PORT = 8003


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "streamable-http"


@with_options(EVIDENCE, WRITING, MODELS, PANEL, SERVED)
def command(
    invocation: Invocation,
    transport: Annotated[Transport, typer.Option(help="How clients connect.")] = Transport.STDIO,
    port: Port = _USUAL_PORT,
    host: Host = LOOPBACK,
    max_jobs: MaxJobs = JOBS_AT_ONCE,
) -> None:
    """Offer search, ask, check, vote and debate as tools to an MCP client."""
    from medmagi.servers.listening import listen, token_and_query
    from medmagi.servers.mcp import http_app, serve_stdio
    from medmagi.servers.runs import RunRegistry

    settings = invocation.settings()
    if transport is Transport.HTTP:
        token, query = token_and_query(settings, host)
        registry = RunRegistry(settings, max_jobs)
        greeting = f"The MCP server is at {{}}/mcp{query}"
        listen(http_app(registry, token), host, port, greeting, registry.close)
    elif (host, port) != (LOOPBACK, _USUAL_PORT):
        raise InputError(say("--host and --port are for HTTP. Add --transport streamable-http."))
    else:
        with suppress(KeyboardInterrupt):
            asyncio.run(serve_stdio(RunRegistry(settings, max_jobs)))
