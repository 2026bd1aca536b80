"""Takes a landing from queued to ended. Until the branch moves, nothing outside the scratch worktree has changed."""

import contextlib
from collections.abc import Iterator

from django.db import connection, transaction
from django.utils.translation import gettext as _

from agents.job_queue.lease import Interrupted
from agents.job_queue.services import claim_job
from agents.processes.models import Process
from agents.workflows import moves
from agents.worktrees import fetching
from agents.worktrees.commits import is_ancestor, some_of, tree_of
from reviews.diffs.work import Work, worktrees_of
from reviews.landing import base_branch, obstacles, pull_request, remote_branch, unlanded, worktree_sync
from reviews.landing.checking import require_passes, require_passes_combined
from reviews.landing.hooks import HookedGit
from reviews.landing.models import Landing, LandingPart, UnlandedWork
from reviews.landing.scratch import LandingScratch, approved_work, combined_tree
from reviews.landing.train import driver, results
from reviews.signals import landing_reverted, work_landed
from reviews.verification import kept_setups, runner
from reviews.verification.faults import Judge
from reviews.verification.integrity import services as integrity
from reviews.verification.integrity.audit import Audit
from reviews.verification.integrity.changes import Inspection
from reviews.verification.scratch import without_scratches
from reviews.verification.services import plan
from reviews.verification.steps import CutOff, Steps, attempt_at, finish
from tasks.lib import disk
from tasks.lib.background import enqueue_long
from tasks.lib.errors import Refused, find
from tasks.models import Check, Status, Task
from tasks.services.tasks import require_approvable, update_task
from tasks.services.timeline import record

# How often the work is combined and checked, when others keep pushing first.
MOST_PUSHES = 10


def execute(landing_id: int, attempt: int) -> None:
    if not (landing := claim_job(Landing, landing_id, attempt)):
        return
    # A transcript need not survive a power cut. The note that a branch is about to move must.
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous=FULL")
    with attempt_at(landing) as steps:
        if landing.kind == Landing.Kind.PULL_REQUEST:
            pull_request.open_all(landing, steps)
        else:
            enqueue_long(driver.drive)
            Lander(landing, steps).perform()


class Lander:
    def __init__(self, landing: Landing, steps: Steps) -> None:
        self.landing, self.steps = landing, steps
        self.parts = list(landing.parts.select_related("worktree__repository", "checkpoint"))
        # Sentences on the bases, by repository: one could not be fetched, has diverged, or could not follow a push.
        self.remarks: dict[int, str] = {}

    def perform(self) -> None:
        has_moved = remote_branch.has_pushed if self.landing.pushes else base_branch.has_advanced
        for part in self.parts:  # An earlier attempt may have been cut off anywhere.
            if not part.is_landed and has_moved(part):
                self._store(part, is_landed=True, is_worktree_behind=True)
        try:
            for _try in range(MOST_PUSHES - 1):
                with contextlib.suppress(remote_branch.RemoteMoved):
                    self._land_the_rest()
                    break
            else:
                self._land_the_rest()
        except Refused as cause:
            if landed := [part.worktree.repository.name for part in self.parts if part.is_landed]:
                raise Refused(
                    _("%(cause)s It has landed in %(names)s, though.") % {"cause": cause, "names": some_of(landed)}
                ) from None
            raise
        for part in [each for each in self.parts if each.is_landed and self.landing.pushes]:
            self._follow_push(part)
        self._conclude()

    def _land_the_rest(self) -> None:
        with disk.naming(*(part.store for part in self.parts)), without_scratches(self.steps):
            if waiting := [part for part in self.parts if not part.is_landed]:
                self._land(waiting)

    def _land(self, parts: list[LandingPart]) -> None:
        """Combine, check and move the branches. Every repository is checked before any branch moves."""
        self.steps.require_wanted()
        self.steps.require_retry_left()
        trees = {part: self._combine(part) for part in parts}
        trees = {part: tree for part, tree in trees.items() if tree != tree_of(part.store, part.base)}
        if not trees and parts == self.parts:
            raise Refused(_("There is nothing to do: %(branch)s is like that already.") % {"branch": parts[0].branch})
        checks = self._checks()
        inspections = self._accepted_inspections(trees)
        commits = {part: self._try(part, tree, checks, inspections.get(part)) for part, tree in trees.items()}
        self._check_the_rest(checks, list(trees))
        if self._checks() != checks:
            raise Refused(_("The task’s checks were changed meanwhile; try again."))
        for part, result in [] if self.landing.pushes else list(commits.items())[1:]:
            base_branch.require_unmoved(part, result)  # The first is looked at as it moves.
        self.steps.require_wanted()
        for part, result in commits.items():
            self._store(part, result=result)
            if self.landing.pushes:
                remote_branch.push(part, self.steps)
            else:
                base_branch.advance(part)
            self._store(part, is_landed=True, is_worktree_behind=True)
        for part in [] if self.landing.pushes else commits:
            self._after_merge(part)

    def _after_merge(self, part: LandingPart) -> None:
        with contextlib.suppress(Interrupted, CutOff, disk.DiskFull):  # No fate of the hook undoes the landing.
            HookedGit(part, self.steps).after_merge()

    def _follow_push(self, part: LandingPart) -> None:
        """Move the local branch up to what was pushed. The work has landed, so a failure is only a remark."""
        self.remarks.pop(repository_id := part.worktree.repository_id, None)
        if base_branch.has_advanced(part) or not (base := part.present_base()).local_tip:
            return
        try:
            if not is_ancestor(part.store, base.local_tip, part.result):
                raise Refused(base.divergence)
            self._store(part, local_base=base.local_tip)
            base_branch.advance(part)
        except Refused as cause:
            facts = {"branch": part.branch, "cause": cause}
            self.remarks[repository_id] = _("Your own %(branch)s was left where it was. %(cause)s") % facts
        else:
            self._after_merge(part)

    def _combine(self, part: LandingPart) -> str:
        self.steps.say(_("Fetching %(branch)s") % {"branch": part.branch})
        if pushes := self.landing.pushes:
            tip = remote_branch.tip_to_build_on(base := fetching.fetch(part.present_base()))
        else:
            tip = (base := fetching.refresh(part.present_base(), fetching.PATIENT)).newest
        self._store(part, base=tip, local_base=base.local_tip, result="", conflicts=[])
        remarks = (fetching.staleness(base), base.divergence if base.is_diverged else "")
        self.remarks[part.worktree.repository_id] = " ".join(filter(None, remarks))
        if not self.landing.reverts:
            obstacles.require_nothing_unshown(approved_work(part), base, tip)
        with self._noting_conflicts(part):
            tree = combined_tree(part)
        if not pushes and not self.landing.reverts:
            obstacles.require_no_conflict_with_remote(approved_work(part), base)
        if not pushes:
            base_branch.require_unmoved(part, tree)  # Early too, so that nobody waits for checks that cannot count.
        return tree

    def _checks(self) -> dict[tuple[int, str], tuple[Check, int]]:
        """Refuse work that has changed since its approval. Return each command check with its repository's id."""
        if self.landing.reverts:
            return {}
        task = find(Task, self.landing.task_id)
        require_approvable(task, task.checks.filter(command=""))
        for part in self.parts:
            obstacles.require_finished_work(now := Work.of(part.worktree))
            if now.tree != approved_work(part).tree:
                raise Refused(_("The work has changed since you approved it; look at the diff, then land again."))
        planned = plan(task, worktrees_of(task))
        return {(check.pk, check.command): (check, worktree.repository_id) for check, worktree in planned}

    def _accepted_inspections(self, trees: dict[LandingPart, str]) -> dict[LandingPart, Inspection]:
        """Refuse changes to the tests or checks that no person has accepted, as they are on the newest base."""
        if self.landing.reverts:
            return {}
        inspections = {part: integrity.inspect(part.worktree, part.base, tree) for part, tree in trees.items()}
        changes = [change for each in inspections.values() for change in each.changes]
        changes += [each for part in trees for each in integrity.objections_to(part.worktree, approved_work(part).tree)]
        (review := integrity.Review(self.landing.task, changes)).require_accepted()
        self.landing.notice = review.notice
        self.landing.this_attempt().update(notice=review.notice)
        return inspections

    def _try(
        self,
        part: LandingPart,
        tree: str,
        checks: dict[tuple[int, str], tuple[Check, int]],
        inspection: Inspection | None,
    ) -> str:
        """Commit the combined tree in a scratch worktree, and check it unless a trial has. Return the commit."""
        own = [check for check, repository_id in checks.values() if repository_id == part.worktree.repository_id]
        trial = results.result_for(part, tree, own, self.steps)
        with Judge.of(self.steps, part.worktree, part.base) as judge:
            scratch = LandingScratch(part, self.steps, judge)
            with scratch.torn_down():
                if trial and scratch.git.kind != Process.Kind.HOOK:
                    scratch.open(part.base, tree)
                else:  # Hooks too need what the setup installs.
                    kept_setups.open_and_set_up(scratch, judge, tree, part.base)
                with self._noting_conflicts(part):
                    result = scratch.commit(tree)
                if trial and tree_of(part.store, result) == tree:
                    results.adopt(trial, self.steps)
                elif inspection:
                    if not scratch.is_set_up:
                        judge.require_setup(scratch)
                    work, hooked = approved_work(part).tree, tree_of(part.store, result)
                    require_passes_combined(
                        own, scratch, result, Audit(judge, inspection, work, lambda: scratch, hooked)
                    )
        return result

    def _check_the_rest(self, checks: dict[tuple[int, str], tuple[Check, int]], parts: list[LandingPart]) -> None:
        """Run the checks of each repository that has nothing to land, on its work as that is."""
        for worktree in worktrees_of(self.landing.task):
            own = [check for check, repository_id in checks.values() if repository_id == worktree.repository_id]
            if own and worktree.repository_id not in {part.worktree.repository_id for part in parts}:
                work = Work.of(worktree)
                with Judge.of(self.steps, worktree, work.fork_point()) as judge:
                    scratch = judge.copy_of(commit := work.as_commit())
                    require_passes(own, scratch, commit, judge)

    def _conclude(self) -> None:
        landed = [part for part in self.parts if part.is_landed]
        where = ", ".join(
            _("%(branch)s as %(commit)s") % {"branch": part.branch, "commit": part.result[:8]} for part in landed
        )
        where += _(", and pushed it") if self.landing.pushes else ""
        on_tests = self.landing.notice
        self.landing.notice = " ".join(filter(None, [on_tests, *self.remarks.values()]))
        if undone := self.landing.reverts:
            for part in landed:
                self._bring_along(part)
            with transaction.atomic():
                self.landing.this_attempt().update(notice=self.landing.notice)
                finish(self.landing, Landing.Status.SUCCEEDED, message=_("Reverted it on %(where)s") % {"where": where})
                landing_reverted.send(Landing, landing=undone)
                moves.note_reverted(undone.task_id)
                if task := Task.objects.filter(pk=undone.task_id, resolution=Status.DONE).first():
                    update_task(task, resolution="", submitted_at=None)
            return
        answers = work_landed.send(Landing, landing=self.landing, parts=landed)
        for part in landed:
            self._bring_along(part)
        with transaction.atomic():
            self.landing.this_attempt().update(notice=self.landing.notice)
            message = _("Landed it on %(where)s") % {"where": where}
            more = f"{runner.flaky_in_words(self.landing.latest_steps)} {self.landing.notice}".rstrip()
            finish(self.landing, Landing.Status.SUCCEEDED, message=f"{message}.{more}" if more else message)
            moves.note_landed(self.landing.task_id, self.landing.where_landed)
            if task := Task.objects.filter(pk=self.landing.task_id).first():
                self._meet_checks(task, on_tests)
                update_task(task, status=Status.DONE, force=True)  # It has landed, even if a check came meanwhile.
            for _receiver, take_note in answers:
                if callable(take_note):
                    take_note()
            UnlandedWork.objects.filter(worktree__in=[part.worktree_id for part in landed]).delete()

    def _meet_checks(self, task: Task, notice: str) -> None:
        passes = self.landing.steps.filter(criterion__isnull=False, process__exit_code=0).select_related("process")
        steps = {each.criterion_id: each for each in passes}
        for check in task.checks.exclude(command=""):
            if (step := steps.get(check.pk)) and step.process.command == check.command:
                runner.store_pass(check, step, notice)
            elif not step and check.paths:
                runner.store_skip(check)

    def _bring_along(self, part: LandingPart) -> None:
        """Update the task's worktree, or its successor. A failure is only a warning, as the branch has moved."""
        worktrees = self.landing.task.worktrees.filter(repository=part.worktree.repository_id)
        worktree = worktrees.active().filter(branch=part.worktree.branch).first() or worktrees.get(pk=part.worktree_id)
        try:
            worktree_sync.catch_up(worktree)
        except Refused as cause:
            if not worktree.removed_at:
                message = _("Left the worktree %(branch)s as it was. %(cause)s") % {"branch": worktree, "cause": cause}
                record("worktree_warning", message, worktree.task_id, worktree_id=worktree.pk)
        if self.landing.reverts:
            unlanded.look_at(worktree)

    @contextlib.contextmanager
    def _noting_conflicts(self, part: LandingPart) -> Iterator[None]:
        try:
            yield
        except obstacles.Conflicted as conflict:
            self._store(part, conflicts=conflict.files)
            raise

    def _store(self, part: LandingPart, **fields: object) -> None:
        with transaction.atomic():
            self.steps.say(_("Combining it with %(branch)s") % {"branch": part.branch})
            LandingPart.objects.filter(pk=part.pk).update(**fields)
        vars(part).update(fields)
