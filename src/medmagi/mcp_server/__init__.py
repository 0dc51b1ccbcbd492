"""The jobs as tools for an MCP client."""

from medmagi.mcp_server.transports import http_app, serve_stdio

__all__ = ["http_app", "serve_stdio"]
