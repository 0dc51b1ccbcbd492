import asyncio
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import typer

from medmagi.cli.options import EVIDENCE, MODELS, PANEL, WRITING, Invocation, with_options
from medmagi.cli.serve import LOOPBACK, SERVED, Host, MaxJobs, Port
from medmagi.errors import InputError
from medmagi.serving.limits import JOBS_AT_ONCE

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
    from medmagi.mcp_server import http_app, serve_stdio
    from medmagi.serving.desk import Desk
    from medmagi.serving.listening import access_token, listen

    settings = invocation.settings()
    if transport is Transport.HTTP:
        token = access_token(settings, host)
        desk = Desk(settings, max_jobs)
        listen(http_app(desk, token), host, port, "The MCP server is at {}/mcp", desk.close)
    elif (host, port) != (LOOPBACK, _USUAL_PORT):
        raise InputError("--host and --port are for HTTP. Add --transport streamable-http.")
    else:
        with suppress(KeyboardInterrupt):
            asyncio.run(serve_stdio(Desk(settings, max_jobs)))
