"""Finds the repositories inside a removed worktree that hold the only copy of a commit or of uncommitted work."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agents.worktrees.submodules.links import commit_in
from agents.worktrees.submodules.stand_in import stand_in
from tasks.lib.git import OFFLINE, GitError, git, run_git
from tasks.lib.git_dirs import common_dir_of, git_dir_of, has_repository, read_line

# What the `.git` file of a worktree's submodule names.
SUBMODULE_POINTER = re.compile(r".*?/worktrees/[^/]+/modules/(.+)")


def inner_checkouts(files: Path, with_top: bool = False) -> Iterator[Path]:
    """Yield the folders below `files` that have a `.git` or are a bare repository, also among ignored files."""
    for folder, folders, names in os.walk(files):
        is_bare = "HEAD" in names and {"objects", "refs"} <= set(folders)
        if (with_top or folder != str(files)) and (is_bare or ".git" in (*folders, *names)):
            yield Path(folder)
        folders[:] = [] if is_bare else [each for each in folders if each != ".git"]


def only_copies(files: Path, checkout: str = "", with_top: bool = False) -> list[str]:
    """Return the inner repositories that hold work which is nowhere else. One that cannot be read counts.

    In the trash, the submodules' git folders are in `modules`, beside `files`. `checkout` is the user's.
    """
    modules, found, seen = files.with_name("modules"), [], set()
    for folder in inner_checkouts(files, with_top):
        name = str(folder.relative_to(files))
        pointer = SUBMODULE_POINTER.fullmatch(read_line(folder / ".git"))
        seen.add(git_dir := modules / pointer[1] if pointer and modules.is_dir() else git_dir_of(folder))
        if (
            not has_repository(git_dir)
            or (os.path.lexists(folder / ".git") and _has_uncommitted_work(folder, git_dir))
            or _has_own_commits(git_dir, files.parent, Path(checkout, name) if checkout else None)
        ):
            found.append(name)
    for git_dir in set(inner_checkouts(modules)) - seen:  # Submodules that were no longer checked out.
        name = str(git_dir.relative_to(modules))
        if _has_own_commits(git_dir, files.parent, git_dir_of(checkout) / "modules" / name if checkout else None):
            found.append(name)
    return sorted(found)


def _has_uncommitted_work(folder: Path, git_dir: Path) -> bool:
    if not (head := commit_in(git_dir, "HEAD")):
        return os.listdir(folder) != [".git"]
    with stand_in(str(git_dir), head) as env:  # An agent may have written its config.
        status = ("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
        result = run_git(folder, *status, env=env | {"GIT_WORK_TREE": str(folder)})
    return bool(result.returncode or result.stdout)


def _has_own_commits(git_dir: Path, doomed: Path, counterpart: Path | None) -> bool:
    """Return whether a commit or stash is on no remote, nor in the user's own copy of that repository."""
    if not common_dir_of(git_dir).is_relative_to(os.path.realpath(doomed)):
        return False
    try:
        if not (unpushed := _commits(git_dir, "--all", "--not", "--remotes")):
            return False
        if not counterpart or not has_repository(counterpart):
            return True
        return bool(_commits(git_dir_of(counterpart), "--stdin", "--not", "--all", stdin=f"{unpushed}\n"))
    except GitError:  # Also when the counterpart lacks one.
        return True


def _commits(git_dir: Path, *arguments: str, stdin: str = "") -> str:
    env = OFFLINE | {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir)}
    return git(git_dir, "rev-list", *arguments, env=env, stdin=stdin)
