"""Lists the edits between two trees, and builds trees with some of them made or undone."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass

from agents.worktrees.checkpoints.store import saving_git
from tasks.lib.git import git

ABSENT, FILE, PROGRAM = "000000", "100644", "100755"


@dataclass(frozen=True)
class Version:
    """One side of a changed file."""

    path: str
    mode: str
    blob: str

    @property
    def exists(self) -> bool:
        return self.mode != ABSENT

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, PROGRAM)


@dataclass(frozen=True)
class Edit:
    old: Version
    new: Version


def tree_with(store: str, tree: str, versions: Iterable[Version]) -> str:
    """Build a copy of `tree` with these versions of some files."""
    rows = sorted(versions, key=lambda each: each.exists)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        saving_git(store, "read-tree", "--no-sparse-checkout", tree, env=index)
        listing = "".join(f"{each.mode} {each.blob}\t{each.path}\0" for each in rows)
        saving_git(store, "update-index", "--replace", "-z", "--index-info", env=index, stdin=listing)
        return saving_git(store, "write-tree", env=index)


def going_back(edits: Iterable[Edit]) -> list[Version]:
    return [version for each in edits for version in (_gone(each.new), each.old)]


def going_forward(edits: Iterable[Edit]) -> list[Version]:
    return going_back(Edit(each.new, each.old) for each in edits)


def _gone(version: Version) -> Version:
    return Version(version.path, ABSENT, "0" * len(version.blob))


def edits_between(store: str, base: str, work: str) -> list[Edit]:
    fields, edits = iter(git(store, "diff-tree", "-r", "-z", "--find-renames", base, work).split("\0")[:-1]), []
    for facts in fields:
        old_mode, new_mode, old_blob, new_blob, status = facts[1:].split()
        old = Version(next(fields), old_mode, old_blob)
        edits.append(Edit(old, Version(next(fields) if status[0] == "R" else old.path, new_mode, new_blob)))
    return edits
