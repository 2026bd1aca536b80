"""Says how far a task's worktrees are behind their bases, and how fresh that is. Nothing here fetches."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from agents.worktrees.bases import Base
from agents.worktrees.fetching import last_fetch
from agents.worktrees.models import Worktree
from reviews.diffs.work import worktrees_of
from tasks.lib.errors import Refused
from tasks.lib.git import git
from tasks.models import Task


@dataclass
class Standing:
    worktree: Worktree
    # The name of the base's side that the work builds on.
    base: str
    behind: int
    fetched_at: datetime | None
    staleness: str
    divergence: str

    @property
    def notice(self) -> str:
        return f"{self.staleness} {self.divergence}".strip()


def of_task(task: Task) -> list[Standing]:
    found = []
    for worktree in [each for each in worktrees_of(task) if not each.is_untrusted]:
        with contextlib.suppress(Refused):  # The worktree's own panel says what is wrong with it.
            base = Base.of(worktree)
            behind, last = commits_behind(worktree, base), last_fetch(base)
            freshness = (last.fetched_at, last.staleness) if last else (None, "")
            found.append(Standing(worktree, base.name_of(base.tip), behind, *freshness, base.divergence))
    return found


def commits_behind(worktree: Worktree, base: Base) -> int:
    return int(git(worktree.path, "rev-list", "--count", f"HEAD..{base.tip}"))
