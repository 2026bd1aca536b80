"""Checks out a throw-away worktree that has every file of a commit."""

from agents.worktrees import checkout
from tasks.lib.git import GitError

OWNER = "scratch\n"


def check_out_scratch(store: str, path: str, commit: str) -> None:
    """Add a detached worktree of `commit` at `path`, with no hook. The caller holds the repository's lock."""
    # Forced, as git may still have the record of one that a crash left at that path.
    checkout.add_empty(store, path, OWNER, "--force", "--force", "--detach", commit)
    try:
        checkout.drop_sparse_patterns(path)
        checkout.write_files(path)
    except GitError:
        checkout.remove(store, path)
        raise
