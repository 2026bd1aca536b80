"""Finds git's folders by reading the disk. No git runs, so this is quick, and safe in a transaction."""

import os
from pathlib import Path

POINTER = "gitdir: "
# Kept in git's private folder for a worktree that Agentic made, where no checkout, copy or look-alike has it.
OWNER_FILE = "agentic-owner"


def git_dir_of(folder: str | Path) -> Path:
    """Return the folder that a checkout's `.git` is or names, which may be gone. A bare repository is its own."""
    dot_git = Path(folder, ".git")
    if (text := read_line(dot_git)).startswith(POINTER):
        return Path(os.path.realpath(Path(folder, text.removeprefix(POINTER))))
    return Path(os.path.realpath(dot_git if os.path.lexists(dot_git) else folder))


def common_dir_of(git_dir: Path) -> Path:
    """Return the git folder that all of a repository's worktrees share."""
    return Path(os.path.realpath(git_dir / read_line(git_dir / "commondir")))


def has_repository(folder: str | Path) -> bool:
    """Return whether the folder is the top of a checkout, or a bare repository."""
    git_dir = git_dir_of(folder)
    return os.path.lexists(git_dir / "HEAD") and os.path.isdir(common_dir_of(git_dir) / "objects")


def point_to(folder: str | Path, git_dir: Path) -> None:
    (dot_git := Path(folder, ".git")).unlink(missing_ok=True)
    dot_git.write_bytes(os.fsencode(f"{POINTER}{git_dir}\n"))


def read_line(file: Path) -> str:
    """Return the text of a small file, or "" if it is not a readable file."""
    try:
        return os.fsdecode(file.read_bytes()).rstrip("\r\n") if file.is_file() else ""
    except OSError:
        return ""
