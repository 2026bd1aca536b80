"""Compares a task's worktrees with the work below them, and moves them onto that."""

import contextlib
from functools import cached_property

from django.db import transaction
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.runs.trusted_repositories import own_worktrees
from agents.workflows.models import Enrollment
from agents.workflows.wake_ups import wake
from agents.worktrees import fetching
from agents.worktrees.bases import Base, target_branch
from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import is_ancestor, some_of, throwaway_commit, tree_of
from agents.worktrees.models import StackBase
from reviews.diffs.work import Work, worktrees_of
from reviews.landing import restacking
from reviews.landing.obstacles import Conflicted
from reviews.landing.sync import merging_in_words
from reviews.stacks import graph
from reviews.stacks.landed import landed_commits
from reviews.verification import services as verifying
from reviews.verification.staleness import expire_stale
from tasks.lib.errors import Refused
from tasks.lib.locks import locked
from tasks.models import Status, Task


class NeedsAgent(Exception):
    """The task's own change conflicts with what is below it now. The text asks its agent to resolve that."""


class Stack:
    """One task and the tasks below it, at one moment."""

    def __init__(self, task: Task) -> None:
        self.task, self.graph = task, graph.Below([task.pk])
        self.below = self.graph.of(task.pk)

    @cached_property
    def works(self) -> list[Work]:
        return [Work.of(each) for each in worktrees_of(self.task)]

    @cached_property
    def bases(self) -> list[StackBase]:
        """What its worktrees are stacked on now."""
        return [base for work in self.works if (base := work.stack_base())]

    @property
    def is_busy(self) -> bool:
        task = self.task
        jobs = (Run.objects.filter(task=task).active(), task.verifications.running(), task.landings.active())
        in_folders = task.processes.holding_up().filter(worktree__isnull=False)
        return any(each.exists() for each in (*jobs, in_folders))

    def rejection(self) -> str:
        """Say why work that it is stacked on will not land as things are, or return nothing."""
        held = {pk for base in self.bases for pk in base.task_ids}
        for link in self.task.links_back.filter(before__in=held).select_related("before").order_by("before"):
            if cause := _fate_of(link.before):
                ending = _("This task’s own work is kept. Resuming goes on without the other’s.")
                return f"{cause % {'id': link.before_id, 'title': link.before.title}} {ending}"
        held &= set(self.below)
        parked = Enrollment.objects.filter(task__in=held, status=Enrollment.Status.PARKED).select_related("task")
        if other := graph.turned_down(held).order_by("pk").first():
            cause = _(
                "Task %(id)s (%(title)s), which it is stacked on, was rejected or stopped. "
                "This task’s own work is kept, and it goes on when that one does."
            )
        elif other := next((each.task for each in parked.order_by("task") if each.reason in each.stack_troubles), None):
            cause = _("Task %(id)s (%(title)s), which it is stacked on, is parked. It goes on when that one does.")
        return cause % {"id": other.pk, "title": other.title} if other else ""

    @cached_property
    def is_steady(self) -> bool:
        """Whether all the work below is verified, waits to land, and is itself on the newest work below it."""
        if graph.waiting_to_land(self.below) != set(self.below):
            return False
        repositories = {work.worktree.repository_id for works in self._works_below.values() for work in works}
        return repositories <= set(self.task.repository_ids) and all(
            _trees_held_by(work) == self._trees_for(work, self.graph.of(pk))
            for pk, works in self._works_below.items()
            for work in works
        )

    def prepare(self) -> None:
        """Make the worktrees of a task that has yet to start."""
        own_worktrees(self.task)
        vars(self).pop("works", None)

    def outdated(self) -> list[Work]:
        """Return the work that is to move: what is below it has changed, or has all landed."""
        return [
            work
            for work in self.works
            if (wanted := self._trees_for(work, self.below)) != _trees_held_by(work)
            or (not wanted and work.stack_base())
        ]

    def move(self, work: Work) -> None:
        """Move one worktree onto what is below it now. Raise `NeedsAgent` if its own change conflicts with that."""
        onto = self._next_base(work)
        with locked(f"landing-task-{self.task.pk}"):
            if self.task.landings.active().exists():
                return
            try:
                restacking.move(work.worktree, onto)
            except Conflicted as conflict:
                steps = merging_in_words(work.worktree, f"`git merge {onto.commit}`", conflict.files)
                opening = "The work of other tasks that this one builds on has changed. Do not rebase."
                raise NeedsAgent("\n\n".join([opening, *steps])) from None
        expire_stale(self.task)
        with transaction.atomic():
            wake(Enrollment.objects.filter(task__in=graph.above([self.task.pk])))

    def verify(self) -> bool:
        """Queue the checks that have not passed on the files as they are. Return whether there were any."""
        expire_stale(self.task)
        if is_due := self.task.checks.exclude(command="").filter(met_at=None).exists():
            verifying.verify(self.task)
        return is_due

    @cached_property
    def _works_below(self) -> dict[int, list[Work]]:
        tasks = Task.objects.in_bulk(self.below)
        return {pk: [Work.of(each) for each in worktrees_of(tasks[pk])] for pk in self.below}

    def _beside(self, work: Work, task_ids: list[int]) -> list[Work]:
        """Return these tasks' work in the repository of `work`."""
        works = (each for pk in task_ids for each in self._works_below[pk])
        return [each for each in works if each.worktree.repository_id == work.worktree.repository_id]

    def _trees_for(self, work: Work, task_ids: list[int]) -> dict[str, str]:
        return {str(each.worktree.task_id): each.tree for each in self._beside(work, task_ids)}

    def _next_base(self, work: Work) -> StackBase:
        """Combine the work below, the lowest first. Refuse if that is for another branch, or conflicts."""
        store, branch, below = work.store, target_branch(work.worktree), self._beside(work, self.below)
        if stray := next((each for each in below if target_branch(each.worktree) != branch), None):
            cause = _("Task %(id)s, which comes before it, is not for %(branch)s, so it cannot be stacked on that.")
            raise Refused(cause % {"id": stray.worktree.task_id, "branch": branch})
        tree = tree_of(store, start := self._start_for(work, below))
        for place, each in enumerate(below):
            tree, conflicts = each.merged_with(throwaway_commit(store, tree, start))
            if conflicts:
                raise Refused(self._conflict_in_words(each, below[:place], conflicts, branch))
        return restacking.next_base(work, start, tree, self._trees_for(work, self.below))

    def _start_for(self, work: Work, below: list[Work]) -> str:
        """Return the base's commit to build on: where the work below was verified, unless a newer one is needed."""
        store, worktree = work.store, work.worktree
        landed = self._landed_commits(work)
        is_new = not work.stack_base() and restacking.is_untouched(work)
        points = [each.branch_point() for each in (*below, *[work] * (not is_new))]
        for point in points if below else []:
            if all(is_ancestor(store, each, point) for each in {*points, *landed} - {point}):
                return point
        base = Base.of(worktree)
        if not all(is_ancestor(store, each, base.tip) for each in landed):
            base = fetching.refresh(base, fetching.PATIENT)
        # Work that landed here and is not pushed yet is on the local side only.
        for tip in (base.tip, *base.tips):
            if all(is_ancestor(store, each, tip) for each in landed):
                return tip
        cause = _("%(branch)s lacks the work of a task that has landed before it.") % {"branch": base.name_of(base.tip)}
        raise Refused(f"{cause} {fetching.staleness(base)} {base.divergence}".strip())

    def _landed_commits(self, work: Work) -> list[str]:
        """List the commits of the landed tasks that the work was stacked on, or that come just before it."""
        ids = {*map(int, _trees_held_by(work)), *self.task.links_back.values_list("before", flat=True)}
        found = []
        for task in Task.objects.filter(pk__in=ids, resolution=Status.DONE):
            with contextlib.suppress(Refused):  # `rejection` names one that was closed without landing.
                found += [sha for pk, sha in landed_commits(task) if pk == work.worktree.repository_id]
        return found

    def _conflict_in_words(self, work: Work, earlier: list[Work], paths: list[str], branch: str) -> str:
        pk = work.worktree.task_id
        others = [
            f"#{each.worktree.task_id}"
            for each in earlier
            if each.worktree.task_id not in self.graph.of(pk)
            and changes_between(each.store, each.fork_point(), each.tree).keys() & paths
        ]
        cause = _(
            "Task %(id)s, which comes before it, conflicts with %(others)s in %(paths)s. "
            "It goes on once that is resolved."
        )
        return cause % {"id": pk, "others": ", ".join(others) or branch, "paths": some_of(paths)}


def _trees_held_by(work: Work) -> dict[str, str]:
    return base.trees if (base := work.stack_base()) else {}


def _fate_of(task: Task) -> str:
    """Return a sentence, yet to be filled in, on a task that has ended without landing. Else return nothing."""
    if task.deleted_at:
        return _("Task %(id)s (%(title)s), which it is stacked on, was deleted.")
    if task.resolution == Status.CANCELLED:
        return _("Task %(id)s (%(title)s), which it is stacked on, was cancelled.")
    try:
        if task.resolution:
            landed_commits(task)
    except Refused:
        return _("Task %(id)s (%(title)s), which it is stacked on, was closed without landing.")
    return ""
