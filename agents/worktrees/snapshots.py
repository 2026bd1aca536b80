"""A checkout's whole content as one commit, and back. The user's index, branches and stash are not used.

The commit's tree is the working files. Its first parent is HEAD; its second holds the index.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from agents.acp.payloads import storable
from tasks.git import GitError, ask_git, git, resolve_commit

IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Agentic", "EMAIL": "agentic@localhost"}.items()
}
# Git reports a repository inside the worktree that has no commit, and adds everything else.
EMPTY_INNER_REPOSITORY = "does not have a commit checked out"
CHANGES = {"A": "added", "D": "deleted"}


def capture(folder: str) -> str:
    head = resolve_commit(folder, "HEAD") or _commit(folder, git(folder, "mktree"), "No commit yet")
    with _copy_of_index(folder) as index:
        # An index with conflicts has no tree. The working files still hold both sides.
        staged = ask_git(folder, "write-tree", env=index) or f"{head}^{{tree}}"
        files = _add_everything(folder, index)
    return _commit(folder, files, "Checkpoint", head, _commit(folder, staged, "Index", head))


def apply(folder: str, commit: str) -> None:
    """Make the files and the index those of `commit`. Ignored files and HEAD stay as they are."""
    with _copy_of_index(folder) as index:
        _add_everything(folder, index)  # So that git also removes what has been created since.
        git(folder, "read-tree", "--reset", "-u", "--no-recurse-submodules", f"{commit}^{{tree}}", env=index)
    git(folder, "read-tree", "--reset", f"{commit}^2^{{tree}}")
    ask_git(folder, "update-index", "-q", "--refresh")


def head_of(folder: str, commit: str) -> str:
    return git(folder, "rev-parse", f"{commit}^1")


def is_clean(folder: str, commit: str) -> bool:
    """It holds nothing that was not committed."""
    return len(set(git(folder, "rev-parse", *(f"{commit}{part}^{{tree}}" for part in ("", "^1", "^2"))).split())) == 1


def changed_files(folder: str, old: str, new: str) -> list[dict[str, Any]]:
    """Each with its `path`, its `change`, and the lines `added` and `removed`, which are None for a binary file."""
    fields = git(folder, "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", old, new).split("\0")[:-1]
    count = len(fields) // 3  # First a status and a path for each file, then a line of counts for each.
    files = []
    for status, counts in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
        added, removed, path = counts.split("\t", 2)
        lines = {
            name: int(number) if number != "-" else None for name, number in (("added", added), ("removed", removed))
        }
        files.append({"path": storable(path), "change": CHANGES.get(status[-1], "modified"), **lines})
    return files


def checkout_of(folder: str) -> str:
    """The top of the checkout that `folder` is part of, or nothing."""
    top = ask_git(folder, "rev-parse", "--show-toplevel")
    # A home folder under git holds far more than its dotfiles, and none of that may be copied into it.
    if not top or os.path.realpath(top) == os.path.realpath(os.path.expanduser("~")):
        return ""
    if not os.path.samefile(top, folder) and ask_git(top, "check-ignore", folder):
        return ""
    return os.path.realpath(top) if resolve_commit(top, "HEAD") else ""


def start_repository(folder: str) -> None:
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "update-ref", "HEAD", _commit(folder, git(folder, "mktree"), "Start"))


@contextlib.contextmanager
def _copy_of_index(folder: str) -> Iterator[dict[str, str]]:
    real = git(folder, "rev-parse", "--path-format=absolute", "--git-path", "index")
    with tempfile.TemporaryDirectory() as scratch:
        copy = os.path.join(scratch, "index")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(real, copy)  # With its time, by which git tells which entries it may trust.
        yield {"GIT_INDEX_FILE": copy, "LC_ALL": "C"}


def _add_everything(folder: str, index: dict[str, str]) -> str:
    try:
        git(folder, "-c", "core.safecrlf=false", "add", "--all", "--ignore-errors", env=index)
    except GitError as error:
        if EMPTY_INNER_REPOSITORY not in str(error):
            raise
    return git(folder, "write-tree", env=index)


def _commit(folder: str, tree: str, message: str, *parents: str) -> str:
    links = [word for parent in parents for word in ("-p", parent)]
    return git(folder, "commit-tree", "--no-gpg-sign", *links, "-m", message, tree, env=IDENTITY)
