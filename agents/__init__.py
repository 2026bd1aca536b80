"""Runs coding agents: their sessions, worktrees, sandboxes and workflows, and the jobs that carry them out."""

# Lets start-up tell this package from another of the same name.
IS_AGENTIC = True
