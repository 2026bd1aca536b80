"""A worktree's files: listing, searching and reading them."""
