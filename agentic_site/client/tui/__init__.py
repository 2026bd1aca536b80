"""`agentic lazy`: the terminal UI. It knows the server only through the REST API."""
