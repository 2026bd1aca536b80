"""The programs that talk to the server: the CLI, the MCP server, the terminal UI and the tray."""
