"""Making, merging and comparing commits. None of it touches a worktree, an index or a branch."""

import os

from django.utils.translation import gettext as _

from agents.acp.payloads import storable
from agents.worktrees import snapshots
from tasks.errors import Refused
from tasks.git import git, run_git
from tasks.git_errors import failure_of

# With a fixed time, the same content is the same commit, and adds no object to the repository.
TIMELESS = snapshots.IDENTITY | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")
USAGE_ERROR = 129


def plain_commit(store: str, tree: str, message: str, *parents: str, env: dict[str, str] | None = None) -> str:
    """With no hook and no signature."""
    links = [word for parent in parents for word in ("-p", parent)]
    return git(store, "commit-tree", "--no-gpg-sign", *links, "-m", message, tree, env=env)


def throwaway_commit(store: str, tree: str, *parents: str) -> str:
    return plain_commit(store, tree, "Work in progress", *parents, env=TIMELESS)


def merged(store: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The tree that merging two commits gives, and the files that conflict."""
    result = run_git(store, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    if result.returncode == USAGE_ERROR:
        raise Refused(_("That needs git 2.38 or newer; upgrade git."))
    if result.returncode not in (0, 1) or not result.stdout:
        raise failure_of("merge-tree", result.stderr, store)
    tree, *paths = os.fsdecode(result.stdout).removesuffix("\0").split("\0")
    # Git renames a file that is in a folder's way to `name~commit`.
    names = (storable(path.removesuffix(f"~{ours}").removesuffix(f"~{theirs}")) for path in paths)
    return tree, list(dict.fromkeys(names)) or ["?"] * result.returncode


def tree_of(store: str, commit: str) -> str:
    return git(store, "rev-parse", f"{commit}^{{tree}}")


def is_ancestor(store: str, older: str, newer: str) -> bool:
    return not run_git(store, "merge-base", "--is-ancestor", older, newer).returncode


def some_of(paths: list[str], most: int = 5) -> str:
    more = _(" and %(count)s more") % {"count": len(paths) - most} if len(paths) > most else ""
    return storable(", ".join(paths[:most])) + more
