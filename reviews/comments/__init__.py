"""A person's review of a diff: comments, edits, and what is sent back to the agent."""
