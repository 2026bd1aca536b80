"""Packs checkpoints for their way between two repositories that share no disk. A bundle here is a git pack."""

import shutil
import tempfile
from pathlib import Path

from agents.worktrees.checkpoints import store
from tasks.lib.git import git
from tasks.lib.git_store import objects_of

MOST_TIPS = 50


def tips(folder: str) -> list[str]:
    """Return recent commits that the repository has, so that their history need not be sent."""
    listing = ("for-each-ref", "--sort=-committerdate", f"--count={MOST_TIPS}", "--format=%(objectname)")
    return list(
        dict.fromkeys(each for refs in ("refs/heads", "refs/agentic") for each in git(folder, *listing, refs).split())
    )


def write(folder: str, file: str, wanted: list[str], known: list[str]) -> None:
    """Write a bundle of all that leads to the `wanted` commits and not to the `known` ones."""
    found = git(folder, "cat-file", "--batch-check", stdin=store.lines(known)).splitlines()
    shared = [f"^{line.split()[0]}" for line in found if line.split()[1] == "commit"]
    with tempfile.TemporaryDirectory(dir=store.opened(folder)) as scratch:
        shutil.copyfile(store.pack(folder, scratch, store.lines([*filter(None, wanted), *shared]), "--revs"), file)


def read(folder: str, file: str, into_repository: bool = False) -> None:
    """Unpack a bundle into Agentic's store, or into the repository if that is a clone of Agentic's own."""
    objects = objects_of(folder) if into_repository else store.opened(folder) / "objects"
    with tempfile.TemporaryDirectory(dir=objects.parent) as scratch:
        copy = Path(shutil.copyfile(file, Path(scratch, "new.pack")))
        name = store.saving_git(folder, "index-pack", str(copy))
        copy.with_suffix(".idx").rename(copy.with_name(f"pack-{name}.idx"))
        store.add_pack(folder, copy.rename(copy.with_name(f"pack-{name}.pack")), objects)
