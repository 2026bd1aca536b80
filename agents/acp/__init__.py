"""The Agent Client Protocol: its connection and its payloads."""
