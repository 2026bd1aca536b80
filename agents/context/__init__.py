"""What an agent is told about a task, and what it writes back."""
