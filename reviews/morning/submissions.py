"""Reads from git what a waiting task offers, what approving it does, and whether an approval still holds."""

import json
from functools import cached_property

from django.utils.translation import gettext as _

from agents.workflows.prompts import StepPrompts
from agents.worktrees.bases import Base
from agents.worktrees.commits import merged_trees, some_of, tree_of
from reviews.diffs.work import Work, require_worktrees
from reviews.landing import obstacles
from reviews.morning.entries import Entry
from reviews.morning.models import Approval
from reviews.pull_requests.services import Preview
from reviews.verification.integrity.changes import key_of
from reviews.verification.integrity.services import Review, review_of
from reviews.workflow_tools.finishing import finish_of
from tasks.lib.errors import Refused
from tasks.lib.git_errors import GitError

Finish = Approval.Finish


class Submission:
    """A waiting task's work at one moment. Making one raises `Refused` if the work cannot be read."""

    def __init__(self, entry: Entry) -> None:
        self.entry, self.task = entry, entry.task
        self.works = [Work.of(each) for each in require_worktrees(self.task)]
        self.forks = {work: work.fork_point() for work in self.works}

    @cached_property
    def changed(self) -> list[Work]:
        return [work for work, fork in self.forks.items() if work.tree != tree_of(work.store, fork)]

    @cached_property
    def review(self) -> Review:
        return review_of(self.task, self.works)

    @cached_property
    def finish(self) -> str:
        chosen, visit = "", self.entry.visit
        if visit and (step := visit.landing_step) and "finish" in step.arguments:
            chosen = StepPrompts(self.task, visit.enrollment.definition, visit.enrollment).plain(
                step.arguments["finish"]
            )
        return finish_of(self.task, chosen) if self.changed else Finish.CLOSE

    @cached_property
    def preview(self) -> Preview | None:
        """What a new pull request would say."""
        preview = Preview(self.task) if self.finish == Finish.PULL_REQUEST else None
        return preview if preview and preview.is_new else None

    @property
    def effect(self) -> str:
        """A sentence on what the approval does, once it is released."""
        bases = [Base.of(each.worktree) for each in self.changed]
        names = {
            "branch": ", ".join(dict.fromkeys(each.branch for each in bases)),
            "remote": ", ".join(dict.fromkeys(each.remote_name for each in bases if each.remote)),
        }
        if self.finish == Finish.CLOSE:
            return _("It changes no file, so approving closes it as done.")
        if self.finish == Finish.LAND:
            return _("Approving lands it on %(branch)s.") % names
        if self.finish == Finish.PUSH:
            return _("Approving lands it on %(branch)s, and pushes to %(remote)s.") % names
        if self.preview:
            return _("Approving opens a pull request against %(branch)s.") % names
        return _("Approving pushes it to its pull request.")

    @cached_property
    def obstacle(self) -> str:
        """Why an approval could not succeed, if that is known."""
        try:
            for work in self.works:
                obstacles.require_finished_work(work)
            for work in self.changed:
                obstacles.require_identity(work.store)
                self._require_no_conflict(work)
        except Refused as refusal:
            return str(refusal)
        unmet = [str(each) for each in self.task.checks.exclude(command="").filter(met_at=None)]
        if unmet and self.finish == Finish.CLOSE and not self.entry.visit:  # Nothing would run them.
            return _("Some checks are not met: %(checks)s.") % {"checks": some_of(unmet)}
        return ""

    @property
    def terms(self) -> dict[str, object]:
        """The fields of an approval of just this."""
        return {
            "finish": self.finish,
            "work": {str(work.worktree.pk): [fork, work.tree] for work, fork in self.forks.items()},
            "accepts": sorted(each.key for each in self.review.waiting),
            "ticks": [each.pk for each in self.entry.unticked],
        }

    @property
    def fingerprint(self) -> str:
        return key_of(json.dumps(self.terms), *map(str, self.entry.unticked))[:12]

    def is_covered_by(self, approval: Approval) -> bool:
        """Return whether this is the change that was approved, on the same base or on another."""
        return (
            approval.work.keys() == {str(each.worktree.pk) for each in self.works}
            and all(self._is_replay_of(work, *approval.work[str(work.worktree.pk)]) for work in self.works)
            and approval.finish == self.finish
            and all(each.key in approval.accepts for each in self.review.waiting)
        )

    def _is_replay_of(self, work: Work, fork: str, tree: str) -> bool:
        """Apply the approved change to the present base. Unlike a patch id, this tells where in a file a line is."""
        if fork == self.forks[work]:
            return tree == work.tree
        try:
            old_base, new_base = (tree_of(work.store, each) for each in (fork, self.forks[work]))
            replayed, conflicts = merged_trees(work.store, old_base, new_base, tree)
        except GitError:  # Git no longer has what was approved.
            return False
        return not conflicts and replayed == work.tree

    def _require_no_conflict(self, work: Work) -> None:
        # Work on top of other tasks meets its final base only once they have landed.
        if self.finish != Finish.PULL_REQUEST and not self.entry.blockers:
            base = Base.of(work.worktree)
            if conflicts := work.merged_with(base.tip)[1]:
                facts = {"base": base.name_of(base.tip), "paths": some_of(conflicts)}
                raise Refused(_("It conflicts with %(base)s in %(paths)s, so that must be merged in first.") % facts)
