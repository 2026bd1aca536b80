"""Checks out a throw-away worktree that has every file of a commit."""

from tasks.git import git


def check_out_scratch(store: str, path: str, commit: str) -> None:
    """Add a detached worktree of `commit` at `path`, with no hook. The caller holds the repository's lock."""
    git(store, "worktree", "add", "--quiet", "--detach", path, commit)
