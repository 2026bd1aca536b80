"""Predicts the files that each piece of work in a repository's line would land with. A wrong guess costs only time."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from agents.worktrees.bases import Base, target_branch
from agents.worktrees.commits import throwaway_commit, tree_of
from reviews.diffs.work import Work, worktrees_of
from reviews.landing.checking import checks_in
from reviews.landing.models import Landing, LandingPart
from reviews.landing.scratch import approved_work
from reviews.landing.train import results
from reviews.landing.train.models import Trial
from reviews.landing.waiting import Waiting
from tasks.lib.errors import Refused
from tasks.models import Repository, Task


@dataclass(frozen=True)
class Candidate:
    """Work that has a landing queued, or else is `waiting` for one."""

    work: Work
    branch: str
    landing: Landing | None = None
    waiting: Waiting | None = None

    @property
    def task(self) -> Task:
        return self.work.worktree.task


@dataclass
class Branch:
    """A base branch, and what it is expected to hold once the tasks `ahead` have landed."""

    tip: str
    tree: str
    ahead: list[int] = field(default_factory=list)
    # Whether all of those have passed.
    is_certain: bool = True


@dataclass
class Place:
    """A candidate's place in the line. `trial` is unsaved if none has run, and None if there is nothing to check."""

    candidate: Candidate
    trial: Trial | None
    # Whether a failure here cannot be due to a failure ahead.
    is_certain: bool
    # The files in which it conflicts with the base itself.
    conflicts: list[str] = field(default_factory=list)


class Line:
    """Walks one repository's line. It remembers what git has said, so that walking it again is cheap."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._candidates: dict[int | tuple[int, datetime], Candidate | None] = {}
        self._merges: dict[tuple[str, Work], tuple[str, list[str]]] = {}

    def places(self, parts: list[LandingPart], waiting: Iterable[Waiting]) -> Iterator[Place]:
        branches: dict[str, Branch] = {}
        for candidate in self._in_order(parts, waiting):
            with contextlib.suppress(Refused):  # Its landing will name what is wrong.
                if not (branch := branches.get(candidate.branch)):
                    branch = branches[candidate.branch] = self._branch_of(candidate)
                if place := self._place(candidate, branch):
                    yield place

    def _in_order(self, parts: list[LandingPart], waiting: Iterable[Waiting]) -> Iterator[Candidate]:
        for part in parts:
            if part.landing.reverts_id:  # Those behind it wait for it.
                return
            with contextlib.suppress(Refused):
                if not (candidate := self._candidates.get(part.pk)):
                    candidate = self._candidates[part.pk] = Candidate(approved_work(part), part.branch, part.landing)
                yield candidate
        for each in waiting:
            if (each.task.pk, each.since) not in self._candidates:
                self._candidates[each.task.pk, each.since] = self._read(each)
            if candidate := self._candidates[each.task.pk, each.since]:
                yield candidate

    def _read(self, waiting: Waiting) -> Candidate | None:
        for worktree in worktrees_of(waiting.task):
            if worktree.repository == self.repository and not worktree.is_untrusted:
                with contextlib.suppress(Refused):
                    return Candidate(Work.of(worktree), target_branch(worktree), waiting=waiting)
        return None

    def _branch_of(self, first: Candidate) -> Branch:
        base = Base.named(self.repository, first.branch)
        tip = base.tip if not first.landing else base.remote_tip if first.landing.pushes else base.newest
        return Branch(tip, tree_of(self.repository.path, tip))

    def _place(self, candidate: Candidate, branch: Branch) -> Place | None:
        """Put the work on the branch, unless it is expected not to land."""
        work, task = candidate.work, candidate.task
        blockers = _blockers_of(task, self.repository)
        if not blockers <= set(branch.ahead):
            return None
        tree, conflicts = self._merged(work, branch.tip, branch.tree)
        if conflicts:
            own = self._merged(work, branch.tip, tree_of(work.store, branch.tip))[1]
            return Place(candidate, None, True, [] if blockers else own)
        trial = None
        if tree != branch.tree and (checks := checks_in(work.worktree)):
            key = results.key_of(work.worktree, branch.tree, tree, checks)
            facts = {"tip": branch.tip, "ahead": list(branch.ahead), "base": branch.tree, "tree": tree, "key": key}
            trial = Trial.objects.counting(key, candidate.landing).first()
            trial = trial or Trial(task=task, worktree=work.worktree, work=work.tree, **facts)
        place = Place(candidate, trial, branch.is_certain)
        if not (trial and trial.is_out):
            branch.tree, branch.ahead = tree, [*branch.ahead, task.pk]
            branch.is_certain &= not trial or trial.status == Trial.Status.SUCCEEDED
        return place

    def _merged(self, work: Work, tip: str, tree: str) -> tuple[str, list[str]]:
        if (tree, work) not in self._merges:
            self._merges[tree, work] = work.merged_with(throwaway_commit(work.store, tree, tip))
        return self._merges[tree, work]


def _blockers_of(task: Task, repository: Repository) -> set[int]:
    """List the open tasks before this one that have yet to land in the repository."""
    links = task.links_back.blocking().filter(before__worktrees__repository=repository)
    landed = LandingPart.objects.filter(is_landed=True, landing__ended_at=None).values("landing__task")
    return set(links.exclude(before__in=landed).values_list("before", flat=True))
