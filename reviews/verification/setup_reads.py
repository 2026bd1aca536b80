"""Finds what a setup depends on: the files and folders that it has read, by their access times."""

import os
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from agents.worktrees.setup_state import INPUTS
from reviews.verification.environment import digest_of
from tasks.lib.git import git
from tasks.lib.git_store import seeing_store

# These change what a setup does merely by being there.
ALWAYS = (*INPUTS, ".gitignore", ".gitattributes")


class Listing:
    """A git tree's files and folders. A folder's name ends in a slash."""

    def __init__(self, store: str, tree: str) -> None:
        rows = git(store, "ls-tree", "-r", "-z", "--full-tree", tree, env=seeing_store(store)).split("\0")[:-1]
        self.files = {path: facts for facts, _tab, path in (row.partition("\t") for row in rows)}

    @property
    def has_submodules(self) -> bool:
        return any(facts.startswith("160000") for facts in self.files.values())

    @cached_property
    def folders(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = defaultdict(set)
        for path in self.files:
            while path:
                path, name = os.path.split(path)
                folders[f"{path}/"].add(name)
        return dict(folders)

    def digest(self, read: list[str]) -> str:
        """Digest the manifests, the names at the top, and the content of what was `read`."""
        names = {*read, "/", *self._manifests}
        return digest_of({name: self.files.get(name) or sorted(self.folders.get(name, ())) for name in names})

    def lacks_any_of(self, other: "Listing") -> bool:
        return not other.files.keys() <= self.files.keys()

    @cached_property
    def _manifests(self) -> list[str]:
        patterns = [each for pattern in ALWAYS for each in (pattern, f"*/{pattern}")]
        return [path for path in self.files if any(fnmatchcase(path, each) for each in patterns)]


def forget_reads(folder: str, listing: Listing) -> bool:
    """Mark everything in a checkout as never read. Return whether this file system tells of reads at all."""
    _mark(probe := Path(folder, ".git"))
    probe.read_bytes()
    for name in (*listing.files, *listing.folders):
        _mark(Path(folder, name.strip("/")))
    return _was_read(probe)


def reads_in(folder: str, listing: Listing) -> list[str]:
    return [name for name in (*listing.files, *listing.folders) if _was_read(Path(folder, name.strip("/")))]


def _mark(path: Path) -> None:
    os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_read(path: Path) -> bool:
    return not os.path.lexists(path) or path.lstat().st_atime_ns != 0
