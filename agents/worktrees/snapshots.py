"""A checkout's whole content as one commit, and back. The user's index, branches and stash are not used.

The commit's tree is the working files. Its first parent is HEAD; its second holds the index.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator

from tasks.git import GitError, ask_git, git, resolve_commit

IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Agentic", "EMAIL": "agentic@localhost"}.items()
}
# Git reports a repository inside the worktree that has no commit, and adds everything else.
EMPTY_INNER_REPOSITORY = "does not have a commit checked out"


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
