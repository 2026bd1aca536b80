"""`agentic mcp`: the tracker as tools for any agent, over the API and with an agent's rights."""
