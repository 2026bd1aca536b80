"""Takes a landing from queued to ended. Until the branch moves, nothing outside the scratch worktree has changed."""

import contextlib
import os
from collections.abc import Iterator

from django.db import connection, transaction
from django.utils.translation import gettext as _

from agents.processes.lease import Interrupted
from agents.workflows import moves
from agents.worktrees.commits import plain_commit, some_of, tree_of
from agents.worktrees.folders import checked_out_at
from reviews.changes import recording
from reviews.landing import advancing, obstacles, pull_requests
from reviews.landing.scratch import Scratch, approved_work, combined_tree, git_with_hooks, remove_scratches
from reviews.models import Landing, Leg
from reviews.steps import CutOff, Steps, attempt_at, finish
from reviews.verifying.job import evidence_of
from reviews.verifying.services import plan
from reviews.work import Work, tip_of, worktrees_of
from tasks.errors import Refused, find
from tasks.git import git
from tasks.models import Check, Status, Task
from tasks.services.checks import store_outcome
from tasks.services.tasks import require_approvable, update_task


def execute(landing_id: int, attempt: int) -> None:
    if not Landing.objects.claim(landing_id, attempt):
        return
    # A transcript need not survive a power cut. The note that a branch is about to move must.
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous=FULL")
    landing = Landing.objects.get(pk=landing_id)
    with attempt_at(landing) as steps:
        if landing.kind == Landing.Kind.PULL_REQUEST:
            pull_requests.open_all(landing, steps)
        else:
            Lander(landing, steps).perform()


class Lander:
    def __init__(self, landing: Landing, steps: Steps) -> None:
        self.landing, self.steps = landing, steps
        self.legs = list(landing.legs.select_related("worktree__repository", "checkpoint"))

    def perform(self) -> None:
        for leg in self.legs:  # An earlier attempt may have been cut off anywhere.
            if not leg.is_landed and advancing.has_advanced(leg):
                self._store(leg, is_landed=True)
        remove_scratches(self.landing)
        try:
            if waiting := [leg for leg in self.legs if not leg.is_landed]:
                self._land(waiting)
        except Refused as cause:
            if landed := [leg.worktree.repository.name for leg in self.legs if leg.is_landed]:
                raise Refused(
                    _("%(cause)s It has landed in %(names)s, though.") % {"cause": cause, "names": some_of(landed)}
                ) from None
            raise
        finally:
            self.steps.stop_processes()
            remove_scratches(self.landing)
        self._conclude()

    def _land(self, legs: list[Leg]) -> None:
        """Every repository is checked before any moves."""
        self.steps.require_wanted()
        self.steps.require_retry_left()
        trees = {leg: self._combine(leg) for leg in legs}
        trees = {leg: tree for leg, tree in trees.items() if tree != tree_of(leg.store, leg.base)}
        if not trees and legs == self.legs:
            raise Refused(_("There is nothing to do: %(branch)s is like that already.") % {"branch": legs[0].branch})
        checks = self._checks()
        results = {leg: self._try(leg, tree, checks) for leg, tree in trees.items()}
        self._check_the_rest(checks, list(trees))
        if self._checks() != checks:
            raise Refused(_("The task’s checks were changed meanwhile; try again."))
        for leg, result in results.items():
            advancing.require_unmoved(leg, result)
        self.steps.require_wanted()
        for leg, result in results.items():
            self._store(leg, result=result)
            advancing.advance(leg)
            self._store(leg, is_landed=True)
        for leg in results:
            self._run_post_merge(leg)

    def _combine(self, leg: Leg) -> str:
        self._store(leg, base=tip_of(leg.store, leg.branch), result="", conflicts=[])
        with self._noting_conflicts(leg):
            tree = combined_tree(leg)
        advancing.require_unmoved(leg, tree)  # Early too, so that nobody waits for checks that cannot count.
        return tree

    def _checks(self) -> dict[tuple[int, str], tuple[Check, int]]:
        """Refuses what is no longer as it was approved. Returns each command check with its repository's id."""
        if self.landing.reverts:
            return {}
        task = find(Task, self.landing.task_id)
        require_approvable(task, task.checks.filter(command=""))
        for leg in self.legs:
            obstacles.require_finished_work(now := Work.of(leg.worktree))
            if now.tree != approved_work(leg).tree:
                raise Refused(_("The work has changed since you approved it; look at the diff, then land again."))
        planned = plan(task, worktrees_of(task))
        return {(check.pk, check.command): (check, worktree.repository_id) for check, worktree in planned}

    def _try(self, leg: Leg, tree: str, checks: dict[tuple[int, str], tuple[Check, int]]) -> str:
        scratch = Scratch(leg, self.steps)
        try:
            scratch.prepare(tree)
            with self._noting_conflicts(leg):
                result = scratch.commit(tree)
            own = [check for check, repository_id in checks.values() if repository_id == leg.worktree.repository_id]
            ends = [(check.text, scratch.check(check, result)) for check in own]
            # With no exit code, its error is the news: a time limit, say.
            if failed := [
                text if each.exit_code else f"{text} ({each.error[:-1]})" for text, each in ends if each.error
            ]:
                facts = {"branch": leg.branch, "names": some_of(failed)}
                raise Refused(_("Combined with %(branch)s, it fails: %(names)s.") % facts)
        except Refused:
            scratch.tear_down()
            raise
        scratch.tear_down()
        return result

    def _check_the_rest(self, checks: dict[tuple[int, str], tuple[Check, int]], legs: list[Leg]) -> None:
        """A repository with nothing to land has no combined result, so its checks run in its worktree."""
        worktrees = {each.repository_id: each for each in worktrees_of(self.landing.task)}
        for check, repository_id in checks.values():
            if repository_id not in {leg.worktree.repository_id for leg in legs}:
                worktree = worktrees[repository_id]
                if self.steps.run(check.text, check.command, worktree, check, Work.of(worktree).tree).error:
                    raise Refused(_("It fails: %(names)s.") % {"names": check.text})

    def _run_post_merge(self, leg: Leg) -> None:
        """As after a merge of the user's own. Nothing that happens to it undoes the landing."""
        folder = checked_out_at(leg.store, leg.branch)
        hook = git(leg.store, "rev-parse", "--path-format=absolute", "--git-path", "hooks/post-merge", hooks=True)
        if os.path.isdir(folder) and os.access(hook, os.X_OK):
            with contextlib.suppress(Interrupted, CutOff):
                command = f"{git_with_hooks(leg.store)} hook run post-merge -- 0"
                self.steps.run(
                    _("The post-merge hook"), command, leg.worktree, cwd=folder, env={"AGENTIC_WORKTREE": folder}
                )

    def _conclude(self) -> None:
        landed = [leg for leg in self.legs if leg.is_landed]
        where = ", ".join(
            _("%(branch)s as %(commit)s") % {"branch": leg.branch, "commit": leg.result[:8]} for leg in landed
        )
        if undone := self.landing.reverts:
            for leg in landed:
                self._give_work_back(leg, undone)
            with transaction.atomic():
                finish(self.landing, Landing.Status.SUCCEEDED, message=_("Reverted it on %(where)s") % {"where": where})
                recording.note_reverted(undone)
                moves.note_reverted(undone.task_id)
                if task := Task.objects.filter(pk=undone.task_id, resolution=Status.DONE).first():
                    update_task(task, resolution="", submitted_at=None)
            return
        facts = recording.facts_of(landed)
        for leg in landed:
            advancing.follow(approved_work(leg), leg.result, f"Landed on {leg.branch}")
        with transaction.atomic():
            finish(self.landing, Landing.Status.SUCCEEDED, message=_("Landed it on %(where)s") % {"where": where})
            moves.note_landed(self.landing.task_id, self.landing.where_landed)
            if task := Task.objects.filter(pk=self.landing.task_id).first():
                self._meet_checks()
                update_task(task, status=Status.DONE)
            recording.note_landed(self.landing, landed, facts)

    def _meet_checks(self) -> None:
        passes = self.landing.steps.filter(criterion__isnull=False, process__exit_code=0).select_related("process")
        for step in {each.criterion_id: each for each in passes}.values():
            if check := Check.objects.filter(pk=step.criterion_id or 0, command=step.process.command).first():
                store_outcome(check, True, evidence_of(step.process, step.tree))

    def _give_work_back(self, leg: Leg, undone: Landing) -> None:
        """On top of the revert. Else git would take the work for merged, and a second landing would bring nothing."""
        with contextlib.suppress(Refused):
            work = Work.of(leg.worktree)
            if work.tree == tree_of(leg.store, undone.legs.get(worktree=leg.worktree).result):
                again = plain_commit(leg.store, tree_of(leg.store, leg.base), undone.message, leg.result)
                advancing.follow(work, again, f"Reverted on {leg.branch}")

    @contextlib.contextmanager
    def _noting_conflicts(self, leg: Leg) -> Iterator[None]:
        try:
            yield
        except obstacles.Conflicted as conflict:
            self._store(leg, conflicts=conflict.files)
            raise

    def _store(self, leg: Leg, **fields: object) -> None:
        with transaction.atomic():
            self.steps.say(_("Combining it with %(branch)s") % {"branch": leg.branch})
            Leg.objects.filter(pk=leg.pk).update(**fields)
        vars(leg).update(fields)
