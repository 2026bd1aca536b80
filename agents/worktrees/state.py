"""What git and the disk say about a worktree right now."""

import os
import subprocess
from dataclasses import dataclass

from django.core.cache import cache

from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.content import operation_in
from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.models import Worktree
from agents.worktrees.orphans import require_no_orphan
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git

MEASURE_SECONDS = 20
SIZE_FRESH_SECONDS = 60


@dataclass
class State:
    is_missing: bool = False
    error: str = ""
    # Blank for a detached HEAD.
    branch: str = ""
    head: str = ""
    # Commits, against the base.
    ahead: int | None = None
    behind: int | None = None
    staged: int = 0
    modified: int = 0
    untracked: int = 0
    conflicted: int = 0
    # A merge, rebase or the like that was begun and not finished.
    operation: str = ""
    size_bytes: int | None = None

    @property
    def is_clean(self) -> bool:
        return not (self.staged or self.modified or self.untracked or self.conflicted)


def read_state(worktree: Worktree) -> State:
    if worktree.removed_at or not os.path.isdir(worktree.path):
        return State(is_missing=True)
    try:
        require_no_orphan(worktree)
        base = _tip_of_base(worktree)
        lines = saving_git(worktree.path, "status", "--porcelain=v2", "--branch", "--untracked-files=all").split("\n")
        operation = operation_in(worktree.path)
    except Refused as error:
        return State(error=str(error))
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    changed = [line[2:4] for line in lines if line.startswith(("1 ", "2 "))]
    counts = base and ask_git(worktree.path, "rev-list", "--left-right", "--count", f"{base}...HEAD")
    behind, ahead = map(int, counts.split()) if counts else (None, None)
    return State(
        branch=headers["branch.head"].replace("(detached)", ""),
        head=headers["branch.oid"],
        ahead=ahead,
        behind=behind,
        staged=sum(marks[0] != "." for marks in changed),
        modified=sum(marks[1] != "." for marks in changed),
        untracked=sum(line.startswith("? ") for line in lines),
        conflicted=sum(line.startswith("u ") for line in lines),
        operation=operation,
        size_bytes=cache.get_or_set(_size_key(worktree), lambda: _measure(worktree.path), SIZE_FRESH_SECONDS),
    )


def _tip_of_base(worktree: Worktree) -> str:
    base = Base.of(worktree)
    return base.tip if base.tips else ""


def _size_key(worktree: Worktree) -> str:
    """Return the cache key of the worktree's size, which changes after each turn and each process."""
    newest = worktree.checkpoints.values_list("pk", flat=True).first()
    ended = worktree.processes.exclude(ended_at=None).count()
    return f"size-{worktree.created_at.timestamp()}-{newest}-{ended}"


def _measure(path: str) -> int | None:
    try:
        words = subprocess.run(["du", "-sk", path], capture_output=True, timeout=MEASURE_SECONDS).stdout.split()
    except (OSError, subprocess.TimeoutExpired):
        return None
    return int(words[0]) * 1024 if words else None
