"""Which worktrees a repository has, which of them are the user's, and where their files are."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tasks.lib.git import ask_git, git
from tasks.lib.git_dirs import OWNER_FILE, common_dir_of, git_dir_of, has_repository, read_line

MAY_MOVE_FILES = re.compile(r"\bbare\b(?! = false)|\bworktree", re.IGNORECASE)


@dataclass(frozen=True)
class ListedWorktree:
    # Where git is to be run for it.
    folder: str
    # Blank for a detached HEAD.
    branch: str


def list_worktrees(store: str) -> list[ListedWorktree]:
    """Return the repository's worktrees that have files. A bare repository itself has none."""
    found = []
    for entry in git(store, "worktree", "list", "--porcelain").strip("\n").split("\n\n"):
        facts = {name: value for name, _space, value in (line.partition(" ") for line in entry.split("\n"))}
        if "bare" not in facts:
            folder = _checkout_of(facts["worktree"], store)
            found.append(ListedWorktree(folder, facts.get("branch", "").removeprefix("refs/heads/")))
    return found


def checked_out_at(repository: str, branch: str) -> str:
    """Return the folder in which `branch` is checked out, if it is."""
    return next((each.folder for each in list_worktrees(repository) if branch and each.branch == branch), "")


def files_of(folder: str) -> str:
    """Return the top of a checkout's files, which `core.worktree` can put elsewhere, or "" if it has none."""
    config = read_line(common_dir_of(git_dir_of(folder)) / "config")
    if os.path.exists(Path(folder, ".git")) and config and not MAY_MOVE_FILES.search(config):
        return folder  # The usual case costs no call of git.
    return ask_git(folder, "rev-parse", "--show-toplevel")


def user_checkout(store: str) -> str:
    """Return the folder in which the user works: `store`, or one of their worktrees if it is bare, or ""."""
    if files_of(store):
        return store
    head = ask_git(store, "branch", "--show-current")
    theirs = [
        each
        for each in list_worktrees(store)
        if has_repository(each.folder) and not is_made_by_us(git_dir_of(each.folder))
    ]
    return min(theirs, key=lambda each: each.branch != head).folder if theirs else ""


def is_made_by_us(git_dir: Path) -> bool:
    return (git_dir / OWNER_FILE).exists()


def users_git_dirs(git_dir: Path) -> list[Path]:
    """Return the git folders of the user's own checkouts of that repository."""
    common = common_dir_of(git_dir)
    return [common, *(each for each in common.glob("worktrees/*") if each != git_dir and not is_made_by_us(each))]


def _checkout_of(listed: str, store: str) -> str:
    """Return a listed worktree's folder. For a submodule or `--separate-git-dir`, git lists the git folder."""
    if os.path.lexists(Path(listed, ".git")) or not has_repository(listed):
        return listed
    if git_dir_of(store) == git_dir_of(listed):
        return store
    return files if (files := files_of(listed)) and has_repository(files) else listed


def has_parts_outside_git(folder: str) -> bool:
    """Return whether there are submodules, Git LFS files or git-crypt secrets, which a bundle lacks."""
    if Path(folder, ".gitmodules").exists():
        return True
    return bool(ask_git(folder, "grep", "-l", "-E", "filter=(lfs|git-crypt)", "--", ":(glob)**/.gitattributes"))
