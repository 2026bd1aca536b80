"""Steers the workflow of a stacked task: it holds, moves, verifies, sends back or parks it between its steps.

It runs in the engine, under the workflow's lock, and works from rows and git alone, so a kill loses nothing.
"""

from dataclasses import replace
from typing import NoReturn

from django.db import transaction
from django.utils.translation import gettext as _

from agents.workflows import moves
from agents.workflows.definition import TOOL
from agents.workflows.extensions.plugin_api import Call
from agents.workflows.models import Enrollment, Visit
from agents.workflows.moves import Clearance
from agents.workflows.wake_ups import wake
from agents.worktrees.models import StackBase, was_stacked
from reviews.landing.failure_text import failure_in_words
from reviews.landing.turns import NotItsTurn, require_turn
from reviews.stacks import graph
from reviews.stacks.stack import NeedsAgent, Stack
from tasks.lib.errors import Refused
from tasks.lib.text import clip, storable
from tasks.models import Gate, Task
from tasks.services import gates

# Whatever changes below wakes the workflow. This is for what cannot, such as a pull request that was closed.
BACKSTOP_SECONDS = 60
BUSY = Clearance(may_go_on=False, pause=5)


def clearance_for(enrollment: Enrollment, task: Task, visits: list[Visit]) -> Clearance | None:
    """Return whether the workflow may go on, or None if its task is not stacked and is not to be."""
    if enrollment.item_id or task.resolution:
        return None
    is_new = not Task.objects.filter(was_stacked(), pk=task.pk).exists()
    if is_new and not enrollment.stack_troubles and not _may_be_stacked(enrollment, task):
        return None
    if len(visits) != 1 or visits[0].status == Visit.Status.RUNNING:
        return Clearance()
    return Steering(enrollment, task, visits[0]).clearance()


def wait_for_blockers(step: Call, visit: Visit, until: str) -> NoReturn:
    """Take a visit to `land` back to before its start, with its approval, `until` the tasks below are that far."""
    with transaction.atomic():
        moves.change(visit, status=Visit.Status.PENDING, state=visit.state | {graph.WAITS_UNTIL: until})
        wake(visit.enrollment.row())
    step.wait()


def _may_be_stacked(enrollment: Enrollment, task: Task) -> bool:
    if not (task.open_blockers and enrollment.autopilot) or task.pull_requests.open().exists():
        return False
    return graph.Below([task.pk]).depths[task.pk] <= enrollment.autopilot.stack_depth


class Steering:
    def __init__(self, enrollment: Enrollment, task: Task, visit: Visit) -> None:
        self.enrollment, self.task, self.visit, self.stack = enrollment, task, visit, Stack(task)
        self.is_parked = visit.status == Visit.Status.PARKED and visit.reason in enrollment.stack_troubles

    def clearance(self) -> Clearance:
        visit, state = self.visit, self.visit.state
        is_just_approved = visit.status == Visit.Status.PENDING and state.get("asks_to_land") and visit.allowed_at
        has_other_trouble = visit.status == Visit.Status.PARKED and not (self.is_parked or state.get("asks_to_land"))
        if is_just_approved or has_other_trouble:
            return Clearance()
        troubles = []
        try:
            if rejection := self.stack.rejection():
                troubles.append(rejection)
                if self._parks_for(rejection):
                    return Clearance(may_go_on=False, pause=BACKSTOP_SECONDS)
            clearance = self._follow()
        except Refused as cause:
            if self.stack.is_busy:  # Something has begun in the worktree since we looked.
                return self._busy()
            troubles.append(str(cause))
            if self._parks_for(str(cause)):
                return Clearance(may_go_on=False, pause=BACKSTOP_SECONDS)
            clearance = self._as_it_is()
        if clearance is BUSY:
            return self._busy()
        if self.is_parked:
            self._unpark()
        if self.enrollment.stack_troubles and not troubles:
            self._remember([])
        return clearance

    def _follow(self) -> Clearance:
        """Move the work if what is below it has changed, and see that it is verified before it waits again."""
        stack = self.stack
        if self._may_land():
            return Clearance()
        if stack.is_busy:
            return BUSY
        if stack.is_steady:
            if stack.below:
                stack.prepare()
            if stack.is_busy:  # The setup of a new worktree.
                return BUSY
            if self._move():
                raise moves.Overtaken
        if self.visit.landing_step and self._is_being_verified():
            return BUSY
        return self._as_it_is()

    def _may_land(self) -> bool:
        """Return whether the visit is to `land`, and can go on. A landing combines the work itself, with no move."""
        visit = self.visit
        if visit.status != Visit.Status.PENDING or visit.step.kind != TOOL or not visit.landing_step:
            return False
        if not (until := visit.state.get(graph.WAITS_UNTIL)):
            return True
        try:
            require_turn(self.task, self.stack.works)
        except NotItsTurn:
            return False
        return until == graph.QUEUED or not (self.stack.below or self.stack.bases)

    def _move(self) -> bool:
        """Move each outdated worktree, and return whether anything has changed."""
        visit, has_moved = self.visit, False
        for work in self.stack.outdated():
            if not Visit.objects.filter(pk=visit.pk, version=visit.version).exists():  # It may have been approved.
                raise moves.Overtaken
            try:
                self.stack.move(work)
            except NeedsAgent as request:
                if visit.landing_step:  # An earlier step goes on. It may be the one that resolves this.
                    moves.send_back(visit, str(request))
                    return True
            else:
                has_moved = True
        return has_moved

    def _is_being_verified(self) -> bool:
        """Verify work that has moved since it last was, without leaving its gate. A failure goes to the agent."""
        visit = self.visit
        if not (newest := StackBase.objects.filter(worktree__task=self.task).first()):
            return False
        since = max(filter(None, [newest.created_at, visit.allowed_at]))
        if not (job := self.task.verifications.filter(worktree=None, created_at__gte=since).last()):
            return self.stack.verify()
        if job.is_active:
            return True
        is_met = not self.task.checks.exclude(command="").filter(met_at=None).exists()
        if is_met or job.status == job.Status.SUCCEEDED or job.created_at < visit.created_at:
            return False
        if job.status != job.Status.FAILED or not job.is_fixable:
            raise Refused(job.error or _("%(name)s was stopped.") % {"name": job})
        opening = "The work of other tasks that this one builds on has changed, and this task was moved onto it."
        moves.send_back(visit, f"{opening}\n\n{failure_in_words(job)}")
        raise moves.Overtaken

    def _as_it_is(self) -> Clearance:
        """Let the workflow go on with what it is stacked on, unless that is nothing yet or it waits to land."""
        why = self._why_it_waits()
        return Clearance(not why, why, BACKSTOP_SECONDS if why or self.stack.below else None)

    def _busy(self) -> Clearance:
        return replace(BUSY, waits_because=self._why_it_waits()) if graph.WAITS_UNTIL in self.visit.state else BUSY

    def _why_it_waits(self) -> str:
        if self.visit.status != Visit.Status.PENDING:
            return ""
        others = ", ".join(f"#{pk}" for pk in self.stack.graph.blockers[self.task.pk])
        if graph.WAITS_UNTIL in self.visit.state:
            if others:
                return _("It is approved, and waits for %(others)s to land.") % {"others": others}
            return _("It is approved, and waits to be moved onto its base.")
        if not others or self.stack.bases:
            return ""
        # Work that was there before its blocker goes on if its agent is to merge the two.
        is_offered = Task.objects.filter(was_stacked(), pk=self.task.pk).exists()
        return "" if is_offered and self.visit.line().count() > 1 else _("It waits on other tasks.")

    def _parks_for(self, cause: str) -> bool:
        """Park the workflow, unless a person has resumed it after just this cause. Return whether it is parked."""
        visit, troubles, cause = self.visit, self.enrollment.stack_troubles, clip(storable(cause), 3000)
        if self.is_parked and visit.reason == cause:
            return True
        if cause in troubles:
            return False
        if self.is_parked:
            self._unpark()
        with transaction.atomic():
            gates.withdraw(Gate.objects.filter(visit=visit), _("the work below it cannot land as it is"))
            moves.change(visit, state=visit.state | {"asks_to_land": False})  # Resuming it is no approval.
            moves.park(visit, cause)
            self._remember([*troubles, cause])
        return True

    def _unpark(self) -> NoReturn:
        with transaction.atomic():
            troubles = [each for each in self.enrollment.stack_troubles if each != self.visit.reason]
            moves.unpark(self.visit, allowed_at=self.visit.allowed_at)
            self._remember(troubles)
        raise moves.Overtaken

    @transaction.atomic
    def _remember(self, troubles: list[str]) -> None:
        self.enrollment.row().update(stack_troubles=troubles)
        self.enrollment.stack_troubles = troubles
