"""The two ways in: standard input and output, and streamable HTTP."""

from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from medmagi.servers.core.guard import Guard
from medmagi.servers.core.run_registry import RunRegistry
from medmagi.servers.mcp.tools import mcp_server


async def serve_stdio(registry: RunRegistry) -> None:
    server = mcp_server(registry)
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await registry.close()


def http_app(registry: RunRegistry, token: str | None) -> ASGIApp:
    # Guard makes the Host and Origin checks here, as it does for the other servers.
    left_to_guard = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    return Guard(mcp_server(registry).streamable_http_app(transport_security=left_to_guard), token)
