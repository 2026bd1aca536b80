"""Stacks: a task starts on the verified work of its blockers, while that waits to land."""
