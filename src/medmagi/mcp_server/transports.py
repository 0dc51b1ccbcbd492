"""The two ways in: standard input and output, and streamable HTTP."""

from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from medmagi.mcp_server.tools import mcp_server
from medmagi.serving.desk import Desk
from medmagi.serving.guard import Guard


async def serve_stdio(desk: Desk) -> None:
    server = mcp_server(desk)
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await desk.close()


def http_app(desk: Desk, token: str | None) -> ASGIApp:
    # Guard makes the Host and Origin checks here, as it does for the other servers.
    left_to_guard = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    return Guard(mcp_server(desk).streamable_http_app(transport_security=left_to_guard), token)
