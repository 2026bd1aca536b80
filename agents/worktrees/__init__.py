"""A task's git worktrees: making, preparing and removing them."""
