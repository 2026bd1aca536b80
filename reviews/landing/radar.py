"""Finds where a task's work would conflict with its base or with another task's, before anyone merges."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

from django.db import connection

from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import merged
from agents.worktrees.models import Worktree
from reviews.diffs.work import Work
from tasks.lib.errors import Refused
from tasks.lib.text import storable
from tasks.models import Task
from tasks.models.task import is_in_flight

MOST_WORKTREES = 100
THREADS = 4


@dataclass
class Conflict:
    worktree: Worktree
    # The base branch, or the other worktree's.
    branch: str
    files: list[str]
    other: Worktree | None = None


@dataclass
class ChangedWork:
    """A worktree's work as a commit, with the paths that it changes and the branch that it is for."""

    worktree: Worktree
    branch: str
    commit: str
    paths: set[str]
    # The files that conflict with each side of the base, by that side's name.
    with_base: dict[str, list[str]]
    # The ids of the tasks whose work it is stacked on.
    below: list[int]

    def touches(self, path: str) -> bool:
        return path in self.paths or path in self.folders

    @cached_property
    def folders(self) -> set[str]:
        return {path[:place] for path in self.paths for place, letter in enumerate(path) if letter == "/"}


def conflicts(task: Task | None = None) -> list[Conflict]:
    """List the conflicts of one task's worktrees, or of all open tasks'. A pair is listed under each of its two."""
    live = Worktree.objects.active().filter(is_in_flight("task"), is_side=False).select_related("repository", "task")
    own = list(live.filter(task=task)) if task else []
    others = live.filter(repository__in=[each.repository_id for each in own]).exclude(task=task) if task else live
    with ThreadPoolExecutor(THREADS) as pool:
        every = pool.map(lambda each: _changed_work(each, not task or each in own), [*own, *others[:MOST_WORKTREES]])
        works = [each for each in every if each and each.paths]
        asked = [each for each in works if not task or each.worktree in own]
        pairs = [(one, other) for one, other in combinations(works, 2) if one in asked and _may_meet(one, other)]
        found = [Conflict(each.worktree, name, files) for each in asked for name, files in each.with_base.items()]
        between = pool.map(lambda pair: _files(pair[0].worktree.repository.path, pair[0].commit, pair[1].commit), pairs)
        for (one, other), files in zip(pairs, between, strict=True):
            # One of them may carry newer commits of the base, and a conflict with those is not this pair's.
            files = [path for path in files if one.touches(path) and other.touches(path)]
            sides = [(one, other)] if task else [(one, other), (other, one)]
            found += [Conflict(left.worktree, right.worktree.branch, files, right.worktree) for left, right in sides]
    return [each for each in found if each.files]


def _changed_work(worktree: Worktree, is_asked: bool) -> ChangedWork | None:
    try:
        work, base = Work.of(worktree), Base.of(worktree)
        paths = set(map(storable, changes_between(work.store, work.fork_point(), work.tree)))
        commit, tips = work.as_commit(), [base.tip, *[base.remote_tip] * base.is_diverged] if is_asked and paths else []
        below = stacked.task_ids if (stacked := work.stack_base()) else []
        if below and worktree.task.open_blockers:  # The base lacks what its change is made to.
            tips = []
        with_base = {base.name_of(tip): work.merged_with(tip, commit)[1] for tip in dict.fromkeys(tips)}
        if len(with_base) > 1:  # The two sides may conflict in files that are none of the work's.
            with_base[base.remote_name] = [path for path in with_base[base.remote_name] if path in paths]
        return ChangedWork(worktree, base.branch, commit, paths, with_base, below)
    except Refused:  # Its own page says what is wrong with it.
        return None
    finally:
        connection.close()  # This thread's own.


def _may_meet(one: ChangedWork, other: ChangedWork) -> bool:
    if (one.worktree.repository_id, one.branch) != (other.worktree.repository_id, other.branch):
        return False
    if one.worktree.task_id in other.below or other.worktree.task_id in one.below:
        return False
    return one.worktree.task_id != other.worktree.task_id and bool(
        one.paths & (other.paths | other.folders) or other.paths & one.folders
    )


@lru_cache(4096)
def _files(store: str, ours: str, theirs: str) -> list[str]:
    return merged(store, ours, theirs)[1]
