"""Web and PubMed search as servers of their own, behind POST /execute."""

from medmagi.servers.tools.app import PORTS, tool_server

__all__ = ["PORTS", "tool_server"]
