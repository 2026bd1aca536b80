"""Takes a check's pass back when the files that it ran on have changed."""

import contextlib
import time

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils.translation import gettext as _

from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import some_of
from agents.worktrees.models import Worktree
from reviews.diffs.work import Work, worktrees_of
from reviews.verification.defaults import untouched_checks
from reviews.verification.models import Step
from reviews.verification.runner import is_needed
from reviews.verification.submodules import unseen_work
from tasks.lib.errors import Refused
from tasks.lib.git import GitError
from tasks.lib.locks import locked_if_free
from tasks.models import Check, Task
from tasks.models.task import is_in_flight
from tasks.services.checks import store_outcome

LOCK = "watch-verified"
SHORTEST_PAUSE = 1.5
# The pause is this many times the work, so that large or many worktrees take at most a tenth of a core.
PAUSE_FACTOR = 10


def passed_checks() -> QuerySet[Check]:
    return Check.objects.exclude(command="").filter(is_in_flight("task"), met_at__isnull=False)


def watch() -> None:
    """Expire stale passes at intervals, for as long as any open task has a pass."""
    with locked_if_free(LOCK) as is_the_watcher:
        while is_the_watcher and passed_checks().exists():
            began = time.monotonic()
            expire_stale()
            time.sleep(max(SHORTEST_PAUSE, PAUSE_FACTOR * (time.monotonic() - began)))


def expire_stale(task: Task | None = None) -> None:
    passes = Step.objects.without_guesses().filter(
        criterion=OuterRef("pk"),
        process__exit_code=0,
        process__ended_at__lte=OuterRef("met_at"),
        process__worktree__is_side=False,
    )
    checks = (passed_checks().filter(task=task) if task else passed_checks()).annotate(
        step_id=Subquery(passes.reverse().values("pk")[:1])
    )
    steps = (
        Step.objects.select_related("process__worktree__repository")
        .defer("process__log")
        .in_bulk([each.step_id for each in checks])
    )
    present: dict[Worktree | None, Work | None] = {}
    unseen: dict[Worktree | None, list[str]] = {}
    for check in checks:
        if check.is_skipped:
            _expire_if_needed(check)
            continue
        step = steps.get(check.step_id)
        worktree = step.process.worktree if step else None
        if worktree not in present:
            present[worktree], unseen[worktree] = _read(worktree)
        if not step or not (now := present[worktree]):
            _expire(check, step, _("Stale: the worktree that it passed in is gone."))
        elif now.tree != step.tree or unseen[worktree]:
            paths = some_of([*_changed_since(step.tree, now), *unseen[worktree]] or ["a submodule"])
            _expire(check, step, _("Stale: files have changed since it passed (%(paths)s).") % {"paths": paths})


def _changed_since(tree: str, now: Work) -> list[str]:
    try:
        return list(changes_between(now.store, tree, now.tree))
    except GitError:  # The housekeeping has deleted the files that it passed on.
        return ["?"]


def _expire_if_needed(check: Check) -> None:
    """Expire a skipped check once the work touches its paths."""
    if untouched_checks(check.task).filter(pk=check.pk).exists():
        return
    worktrees = (each for each in worktrees_of(check.task) if check.repository_id in (None, each.repository_id))
    work, _unseen = _read(next(worktrees, None))
    with contextlib.suppress(Refused):
        if work and not is_needed(check, work.store, work.fork_point(), work.tree):
            return
    _expire(check, None, _("Stale: it was not needed, and the work has changed since."))


def _read(worktree: Worktree | None) -> tuple[Work | None, list[str]]:
    try:
        work = Work.of(worktree) if worktree else None
        return work, unseen_work(work.worktree.path, work.tree) if work else []
    except Refused:
        return None, []


@transaction.atomic
def _expire(check: Check, step: Step | None, why: str) -> None:
    if current := passed_checks().filter(pk=check.pk, met_at=check.met_at).first():  # Else it has run again meanwhile.
        store_outcome(current, False, why)
        Step.objects.filter(pk=step.pk if step else 0).update(is_stale=True)
