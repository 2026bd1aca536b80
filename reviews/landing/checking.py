"""Runs a task's checks on a commit in a scratch worktree, and refuses the commit if one fails."""

from collections.abc import Callable
from functools import partial

from django.utils.translation import gettext as _

from agents.worktrees.bases import target_branch
from agents.worktrees.commits import some_of
from agents.worktrees.models import Worktree
from reviews.diffs.work import require_worktrees
from reviews.verification import runner
from reviews.verification.faults import Judge, explain
from reviews.verification.integrity.audit import Audit
from reviews.verification.models import Step
from reviews.verification.scratch import Scratch
from reviews.verification.services import planned_checks
from tasks.lib.errors import Refused
from tasks.models import Check


def checks_in(worktree: Worktree) -> list[Check]:
    """Return the command checks of a worktree's task that run in its repository."""
    planned = planned_checks(worktree.task, require_worktrees(worktree.task))
    return [check for check, place in planned if place.repository_id == worktree.repository_id]


def require_passes(checks: list[Check], scratch: Scratch, commit: str, judge: Judge) -> None:
    if failed := _failures(checks, scratch, commit, judge):
        raise _refusal(_("It fails: %(names)s."), failed, scratch, judge)


def require_passes_combined(
    checks: list[Check], scratch: Scratch, commit: str, audit: Audit, on_failure: Callable[[], object] | None = None
) -> None:
    """Check and audit work that is combined with its base. `on_failure` is called before the fault is looked for."""
    if failed := _failures(checks, scratch, commit, audit.judge, audit):
        if on_failure:
            on_failure()
        raise _refusal(_("Combined with %(branch)s, it fails: %(names)s."), failed, scratch, audit.judge)


def _failures(
    checks: list[Check], scratch: Scratch, commit: str, judge: Judge, audit: Audit | None = None
) -> dict[Check, Step]:
    failed = {}
    for check in [each for each in checks if runner.is_needed(each, scratch.path, judge.base, commit)]:
        step = runner.run_with_retries(check, partial(scratch.check, command=check.command, commit=commit))
        if audit:
            audit.check(step, check)
        if step.has_failed:
            failed[check] = step
    return failed


def _refusal(words: str, failed: dict[Check, Step], scratch: Scratch, judge: Judge) -> Refused:
    names = some_of([_named_with_cause(step, scratch) for step in failed.values()])
    for check, step in failed.items():
        judge.check(step, check)
    return Refused(words % {"branch": target_branch(judge.worktree), "names": names} + explain(list(failed.values())))


def _named_with_cause(step: Step, scratch: Scratch) -> str:
    """Name a failed check, and add the cause if that is a time limit or a changed file."""
    if step.tree_after:
        words = _("%(check)s (it changes %(paths)s, so it did not test the commit; make that change part of the work)")
        return words % {"check": step.label, "paths": some_of(scratch.changed_by(step.tree_after))}
    return step.label if step.process.exit_code else f"{step.label} ({step.error[:-1]})"
