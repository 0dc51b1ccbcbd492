"""The jobs as tools for an MCP client."""

from medmagi.servers.mcp.transports import http_app, serve_stdio

__all__ = ["http_app", "serve_stdio"]
