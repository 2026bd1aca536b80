"""Checkpoints on their way between two repositories that share no disk."""

from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from agents.worktrees.commits import plain_commit
from agents.worktrees.snapshots import IDENTITY
from tasks.git import ask_git, git

MOST_TIPS = 50


class Content(NamedTuple):
    """Of a checkpoint."""

    files: str
    head: str
    staged: str


def tips(store: str) -> list[str]:
    """Recent commits that `store` has, so that their history need not be sent."""
    listing = ("for-each-ref", "--sort=-committerdate", f"--count={MOST_TIPS}", "--format=%(objectname)")
    return list(
        dict.fromkeys(each for refs in ("refs/heads", "refs/agentic") for each in git(store, *listing, refs).split())
    )


def write(store: str, file: str, ref: str, wanted: list[str], known: list[str]) -> None:
    """All that leads to the `wanted` commits and not to the `known` ones. `ref` keeps them afterwards."""
    found = git(store, "cat-file", "--batch-check", stdin="".join(f"{each}\n" for each in known)).splitlines()
    shared = [line.split()[0] for line in found if line.split()[1] == "commit"]
    # A new commit above them all, since git writes no empty bundle.
    parents = dict.fromkeys(filter(None, wanted))
    git(store, "update-ref", ref, plain_commit(store, f"{wanted[0]}^{{tree}}", uuid4().hex, *parents, env=IDENTITY))
    git(store, "bundle", "create", "--quiet", file, ref, *(f"^{each}" for each in shared))


def read(store: str, file: str) -> None:
    git(store, "bundle", "unbundle", file)


def content_of(store: str, checkpoint: str) -> Content:
    return Content(
        *git(store, "rev-parse", *(f"{checkpoint}{part}" for part in ("^{tree}", "^1", "^2^{tree}"))).split()
    )


def has_parts_outside_git(folder: str) -> bool:
    """Whether it has submodules, Git LFS files or git-crypt's secrets, which a bundle does not bring."""
    if Path(folder, ".gitmodules").exists():
        return True
    return bool(ask_git(folder, "grep", "-l", "-E", "filter=(lfs|git-crypt)", "--", ":(glob)**/.gitattributes"))
