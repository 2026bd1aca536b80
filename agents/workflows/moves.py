"""Moves a visit between its states. Each move is one transaction, so a kill never leaves one half done."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, Unpack

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import dismiss
from agents.runs.models import Run
from agents.workflows.definition import DONE, FAIL, FAILED, JOIN, REJECT
from agents.workflows.models import Enrollment, Visit
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tasks.lib.text import clip, storable
from tasks.models import Gate, Task
from tasks.services import gates
from tasks.services.tasks import update_task
from tasks.services.timeline import record

MAX_OUTPUT = 20_000
Status = Visit.Status


class Overtaken(Exception):
    """The visit has changed since it was read, so whoever changed it has woken the engine again."""


class VisitFields(TypedDict, total=False):
    """What a move may set on a visit."""

    status: str
    parent: Visit | None
    branch: str
    worktree: Worktree | None
    outcome: str
    output: str
    target: str
    reason: str
    state: dict[str, object]
    process: Process
    gate: Gate
    allowed_at: datetime | None
    began_at: datetime
    ended_at: datetime


@dataclass
class Ending:
    outcome: str
    output: str = ""
    exit_code: int | None = None


@dataclass(frozen=True)
class Clearance:
    """Whether a workflow may take its next step, whatever its task's blockers say."""

    may_go_on: bool = True
    # Why it waits for other tasks, if it does. It then takes no place under the autopilot.
    waits_because: str = ""
    # Seconds until the next look.
    pause: float | None = None


@transaction.atomic
def change(visit: Visit, **fields: Unpack[VisitFields]) -> None:
    if not Visit.objects.live().filter(pk=visit.pk, version=visit.version).update(**fields, version=visit.version + 1):
        raise Overtaken
    visit.version += 1
    for name, value in fields.items():
        setattr(visit, name, value)


def begin(visit: Visit, **fields: Unpack[VisitFields]) -> None:
    """Mark the visit as running. Call it in the transaction that starts its work."""
    usual: VisitFields = {"status": Status.RUNNING, "began_at": timezone.now(), "outcome": "", "output": ""}
    change(visit, **usual | fields)


@transaction.atomic
def enter(enrollment: Enrollment, name: str, **fields: Unpack[VisitFields]) -> Visit:
    """Make a visit to a step, parked if that is over its cap. With `allowed_at` a person asked, and no cap holds."""
    counts = enrollment.counts = enrollment.row().values_list("counts", flat=True).get()
    counts[name] = counts.get(name, 0) + 1
    enrollment.row().update(counts=counts)
    visit = Visit.objects.create(enrollment=enrollment, name=name, **fields)
    if (cap := visit.step.max_visits) and counts[name] > cap and not visit.allowed_at:
        last = visit.line().exclude(pk=visit.pk).last()
        reason = _("The step “%(step)s” has had its %(count)s visits.") % {"step": name, "count": cap}
        park(visit, reason + (f"\n\n{last} → {last.outcome}: {last.excerpt}".rstrip(": ") if last else ""))
    return visit


@transaction.atomic
def enter_again(visit: Visit, **fields: Unpack[VisitFields]) -> None:
    """Resume a visit that has ended. A fork that was stopped goes on with the branches that it has."""
    if visit.status == Status.CANCELLED and visit.children.exists():
        facts = {"status": Status.PENDING, "reason": "", "ended_at": None, "version": visit.version + 1}
        Visit.objects.filter(pk=visit.pk).update(**facts, allowed_at=timezone.now())
    else:
        place: VisitFields = {"parent": visit.parent, "branch": visit.branch, "worktree": visit.worktree}
        enter(visit.enrollment, visit.name, **place | fields | {"allowed_at": timezone.now()})


@transaction.atomic
def leave(visit: Visit, ending: Ending) -> None:
    output = clip(storable(ending.output.strip()), MAX_OUTPUT)
    state = visit.state | {"exit_code": ending.exit_code}
    result: VisitFields = {"outcome": ending.outcome, "output": output, "state": state}
    target = target_of(visit, ending.outcome)
    if target == FAIL and not visit.parent_id and ending.outcome != REJECT:
        change(visit, **result)
        reason = _("It ended as “%(outcome)s”, and no step follows that.") % {"outcome": ending.outcome}
        park(visit, f"{reason}\n\n{output[-1500:]}".strip())
        return
    change(visit, **result | {"status": Status.DONE, "target": target, "reason": "", "ended_at": timezone.now()})
    facts = {"step": visit, "outcome": ending.outcome}
    _record(visit, "workflow_step_ended", _("The step “%(step)s” ended as “%(outcome)s”") % facts)
    if target == DONE:
        _finish(visit.enrollment)
    elif target == FAIL and not visit.parent_id:
        stop(visit.enrollment, _("You rejected “%(step)s”.") % facts)
    elif target not in (JOIN, FAIL):
        enter(visit.enrollment, target, parent=visit.parent, branch=visit.branch, worktree=visit.worktree)


@transaction.atomic
def send_back(visit: Visit, output: str) -> None:
    """Take work that waits for approval to the step that mends a failed landing, or park it if there is none."""
    gates.withdraw(Gate.objects.filter(visit=visit), _("the work went back to its agent"))
    step, output = visit.landing_step, clip(storable(output.strip()), MAX_OUTPUT)
    if not step or (target := step.next.get(FAILED, FAIL)) not in visit.enrollment.definition.steps:
        change(visit, state={})
        park(visit, output)
        return
    change(visit, status=Status.DONE, outcome=FAILED, output=output, target=target, reason="", ended_at=timezone.now())
    enter(visit.enrollment, target, worktree=visit.worktree)
    show_status(visit.enrollment)


def target_of(visit: Visit, outcome: str) -> str:
    target = visit.step.next.get(outcome, FAIL)
    return FAIL if target == JOIN and outcome in (FAILED, REJECT) else target


@transaction.atomic
def ask(visit: Visit, question: str, detail: Mapping[str, object]) -> None:
    begin(visit, status=Status.WAITING, gate=_open(visit, Gate.Kind.WORKFLOW, question, detail))
    show_status(visit.enrollment)


@transaction.atomic
def park(visit: Visit, reason: str) -> None:
    title = _("%(workflow)s is parked at “%(step)s”") % {"workflow": visit.enrollment.name, "step": visit}
    reason = clip(storable(reason), 4000)
    detail: dict[str, object] = {"reason": reason}
    if visit.state.get("asks_to_land"):
        detail |= {"lands": True, **visit.state.get("shows", {})}
    change(visit, status=Status.PARKED, reason=reason, gate=_open(visit, Gate.Kind.PARKED, title, detail))
    show_status(visit.enrollment)


@transaction.atomic
def unpark(visit: Visit, **fields: Unpack[VisitFields]) -> None:
    gates.withdraw(Gate.objects.filter(visit=visit), _("the workflow went on"))
    usual: VisitFields = {"status": Status.PENDING, "reason": "", "allowed_at": timezone.now()}
    change(visit, **usual | fields)
    show_status(visit.enrollment)


@transaction.atomic
def cancel(visit: Visit, because: str) -> None:
    """Cancel the visit and its branches. Their work is asked to stop, and not waited for."""
    change(visit, status=Status.CANCELLED, reason=because, ended_at=timezone.now())
    gates.withdraw(Gate.objects.filter(visit=visit), _("the workflow left that step"))
    stop_work(visit)
    for child in visit.children.live():
        cancel(child, because)


def stop_work(visit: Visit) -> None:
    for run in Run.objects.active().filter(visit=visit):
        with contextlib.suppress(Refused):  # Stopping one may end those behind it.
            stop_job(run)
    dismiss(LiveAgent.objects.filter(run__visit=visit))
    if visit.process:
        with contextlib.suppress(Refused):
            stop_job(visit.process)
    signals.visit_abandoned.send(Visit, visit=visit)


@transaction.atomic
def stop(enrollment: Enrollment, because: str) -> None:
    if _end(enrollment, Enrollment.Status.STOPPED, because):
        for visit in Visit.objects.live().filter(enrollment=enrollment, parent=None):
            cancel(visit, because)
        message = _("Stopped the workflow %(name)s. %(why)s") % {"name": enrollment.name, "why": because}
        record("workflow_stopped", message, enrollment.task_id, enrollment_id=enrollment.pk)


@transaction.atomic
def show_status(enrollment: Enrollment) -> None:
    """Set the enrollment's status from its live visits. It is running for as long as any branch is."""
    live = list(Visit.objects.live().filter(enrollment=enrollment).select_related("gate").defer("output"))
    leaves = [visit for visit in live if visit.pk not in {each.parent_id for each in live}]
    held = [visit for visit in leaves if visit.status in (Status.PARKED, Status.WAITING)]
    status, reason = Enrollment.Status.RUNNING.value, ""
    if held and held == leaves:
        status, reason = held[0].status, held[0].reason or str(held[0].gate or "")
    set_status(enrollment, status, reason)


@transaction.atomic
def set_status(enrollment: Enrollment, status: str, reason: str) -> None:
    if enrollment.row().active().exclude(status=status, reason=reason).update(status=status, reason=reason):
        signals.workflow_status_changed.send(Enrollment, task_id=enrollment.task_id)
    enrollment.status, enrollment.reason = status, reason


def note_landed(task_id: int, where: str) -> None:
    """Note that the task has landed, and stop a workflow that was still on its way there."""
    if enrollment := Enrollment.objects.filter(task=task_id).first():
        if not any(visit.is_landing for visit in enrollment.visits.live()):
            stop(enrollment, _("You landed it."))
        enrollment.row().update(landed=where)


def note_reverted(task_id: int) -> None:
    Enrollment.objects.filter(task=task_id).exclude(landed="").update(landed="", reason=_("It was reverted."))


def cost_of(enrollment: Enrollment) -> float:
    return float(Run.objects.filter(visit__enrollment=enrollment).aggregate(cost=Sum("cost", default=0))["cost"])


def _finish(enrollment: Enrollment) -> None:
    """End the workflow, and hand in its task if that is open. Only a person or a landing closes a task."""
    _end(enrollment, Enrollment.Status.DONE, "")
    message = _("Finished the workflow %(name)s") % {"name": enrollment.name}
    record("workflow_finished", message, enrollment.task_id, enrollment_id=enrollment.pk)
    is_of_task = enrollment.row().filter(item=None).exists()
    if is_of_task and (task := Task.objects.in_flight().filter(pk=enrollment.task_id, submitted_at=None).first()):
        update_task(task, submitted_at=timezone.now())


def _end(enrollment: Enrollment, status: str, reason: str) -> bool:
    if (
        has_ended := enrollment.row()
        .active()
        .update(status=status, reason=reason, ended_at=timezone.now(), due_at=None)
    ):
        signals.workflow_status_changed.send(Enrollment, task_id=enrollment.task_id)
    return bool(has_ended)


def _open(visit: Visit, kind: str, title: str, detail: Mapping[str, object]) -> Gate:
    return gates.open_gate(kind, title, visit.enrollment.task_id, {**detail, "step": visit.name})


def _record(visit: Visit, type: str, message: str) -> None:
    record(type, message, visit.enrollment.task_id, enrollment_id=visit.enrollment_id, visit_id=visit.pk)
