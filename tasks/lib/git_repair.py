"""Mends the paths by which git ties worktrees and their submodules to a repository that has moved."""

import os
from pathlib import Path

from tasks.lib.git import GITLINK, OFFLINE, ask_git, git
from tasks.lib.git_dirs import OWNER_FILE, common_dir_of, git_dir_of, has_repository, point_to, read_line


def repair_worktrees(store: str) -> None:
    ask_git(store, "worktree", "repair")  # Git also fails for what it cannot mend in the user's other worktrees.
    for mark in common_dir_of(git_dir_of(store)).glob(f"worktrees/*/{OWNER_FILE}"):
        folder = Path(mark.parent, read_line(mark.parent / "gitdir")).parent
        if has_repository(folder):
            repair_submodules(str(folder))


def repair_submodules(folder: str, modules: Path | None = None) -> None:
    """Point each submodule of a worktree at its git folder, which is inside the worktree's own."""
    if not (modules := modules or git_dir_of(folder) / "modules").is_dir():
        return
    entries = ask_git(folder, "ls-files", "-z", "--stage", env=OFFLINE).split("\0")
    for inner in (
        Path(os.path.realpath(folder), each.partition("\t")[2]) for each in entries if each.startswith(GITLINK)
    ):
        if inner != inner.resolve() or not (inner / ".git").is_file():
            continue
        if not has_repository(inner) and (git_dir := _same_in(modules, git_dir_of(inner))):
            point_to(inner, git_dir)
            git(git_dir.anchor, "config", "--file", str(git_dir / "config"), "core.worktree", str(inner))
        repair_submodules(str(inner), modules)


def _same_in(modules: Path, old: Path) -> Path | None:
    places = (modules.joinpath(*old.parts[place + 1 :]) for place, part in enumerate(old.parts) if part == "modules")
    return next((each for each in places if each == each.resolve() and has_repository(each)), None)
