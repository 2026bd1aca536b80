"""Links the user's git-crypt keys into our worktrees, since git-crypt looks in each one's own git folder."""

import contextlib
import os
from pathlib import Path

from agents.worktrees.layout import users_git_dirs
from tasks.lib.git import git

NAME = "git-crypt"
KEYS = f"{NAME}/keys"
ENCRYPTED = b"\0GITCRYPT\0"


def share_keys(git_dir: Path) -> None:
    """Link each key, so that none is copied, and locking the user's checkout takes it away here too."""
    if (git_dir / NAME).is_symlink() or (git_dir / KEYS).is_symlink():
        return
    for key in (key for each in users_git_dirs(git_dir) for key in (each / KEYS).glob("*")):
        (git_dir / KEYS).mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            (git_dir / KEYS / key.name).symlink_to(os.path.relpath(key, git_dir / KEYS))


def secrets_among(folder: str, paths: list[str]) -> list[str]:
    """Return the paths that git-crypt is meant to encrypt."""
    stdin = "".join(f"{path}\0" for path in paths)
    fields = git(folder, "check-attr", "-z", "--stdin", "filter", stdin=stdin).split("\0")[:-1]
    return [path for path, name in zip(fields[::3], fields[2::3], strict=True) if name.startswith(NAME)]
