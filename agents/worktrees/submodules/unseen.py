"""Finds work that no diff, pass or landing would cover: inside inner repositories, and in big files."""

import os
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from agents.worktrees.checkpoints.content import joined
from agents.worktrees.checkpoints.extras import BIG_FILE, MB, big_among
from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.commits import some_of
from agents.worktrees.submodules.links import commit_in, commits_in, is_filled
from agents.worktrees.submodules.stand_in import stand_in
from tasks.lib.git import GitError, ask_git, git
from tasks.lib.git_dirs import git_dir_of

BATCH = 5000


def unseen_work(folder: str, tree: str) -> list[str]:
    """List inner repositories with uncommitted changes, written-into empty submodules, and unstaged big files."""
    links = commits_in(folder, tree)
    # A repository with no commit at all is not even in the tree. Git lists it as a folder.
    others = saving_git(folder, "ls-files", "-z", "--others", "--modified", "--exclude-standard").split("\0")
    unborn = [path[:-1] for path in others if path.endswith("/") and path[:-1] not in links]
    return [each for path in links for each in _unseen_in(folder, path)] + unborn + big_among(folder, others)


def unseen_in_words(folder: str, paths: list[str]) -> str:
    if big := big_among(folder, paths):
        cause = _(
            "%(paths)s has over %(size)s MB and is not staged, so it is not shown, verified or landed; "
            "“git add” it if it belongs to the work, or else have git ignore it."
        )
        return cause % {"paths": some_of(big), "size": BIG_FILE // MB}
    if empty := [path for path in paths if not is_filled(folder, path)]:
        cause = _(
            "%(paths)s is a submodule that is not checked out, so the files in its folder cannot be shown, verified "
            "or landed; move them out, and run “git submodule update --init --recursive” before you put them back."
        )
        return cause % {"paths": some_of(empty)}
    if all(os.path.isfile(f"{folder}/{path}/.git") for path in paths):  # As a submodule's is.
        cause = _(
            "%(paths)s is a repository of its own, whose uncommitted changes cannot be shown, verified or landed; "
            "commit and push them there, or discard them."
        )
    else:
        cause = _(
            "%(paths)s is a repository of its own, whose uncommitted changes cannot be shown, verified or landed; "
            "commit them there, or delete its .git."
        )
    return cause % {"paths": some_of(paths)}


def _unseen_in(parent: str, path: str, parent_env: dict[str, str] | None = None) -> list[str]:
    folder = f"{parent}/{path}"
    if os.path.islink(folder):
        return []
    if not is_filled(parent, path):
        return [path] * _has_files(parent, path, parent_env)
    if not (head := commit_in(git_dir_of(folder), "HEAD")):
        return [path]
    with stand_in(folder, head) as env:
        try:
            if git(folder, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty", env=env):
                return [path]
        except GitError:  # What cannot be read must not count as clean.
            return [path]
        return [f"{path}/{each}" for inner in commits_in(folder, head, env) for each in _unseen_in(folder, inner, env)]


def _has_files(parent: str, path: str, env: dict[str, str] | None) -> bool:
    """Return whether an empty submodule's folder, which git does not look into, has files that are not ignored."""
    files = (each for each in Path(parent, path).rglob("*") if each.is_symlink() or not each.is_dir())
    while names := [f"./{each.relative_to(parent)}" for each in islice(files, BATCH)]:
        ignored = ask_git(parent, "check-ignore", "--no-index", "-z", "--stdin", stdin=joined(names), env=env)
        if ignored.count("\0") < len(names):
            return True
    return False
