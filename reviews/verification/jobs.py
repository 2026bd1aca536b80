"""Runs a task's check commands, and gives the answer that a clean clone of its work would give."""

import contextlib
import time
from functools import cached_property

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.hosts.placement import Placement
from agents.job_queue.places import HOME
from agents.job_queue.services import claim_job
from agents.processes.models import Process
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import end_now
from agents.worktrees import setup_state
from agents.worktrees.checkout import is_sparse
from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import some_of, throwaway_commit, tree_of
from agents.worktrees.models import Worktree
from agents.worktrees.recipes import renew_setup
from reviews.diffs.work import Work, require_worktrees
from reviews.signals import task_verified
from reviews.verification import faults, runner, submodules
from reviews.verification.integrity import services as integrity
from reviews.verification.integrity.audit import Audit
from reviews.verification.integrity.changes import CheckChange
from reviews.verification.integrity.counts import counting
from reviews.verification.models import Step, Verification
from reviews.verification.scratch import Scratch, without_scratches
from reviews.verification.services import plan
from reviews.verification.steps import Steps, attempt_at, finish
from tasks.lib.errors import find
from tasks.lib.git import ask_git, git
from tasks.models import Check, Task
from tasks.services.checks import store_outcome

# A formatter or a cache changes the files on the first round, and not on the second.
ROUNDS = 2


def execute(verification_id: int, attempt: int) -> None:
    if not (verification := claim_job(Verification, verification_id, attempt)):
        return
    with attempt_at(verification) as steps:
        steps.require_retry_left()
        task = find(Task, verification.task_id)
        planned = plan(task, require_worktrees(task, verification.worktree_id))
        for worktree in {place for _check, place in planned}:
            end_now(LiveAgent.objects.in_folder(worktree.path).with_commands())
        with without_scratches(steps), contextlib.ExitStack() as teardowns:
            checkers = [
                Checker(steps, worktree, [check for check, place in planned if place == worktree], teardowns)
                for worktree in dict.fromkeys(place for _check, place in planned)
            ]
            for _round in range(ROUNDS):
                runs = [step for each in checkers for step in each.run()]
                changed = _changed_since(runs)
                if any(each.process.error for each in runs) or not (
                    changed or any(each.must_repeat() for each in checkers)
                ):
                    break
            changes = [change for each in checkers for change in each.audit()] if not changed else []
            for each in checkers:
                each.find_faults()
        verification.notice = integrity.Review(task, changes).notice
        _conclude(verification, checkers, changed)


class Checker:
    """Runs the checks of one worktree: in it while it is as a clean copy would be, and else in such a copy."""

    def __init__(self, steps: Steps, worktree: Worktree, checks: list[Check], teardowns: contextlib.ExitStack) -> None:
        self.steps, self.worktree, self.checks, self.teardowns = steps, worktree, checks, teardowns
        self.runs: dict[Check, Step] = {}
        self.scratch: Scratch | None = None
        # The ignored files that a clean copy lacks.
        self.strays: list[str] = []
        self._has_begun = False

    def run(self) -> list[Step]:
        submodules.require_all_seen(work := Work.of(self.worktree))
        needed = [
            each
            for each in self.checks
            if not each.paths or runner.is_needed(each, work.store, work.fork_point(), work.tree)
        ]
        if needed and not self.scratch and self._needs_a_copy():
            self._copy()
        run = self._run_in_copy if self.scratch else self._run_in_worktree
        self.runs = {check: runner.run_with_retries(check, run) for check in needed}
        return list(self.runs.values())

    def must_repeat(self) -> bool:
        """Return whether a check on another host has found stray files there, so that a clean copy is needed."""
        self.worktree.refresh_from_db(fields=["has_strays_elsewhere"])
        return self.worktree.has_strays_elsewhere and not self.scratch

    def audit(self) -> list[CheckChange]:
        """Audit the passes as a landing would. Return the changes to tests and checks that a person must accept."""
        tree = next((step.tree for step in self.runs.values()), "") or Work.of(self.worktree).tree
        inspection = integrity.inspect(self.worktree, self.judge.base, tree)
        audit = Audit(self.judge, inspection, tree, self._copy)
        for check, step in self.runs.items():
            audit.check(step, check)
        return inspection.changes

    def find_faults(self) -> None:
        for check, step in self.runs.items():
            if step.error:
                self.judge.check(step, check)

    @cached_property
    def judge(self) -> faults.Judge:
        base = Work.of(self.worktree).fork_point()
        return self.teardowns.enter_context(faults.Judge.of(self.steps, self.worktree, base))

    def _needs_a_copy(self) -> bool:
        worktree = self.worktree
        if self._has_begun:  # What the first round's checks have left is their own.
            return worktree.has_strays_elsewhere
        self._has_begun = True
        self._wait_for_setup()
        self.strays = setup_state.strays_of(worktree)
        is_copy_certain = self.strays or worktree.needs_clean_copy  # Its setup is then enough.
        if (worktree.needs_setup or not is_copy_certain) and renew_setup(worktree):
            self._wait_for_setup()
        is_unready = worktree.needs_setup or setup_state.is_outdated(worktree)
        if self.strays or is_sparse(worktree.path) or is_unready or worktree.has_strays_elsewhere:
            return True
        # Another host runs the setup again by itself.
        return worktree.needs_clean_copy and Placement().for_process(self._draft()) == HOME

    def _draft(self, command: str = "") -> Process:
        """Make an unsaved process for a check in the worktree, to ask where it would run."""
        place = {"worktree": self.worktree, "cwd": self.worktree.path, "task_id": self.worktree.task_id}
        return Process(kind=Process.Kind.CHECK, command=command, **place)

    def _wait_for_setup(self) -> None:
        while self.worktree.processes.active().filter(kind=Process.Kind.SETUP).exists():
            self.steps.say(_("Waiting for the worktree’s setup"))
            self.steps.require_wanted()
            time.sleep(0.1)
        self.worktree.refresh_from_db()

    def _copy(self) -> Scratch:
        self.scratch = self.scratch or self.judge.copy_of(_commit_of(Work.of(self.worktree)))
        return self.scratch

    def _run_in_worktree(self, step: Step) -> Step:
        assert step.criterion
        work, command = Work.of(self.worktree), step.criterion.command
        step.tree = work.tree
        with counting(step, self._draft(command), work.store) as asking:
            self.steps.run_step(step, Process.Kind.CHECK, command, self.worktree, **asking._asdict())
        if (after := Work.of(self.worktree).tree) != step.tree:
            step.tree_after = after
            step.save()
        return step

    def _run_in_copy(self, step: Step) -> Step:
        """Run a check in the copy. A formatter's changes go to the worktree, unless that was edited meanwhile."""
        assert step.criterion
        assert self.scratch
        work = Work.of(self.worktree)
        self.scratch.check(step, step.criterion.command, _commit_of(work))
        if step.tree_after and Work.of(self.worktree) == work:
            patch = git(work.store, "diff-tree", "--patch", "--binary", work.tree, step.tree_after)
            ask_git(self.worktree.path, "apply", "--whitespace=nowarn", stdin=f"{patch}\n")
        return step


def _commit_of(work: Work) -> str:
    return (
        work.head if tree_of(work.store, work.head) == work.tree else throwaway_commit(work.store, work.tree, work.head)
    )


def _changed_since(runs: list[Step]) -> list[str]:
    """Mark the runs whose files are no longer the present ones, and return those files."""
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
def _conclude(verification: Verification, checkers: list[Checker], changed: list[str]) -> None:
    staleness = _("The files changed while the checks ran (%(paths)s); have git ignore those, or verify again.") % {
        "paths": some_of(changed)
    }
    runs = [step for each in checkers for step in each.runs.values()]
    skipped = [check for each in checkers for check in each.checks if check not in each.runs]
    for step in runs:
        step.save()
        check = Check.objects.filter(pk=step.criterion_id or 0, command=step.process.command).first()
        if not check or verification.worktree_id:
            continue
        if step.error or step.is_stale:
            store_outcome(check, False, runner.evidence_of(step) if step.error else staleness)
        else:
            runner.store_pass(check, step, verification.notice)
    for check in [] if verification.worktree_id else skipped:
        runner.store_skip(check)
    verification.this_attempt().update(notice=verification.notice)
    if any(each.error for each in runs):
        finish(verification, Verification.Status.FAILED, _failure_in_words(checkers, runs))
    elif changed:
        finish(verification, Verification.Status.FAILED, staleness)
    else:
        words = _success_in_words(runs, len(skipped))
        words = f"{words.removesuffix('.')}. {verification.notice}" if verification.notice else words
        finish(verification, Verification.Status.SUCCEEDED, message=words)
        if runs and not verification.worktree_id:
            task_verified.send(Verification, task=verification.task)


def _failure_in_words(checkers: list[Checker], runs: list[Step]) -> str:
    failed = [each for each in runs if each.error]
    names = [f"{each.label} ({each.objection[:-1]})" if each.objection else each.label for each in failed]
    facts = {"failed": len(failed), "all": len(runs), "names": some_of(names)}
    words = _("%(failed)s of %(all)s checks failed: %(names)s.") % facts + faults.explain(failed)
    if strays := [name for each in checkers for name in each.strays if not all(step.fault for step in failed)]:
        words += " " + _(
            "They ran in a clean copy, without what only the worktree has in ignored files (%(paths)s)."
        ) % {"paths": some_of(strays)}
    return words


def _success_in_words(runs: list[Step], skipped: int) -> str:
    words = ngettext("%(count)s check passed", "%(count)s checks passed", len(runs)) % {"count": len(runs)}
    if skipped:
        words += ngettext(", and %(count)s was not needed", ", and %(count)s were not needed", skipped) % {
            "count": skipped
        }
    return f"{words}.{flaky}" if (flaky := runner.flaky_in_words(runs)) else words
