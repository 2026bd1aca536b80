"""Workers on other hosts. The home has every worktree, and another host works in a copy that it keeps in step."""
