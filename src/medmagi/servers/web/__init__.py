"""The web app and the HTTP API, in one process."""

from medmagi.servers.web.app import web_app

__all__ = ["web_app"]
