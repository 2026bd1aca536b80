"""What people, and a step's agent, do with a task's workflow."""

from decimal import Decimal
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.harnesses.services import choose_harness, choose_policy
from agents.runs.models import Run
from agents.runs.trusted_repositories import confirm_at_first_start
from agents.runs.usage.budgets import set_budget_unless_set
from agents.workflows import moves
from agents.workflows.catalog import Catalog
from agents.workflows.definition import AGENT, Definition
from agents.workflows.gate_summary import asks_to_land, require_ticked
from agents.workflows.models import Enrollment, Visit
from agents.workflows.wake_ups import wake
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Invalid, NotFound, Refused, find
from tasks.models import Gate, Task
from tasks.services import gates
from tasks.services.comments import add_comment
from tasks.services.done_rule import require_open
from tasks.services.tasks import mark_started
from tasks.services.timeline import record

if TYPE_CHECKING:
    from agents.autopilot.models import Autopilot


def definition_for(task: Task, name: str) -> Definition:
    return Catalog(next(iter(task.repository_ids), None)).definition(name)


@transaction.atomic
def enroll(
    task: Task,
    name: str,
    harness_id: str | None = None,
    permissions: str = "",
    autopilot: "Autopilot | None" = None,
    is_checked: bool = True,
    item_id: int | None = None,
) -> Enrollment:
    """Start a workflow on a task. `harness_id` and `permissions` are for the agent steps that name none."""
    provenance.require_person(_("Only a person can start a workflow."))
    require_open(task := find(Task, task.pk))
    if under_way := Enrollment.objects.active().filter(task=task).first():
        facts = {"id": task.pk, "name": under_way.name}
        raise Refused(_("Task %(id)s is in the workflow %(name)s; stop that first.") % facts)
    if not autopilot:
        confirm_at_first_start(task)
    definition = definition_for(task, name)
    enrollment = Enrollment.objects.create(
        task=task,
        name=definition.name,
        frozen=definition.as_json(),
        harness_id=require_harnesses(definition, harness_id, task) if is_checked else harness_id,
        permissions=choose_policy(permissions),
        autopilot=autopilot,
        item_id=item_id,
        awaits_blockers=not item_id,
    )
    message = _("Started the workflow %(name)s") % {"name": definition.name}
    record("workflow_started", message, task.pk, enrollment_id=enrollment.pk)
    if definition.budget:
        set_budget_unless_set(task, Decimal(definition.budget))
    mark_started(task)
    moves.enter(enrollment, definition.start)
    wake(enrollment.row())
    return enrollment


def require_harnesses(definition: Definition, harness_id: str | None, task: Task | None = None) -> str | None:
    """Refuse now, and not at night, if an agent is missing. Return the one for the steps that name none."""
    named = {step.harness for step in definition.steps.values() if step.kind == AGENT}
    chosen = {each: choose_harness(each or harness_id, task).pk for each in named}
    return chosen.get("")


def latest_enrollment(task: Task) -> Enrollment:
    if enrollment := Enrollment.objects.with_spent_budget().filter(task=task).first():
        return enrollment
    raise NotFound(_("Task %(id)s is in no workflow; enroll it first.") % {"id": task.pk})


@transaction.atomic
def resume(task: Task, to: str = "", reset_visits: bool = False, note: str = "") -> Enrollment:
    """Try the step again where it is parked or was stopped, or go to the step `to`. Either passes a visit cap once."""
    provenance.require_person(_("Only a person can resume a workflow."))
    enrollment = latest_enrollment(task)
    if to and to not in (steps := enrollment.definition.line_from(enrollment.definition.start)):
        raise Invalid(
            _("It cannot go to “%(name)s”; name one of: %(names)s.") % {"name": to, "names": ", ".join(steps)}
        )
    if not enrollment.landed:
        require_open(find(Task, task.pk))
    if note.strip():
        add_comment(task, note)
    if reset_visits:
        reset_counts(task)
    if to or enrollment.ended_at:
        _send_to(enrollment, to)
    elif parked := list(Visit.objects.live().filter(enrollment=enrollment, status=Visit.Status.PARKED)):
        if any(map(asks_to_land, parked)):
            require_ticked(task)
        for visit in parked:
            try_again(visit)
    elif budget := Gate.objects.open().filter(task=task, kind=Gate.Kind.BUDGET).first():
        gates.answer_gate(budget, approve=True)
    elif enrollment.status == Enrollment.Status.WAITING:
        raise Refused(
            _("It waits for your answer to “%(question)s”; approve or reject that gate.")
            % {"question": enrollment.reason}
        )
    else:
        raise Refused(_("The workflow of task %(id)s is not parked.") % {"id": task.pk})
    wake(enrollment.row())
    return latest_enrollment(task)


def try_again(visit: Visit) -> None:
    if visit.state.get("is_over_budget"):
        visit.enrollment.row().update(may_overspend=True)
    moves.unpark(visit)
    _note_resumed(visit.enrollment, visit.name)


@transaction.atomic
def reset_counts(task: Task) -> Enrollment:
    provenance.require_person(_("Only a person can reset the visit counts."))
    enrollment = latest_enrollment(task)
    enrollment.row().update(counts={})
    record("workflow_reset", _("Reset the workflow’s visit counts"), task.pk, enrollment_id=enrollment.pk)
    return latest_enrollment(task)


@transaction.atomic
def stop_workflow(task: Task) -> Enrollment:
    """Stop the task's workflow. Its work stays in the worktree, and it can be resumed."""
    provenance.require_person(_("Only a person can stop a workflow."))
    if (enrollment := latest_enrollment(task)).ended_at:
        raise Refused(_("The workflow of task %(id)s has already ended.") % {"id": task.pk})
    moves.stop(enrollment, _("You stopped it."))
    return latest_enrollment(task)


@transaction.atomic
def transit(task: Task, outcome: str, note: str = "") -> Visit:
    """Name a step's outcome. An agent's counts once its turn has ended well; a person's decides a parked step."""
    who = provenance.current()
    visits = Visit.objects.live().filter(enrollment__task=task)
    if who.is_agent and not (visit := visits.filter(runs=who.run_id or 0).first()):
        raise Forbidden(
            _("This run is no step of the workflow of task %(id)s, so it has no outcome to name.") % {"id": task.pk}
        )
    if not who.is_agent:
        visit = (
            visits.filter(status=Visit.Status.PARKED).first() or visits.filter(runs__in=Run.objects.active()).first()
        )
    if not visit or (visit.status == Visit.Status.PARKED and visit.step.kind != AGENT):
        raise Refused(
            _("Task %(id)s is at no agent’s step; answer its gate, or resume it with --to.") % {"id": task.pk}
        )
    if not (named := next((each for each in visit.step.next if each.casefold() == outcome.strip().casefold()), "")):
        facts = {"step": visit, "outcome": outcome[:100], "outcomes": ", ".join(visit.step.next)}
        raise Invalid(_("The step “%(step)s” has no outcome “%(outcome)s”; name one of: %(outcomes)s.") % facts)
    if visit.status == Visit.Status.PARKED:
        moves.unpark(visit)
        moves.leave(visit, moves.Ending(named, note))
        wake(visit.enrollment.row())
    else:
        moves.change(visit, outcome=named, output=note.strip()[: moves.MAX_OUTPUT])
        message = _("Named the outcome “%(outcome)s” for “%(step)s”") % {"outcome": named, "step": visit}
        record("workflow_transit", message, task.pk, visit_id=visit.pk)
    return visit


def _send_to(enrollment: Enrollment, name: str) -> None:
    if enrollment.status == Enrollment.Status.DONE and not name:
        raise Refused(_("The workflow has finished; name a step to go back to."))
    last = enrollment.visits.filter(parent=None).last()
    assert last
    if not last.ended_at:
        moves.cancel(last, _("You sent it to “%(step)s”.") % {"step": name})
    enrollment.row().update(ended_at=None)
    worktree = last.worktree if last.worktree and not last.worktree.removed_at else None
    if name:  # Sending it to “land” approves the work.
        now = timezone.now()
        moves.enter(enrollment, name, allowed_at=now, worktree=worktree, state={"approved_at": now.isoformat()})
    else:
        moves.enter_again(last, worktree=worktree)
    moves.show_status(enrollment)
    _note_resumed(enrollment, name or last.name)


def _note_resumed(enrollment: Enrollment, step: str) -> None:
    message = _("Resumed the workflow at “%(step)s”") % {"step": step}
    record("workflow_resumed", message, enrollment.task_id, enrollment_id=enrollment.pk)
