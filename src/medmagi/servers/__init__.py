"""The web app with its HTTP API, the MCP server and the tool servers."""
