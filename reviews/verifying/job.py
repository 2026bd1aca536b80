"""Runs a task's check commands in its worktrees."""

import time

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.models import Process, Worktree
from agents.worktrees.commits import some_of
from agents.worktrees.snapshots import changes_between
from reviews import inner
from reviews.changes.recording import note_verified
from reviews.models import Step, Verification
from reviews.steps import Steps, attempt_at, finish
from reviews.verifying.services import plan
from reviews.work import Work, require_worktrees
from tasks.errors import find
from tasks.models import Check, Task
from tasks.services.checks import store_outcome

# A formatter or a cache changes the files on the first round, and not on the second.
ROUNDS = 2


def execute(verification_id: int, attempt: int) -> None:
    if not Verification.objects.claim(verification_id, attempt):
        return
    verification = Verification.objects.get(pk=verification_id)
    with attempt_at(verification) as steps:
        steps.require_retry_left()
        task = find(Task, verification.task_id)
        planned = plan(task, require_worktrees(task, verification.worktree_id))
        _wait_for_setup(steps, task)
        for _round in range(ROUNDS):
            runs = [_run(steps, check, worktree) for check, worktree in planned]
            if not (changed := _changed_since(runs)) or any(each.process.error for each in runs):
                break
        _conclude(verification, runs, changed)


def evidence_of(process: Process, tree: str) -> str:
    if process.error:
        return _("Failed on the tree %(tree)s. %(cause)s") % {"tree": tree[:10], "cause": process.error}
    return _("Passed on the tree %(tree)s.") % {"tree": tree[:10]}


def _wait_for_setup(steps: Steps, task: Task) -> None:
    while task.processes.active().filter(kind=Process.Kind.SETUP).exists():
        steps.say(_("Waiting for the worktree’s setup"))
        steps.require_wanted()
        time.sleep(0.5)


def _run(steps: Steps, check: Check, worktree: Worktree) -> Step:
    inner.require_all_seen(work := Work.of(worktree))
    step = steps.run(check.text, check.command, worktree, check, work.tree).step
    if (after := Work.of(worktree).tree) != step.tree:
        step.tree_after = after
        step.save()
    return step


def _changed_since(runs: list[Step]) -> list[str]:
    """Marks the runs whose files are no longer the present ones, and returns those files."""
    worktrees = {each.process.worktree for each in runs}
    present = {each.pk: Work.of(each) for each in worktrees if each}
    changed: dict[str, str] = {}
    for step in runs:
        now = present[step.process.worktree_id or 0]
        step.is_stale = bool(step.tree_after) or step.tree != now.tree
        if step.is_stale:
            changed |= changes_between(now.store, step.tree, step.tree_after or now.tree) or {"?": ""}
    return list(changed)


@transaction.atomic
def _conclude(verification: Verification, runs: list[Step], changed: list[str]) -> None:
    staleness = _("The files changed while the checks ran (%(paths)s); have git ignore those, or verify again.") % {
        "paths": some_of(changed)
    }
    for step in runs:
        step.save()
        check = Check.objects.filter(pk=step.criterion_id or 0, command=step.process.command).first()
        if check and not verification.worktree_id:
            evidence = staleness if step.is_stale and not step.process.error else evidence_of(step.process, step.tree)
            store_outcome(check, not step.process.error and not step.is_stale, evidence)
    if failed := [each.label for each in runs if each.process.error]:
        facts = {"failed": len(failed), "all": len(runs), "names": some_of(failed)}
        finish(verification, Verification.Status.FAILED, _("%(failed)s of %(all)s checks failed: %(names)s.") % facts)
    elif changed:
        finish(verification, Verification.Status.FAILED, staleness)
    else:
        words = ngettext("%(count)s check passed", "%(count)s checks passed", len(runs)) % {"count": len(runs)}
        finish(verification, Verification.Status.SUCCEEDED, message=words)
        if not verification.worktree_id:
            note_verified(verification.task)
