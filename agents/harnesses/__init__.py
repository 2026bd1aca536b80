"""The coding agents that Agentic can start, and what is particular to each."""
