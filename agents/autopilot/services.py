"""Starts and stops the autopilot, and claims its tasks. All its state is in rows, so it survives a restart."""

from collections.abc import Collection
from decimal import Decimal

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.autopilot.models import STACK_DEPTH, Autopilot
from agents.autopilot.selection import (
    at_work,
    claimable,
    has_more_to_take,
    has_room,
    is_latest,
    matching,
    parked_on_budget,
    why_not_for,
)
from agents.harnesses.services import choose_harness, choose_policy
from agents.plans.models import Plan
from agents.workflows import moves
from agents.workflows.catalog import Catalog, every_catalog
from agents.workflows.models import Enrollment, Visit
from agents.workflows.services import definition_for, enroll, require_harnesses
from agents.workflows.wake_ups import wake
from tasks.lib import provenance
from tasks.lib.background import enqueue
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.models import Status, Task
from tasks.services.tasks import claim_task
from tasks.services.timeline import record

FILTERS = ("tag", "priority", "person", "repository_id", "parent_id", "q")
CLAIMANT = "autopilot"
MOST_CLAIMS_A_TICK = 8


@transaction.atomic
def start(
    workflow: str,
    query: str = "",
    max: int = 2,
    budget: Decimal | None = None,
    harness_id: str | None = None,
    permissions: str = "",
    fallback_harness_id: str | None = None,
    stack_depth: int = STACK_DEPTH,
    plan_ids: Collection[int] = (),
) -> Autopilot:
    """Switch the autopilot on for the tasks that match `query`, a filter of the task list, and those of these plans."""
    provenance.require_person(_("Only a person can start the autopilot."))
    if Autopilot.objects.on().exists():
        raise Refused(_("The autopilot is on already; stop it first."))
    autopilot = Autopilot(workflow=workflow.strip(), query=query, max=max, budget=budget, harness_id=harness_id or None)
    autopilot.permissions, autopilot.stack_depth = choose_policy(permissions), stack_depth
    matching(autopilot)
    having = [each for each in every_catalog() if autopilot.workflow in each.workflows]
    for catalog in having or [Catalog()]:
        require_harnesses(catalog.definition(workflow), harness_id)
    if fallback_harness_id:
        autopilot.fallback_harness = choose_harness(fallback_harness_id)
        if autopilot.fallback_harness_id == autopilot.harness_id:
            raise Invalid(_("The second agent must be another than the first, since they would share one limit."))
    validate(autopilot)
    autopilot.owes_summary = bool(Autopilot.objects.filter(owes_summary=True).update(owes_summary=False))
    autopilot.save()
    record(
        "autopilot_started", _("Started the autopilot with %(name)s") % {"name": workflow}, autopilot_id=autopilot.pk
    )
    for plan_id in plan_ids:
        add_plan(find(Plan, plan_id))
    _take_over(autopilot)
    return autopilot


@transaction.atomic
def stop(now: bool = False) -> Autopilot:
    """Stop claiming tasks. Those under way go on to their ends, unless `now`, whichever start took them."""
    provenance.require_person(_("Only a person can stop the autopilot."))
    autopilot, stopped = Autopilot.objects.first(), list(at_work()) if now else []
    if not autopilot or (autopilot.stopped_at and not stopped):
        raise Refused(_("The autopilot is not on."))
    _switch_off(autopilot, _("You stopped it."))
    for enrollment in stopped:
        moves.stop(enrollment, _("You stopped the autopilot."))
    return Autopilot.objects.get(pk=autopilot.pk)


@transaction.atomic
def add_plan(plan: Plan) -> Autopilot:
    """Have the autopilot that is on take a plan's tasks too, whatever its filter says."""
    autopilot = _to_change()
    if not plan.accepted_at:
        raise Refused(_("Plan %(id)s has no tasks yet; accept it first.") % {"id": plan.pk})
    if obstacle := why_not_for(autopilot, plan):
        raise Refused(obstacle)
    autopilot.plans.add(plan)
    record("autopilot_changed", _("Added a plan to the autopilot: %(goal)s") % {"goal": plan}, plan_id=plan.pk)
    _take_over(autopilot)
    return autopilot


@transaction.atomic
def remove_plan(plan: Plan) -> Autopilot:
    """Take no more tasks of a plan that was added. Those under way go on."""
    autopilot = _to_change()
    if not autopilot.plans.contains(plan):
        raise Refused(_("Plan %(id)s was not added to the autopilot.") % {"id": plan.pk})
    autopilot.plans.remove(plan)
    record("autopilot_changed", _("Took a plan off the autopilot: %(goal)s") % {"goal": plan}, plan_id=plan.pk)
    return autopilot


def _to_change() -> Autopilot:
    provenance.require_person(_("Only a person can change what the autopilot takes."))
    if not (autopilot := Autopilot.objects.on().first()):
        raise Refused(_("The autopilot is not on."))
    return autopilot


def _take_over(autopilot: Autopilot) -> None:
    """Put the matching tasks that earlier starts left unfinished under this one's budget, and look for work."""
    left = Enrollment.objects.filter(is_latest(), autopilot__lt=autopilot.pk, task__in=matching(autopilot))
    left.update(autopilot=autopilot, may_overspend=False)
    enqueue(fill)


def _resume(visit: Visit) -> None:
    """Let a step go on that a spent budget has parked. Unlike a person's Resume, this stays within the budget."""
    state = {name: value for name, value in visit.state.items() if name != "is_over_budget"}
    moves.unpark(visit, state=state, allowed_at=visit.allowed_at)
    message = _("Resumed the workflow at “%(step)s” on the autopilot’s new budget") % {"step": visit}
    record("workflow_resumed", message, visit.enrollment.task_id, enrollment_id=visit.enrollment_id)
    wake(visit.enrollment.row())


def fill() -> None:
    """Claim ready tasks until the autopilot has as many as it may."""
    for _turn in range(MOST_CLAIMS_A_TICK):
        if not (autopilot := Autopilot.objects.on().first()):
            return
        try:
            if autopilot.is_spent:
                raise Refused(_("Its budget of $%(budget)s is spent.") % {"budget": autopilot.budget})
            if not any(autopilot.workflow in each.workflows for each in every_catalog()):
                raise Refused(_("Its workflow %(name)s is gone.") % {"name": autopilot.workflow})
            if not has_more_to_take(autopilot):
                return
            _take_next(autopilot)
        except Refused as cause:
            _switch_off(autopilot, str(cause), by_itself=True)


@transaction.atomic
def _take_next(autopilot: Autopilot) -> None:
    """Resume a task that an earlier budget has parked, or else claim the best new one."""
    row = Autopilot.objects.on().filter(pk=autopilot.pk)
    if not (row.exists() and has_room(autopilot)):
        return
    if visit := parked_on_budget(autopilot).first():
        _resume(visit)
    elif task := claimable(autopilot).first():
        _take(autopilot, _claim(task))
    else:
        return
    row.update(owes_summary=True)


def _claim(task: Task) -> Task:
    """Claim a ready task, or a blocked one that is to be stacked."""
    row = Task.objects.filter(pk=task.pk)
    if task.status != Status.BLOCKED:
        return claim_task(row, CLAIMANT)
    row.update(started_at=timezone.now(), claimed_by=CLAIMANT)
    record("claimed", _("Claimed it as %(name)s") % {"name": CLAIMANT}, task.pk)
    return task


def _take(autopilot: Autopilot, task: Task) -> None:
    """Enroll the task. A fault of this one task, such as a missing agent, parks it and stops no other."""
    try:
        enroll(task, autopilot.workflow, autopilot.harness_id, autopilot.permissions, autopilot)
    except Refused as cause:
        require_harnesses(definition_for(task, autopilot.workflow), autopilot.harness_id)
        enrollment = enroll(task, autopilot.workflow, None, autopilot.permissions, autopilot, is_checked=False)
        moves.park(enrollment.visits.get(), str(cause))


@transaction.atomic
def _switch_off(autopilot: Autopilot, because: str, by_itself: bool = False) -> None:
    facts = {"stopped_at": timezone.now(), "stopped_because": because, "stopped_itself": by_itself}
    if Autopilot.objects.on().filter(pk=autopilot.pk).update(**facts):
        record("autopilot_stopped", _("Stopped the autopilot. %(why)s") % {"why": because}, autopilot_id=autopilot.pk)
