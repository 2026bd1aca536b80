"""The `agentic` command's entry point. Installed services and agents' MCP settings name this module."""

import sys

from agentic_site.client.cli import main, server_main

__all__ = ["main", "server_main"]

if __name__ == "__main__":
    sys.exit(main())
