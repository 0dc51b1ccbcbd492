"""What the web app, the HTTP API, the MCP server and the tool servers share."""
