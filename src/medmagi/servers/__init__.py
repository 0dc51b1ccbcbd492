"""The web app and HTTP API, the MCP server and the tool servers, on one core."""
