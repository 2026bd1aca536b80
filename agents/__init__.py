"""Harnesses, sessions, runs, worktrees and checkpoints."""

# Lets start-up tell this package from another of the same name.
IS_AGENTIC = True
