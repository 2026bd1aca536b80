"""Making, merging and comparing commits. None of it touches a worktree, an index or a branch."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import PurePath

from django.utils.translation import gettext as _

from agents.worktrees.checkpoints import content
from agents.worktrees.checkpoints.store import DURABLE, hand_over, saving, saving_git
from tasks.lib.errors import Refused
from tasks.lib.git import git, run_git
from tasks.lib.git_errors import failure_of
from tasks.lib.git_memory import remembered
from tasks.lib.git_store import seeing_store
from tasks.lib.text import storable

# With a fixed time, the same content is the same commit, and adds no object to the store.
TIMELESS = content.IDENTITY | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")
USAGE_ERROR = 129


def plain_commit(store: str, tree: str, message: str, *parents: str, env: dict[str, str] | None = None) -> str:
    """Make a commit in the repository itself, for a branch. It has no hook and no signature."""
    hand_over(store, tree, *parents)
    links = [word for parent in parents for word in ("-p", parent)]
    return git(store, "commit-tree", "--no-gpg-sign", *links, "-m", message, tree, env=env)


def throwaway_commit(store: str, tree: str, *parents: str) -> str:
    """Make a commit in Agentic's store. The repository's own git sees it only after `hand_over`."""
    return content.saved_commit(store, tree, "Work in progress", *parents, env=TIMELESS)


def merged(store: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """Return the tree that merging two commits gives, and the files that conflict."""
    merge = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z")
    result = run_git(store, *DURABLE, *merge, ours, theirs, env=saving(store))
    if result.returncode == USAGE_ERROR:
        raise Refused(_("That needs git 2.38 or newer; upgrade git."))
    if result.returncode not in (0, 1) or not result.stdout:
        raise failure_of("merge-tree", result.stderr, store)
    tree, *paths = os.fsdecode(result.stdout).removesuffix("\0").split("\0")
    # Git renames a file that is in a folder's way to `name~commit`.
    names = (storable(path.removesuffix(f"~{ours}").removesuffix(f"~{theirs}")) for path in paths)
    return tree, list(dict.fromkeys(names)) or ["?"] * result.returncode


def merged_trees(store: str, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """Merge two trees that both began as the tree `base`, and return what `merged` does."""
    start = throwaway_commit(store, base)
    return merged(store, throwaway_commit(store, ours, start), throwaway_commit(store, theirs, start))


def with_files_of(store: str, tree: str, source: str, paths: Iterable[str]) -> str:
    """Return `tree`, with these files or folders as they are in `source`."""
    wanted = set(paths)
    fields = git(store, "diff-tree", "-r", "-z", "--no-renames", tree, source).split("\0")[:-1]
    changes = ((facts.split(), path) for facts, path in zip(fields[::2], fields[1::2], strict=True))
    # Sorted, so that deletions come first.
    rows = sorted(f"{facts[1]} {facts[3]}\t{path}" for facts, path in changes if _is_among(path, wanted))
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        saving_git(store, "read-tree", "--no-sparse-checkout", tree, env=index)
        saving_git(store, "update-index", "--replace", "-z", "--index-info", env=index, stdin=content.joined(rows))
        return saving_git(store, "write-tree", env=index)


def _is_among(path: str, places: set[str]) -> bool:
    return path in places or any(str(parent) in places for parent in PurePath(path).parents)


@remembered
def tree_of(store: str, commit: str) -> str:
    return git(store, "rev-parse", f"{commit}^{{tree}}", env=seeing_store(store))


def is_ancestor(store: str, older: str, newer: str) -> bool:
    return not run_git(store, "merge-base", "--is-ancestor", older, newer, env=seeing_store(store)).returncode


def some_of(paths: list[str], most: int = 5) -> str:
    more = _(" and %(count)s more") % {"count": len(paths) - most} if len(paths) > most else ""
    return storable(", ".join(paths[:most])) + more
