"""The commands serve, mcp and toolserver."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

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
from medmagi.core.language import say
from medmagi.core.limits import JOBS_AT_ONCE
from medmagi.errors import InputError
from medmagi.servers.listening import access_token, listen, token_and_query
from medmagi.servers.runs import RunRegistry

_LOOPBACK = "127.0.0.1"
_MCP_PORT = 8003
Host = Annotated[str, typer.Option(help="Any address but loopback needs MEDMAGI_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")]
MaxJobs = Annotated[int, typer.Option(min=1, help="Jobs at once. More are refused.")]
Transport = Literal["stdio", "streamable-http"]
Tool = Literal["web", "pubmed"]
# A server prints no result, so it has no use for --json or --markdown.
_PLAIN = {name: BASIC[name] for name in ("config", "verbose")}
_SERVED = {name: RUN[name] for name in ("language", "encoding", "save")} | _PLAIN


@with_options(EVIDENCE, WRITING, MODELS, PANEL, _SERVED)
def serve(
    invocation: Invocation,
    port: Port = 8000,
    host: Host = _LOOPBACK,
    max_jobs: MaxJobs = JOBS_AT_ONCE,
) -> None:
    """Start the web app and the HTTP API, offering the models, sources and libraries given."""
    from medmagi.servers.web import web_app

    settings = invocation.settings()
    token, query = token_and_query(settings, host)
    registry = RunRegistry(settings, max_jobs)
    app = web_app(registry, token, is_local=bool(query))
    greeting = f"medmagi is at {{}}/{query}" if query else "medmagi is at {}"
    listen(app, host, port, greeting, registry.close)


@with_options(EVIDENCE, WRITING, MODELS, PANEL, _SERVED)
def mcp(
    invocation: Invocation,
    transport: Annotated[Transport, typer.Option(help="How clients connect.")] = "stdio",
    port: Port = _MCP_PORT,
    host: Host = _LOOPBACK,
    max_jobs: MaxJobs = JOBS_AT_ONCE,
) -> None:
    """Offer search, ask, check, vote and debate as tools to an MCP client."""
    from medmagi.servers.mcp import http_app, serve_stdio

    settings = invocation.settings()
    if transport == "streamable-http":
        token, query = token_and_query(settings, host)
        registry = RunRegistry(settings, max_jobs)
        greeting = f"The MCP server is at {{}}/mcp{query}"
        listen(http_app(registry, token), host, port, greeting, registry.close)
    elif (host, port) != (_LOOPBACK, _MCP_PORT):
        raise InputError(say("--host and --port are for HTTP. Add --transport streamable-http."))
    else:
        with suppress(KeyboardInterrupt):
            asyncio.run(serve_stdio(RunRegistry(settings, max_jobs)))


@with_options({"limit": EVIDENCE["limit"]}, _PLAIN)
def toolserver(
    invocation: Invocation,
    source: Annotated[Tool, typer.Argument(case_sensitive=False, help="What to search.")],
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="[web: 8001, pubmed: 8002]")
    ] = None,
    host: Host = _LOOPBACK,
    max_jobs: MaxJobs = JOBS_AT_ONCE,
) -> None:
    """Serve web or PubMed search over POST /execute. Use it with --source URL."""
    from medmagi.servers.toolserver import PORTS, tool_server

    settings = invocation.settings()
    app = tool_server(source, settings, access_token(settings, host), max_jobs)
    port = PORTS[source] if port is None else port
    listen(app, host, port, f"The {source} tool server is at {{}}")
