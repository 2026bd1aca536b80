"""Permission rules: which of an agent's commands and tools pass unasked, and which never do."""
