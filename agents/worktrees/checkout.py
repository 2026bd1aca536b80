"""Adding a git worktree and writing its files, for a task's worktree and a scratch one alike. No hook runs."""

from pathlib import Path

from agents.worktrees import git_crypt
from tasks.lib.git import ask_git, git
from tasks.lib.git_dirs import OWNER_FILE, common_dir_of, git_dir_of, read_line

SPARSE_PATTERNS = "info/sparse-checkout"
WITHOUT_LFS_CONTENT = {"GIT_LFS_SKIP_SMUDGE": "1"}


def add_empty(store: str, path: str, owner: str, *branch_arguments: str) -> None:
    """Run `git worktree add` without writing a file, since a filter may need its keys first."""
    git(store, "worktree", "add", "--quiet", "--no-checkout", path, *branch_arguments)
    git_dir = git_dir_of(path)
    (git_dir / OWNER_FILE).write_text(owner)
    git_crypt.share_keys(git_dir)
    # With this extension, the shared `core.bare` and `core.worktree` hold for every worktree.
    if "worktreeconfig" in read_line(common_dir_of(git_dir) / "config").lower():
        _configure(git_dir, "core.bare", "false")
        _configure(git_dir, "core.worktree", path)


def write_files(path: str, env: dict[str, str] | None = None) -> None:
    git(path, "reset", "--quiet", "--hard", env=env)


def is_sparse(path: str) -> bool:
    return (git_dir_of(path) / SPARSE_PATTERNS).exists()


def drop_sparse_patterns(path: str) -> None:
    """Have git write every file, although it gives a new worktree the user's sparse patterns."""
    git_dir = git_dir_of(path)
    (git_dir / SPARSE_PATTERNS).unlink(missing_ok=True)
    if (git_dir / "config.worktree").exists():
        for name in ("core.sparseCheckout", "index.sparse"):
            _configure(git_dir, name, "false")


def remove(store: str, path: str) -> None:
    """Delete a worktree with all that is in it, or just git's record of one whose folder is gone."""
    ask_git(store, "worktree", "remove", "--force", "--force", path)


def _configure(git_dir: Path, name: str, value: str) -> None:
    """Set a git setting for this worktree alone."""
    git(git_dir.anchor, "config", "--file", str(git_dir / "config.worktree"), name, value)
