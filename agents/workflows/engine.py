"""Takes an enrollment as far as it can go now. All its state is in rows, so waiting holds no worker."""

import contextlib
import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import OperationalError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.workflows import definition as kinds
from agents.workflows import moves
from agents.workflows.catalog import built_in
from agents.workflows.models import Enrollment, Visit
from agents.workflows.steps.agent import AgentStep
from agents.workflows.steps.base import StepKind
from agents.workflows.steps.parallel import ParallelStep
from agents.workflows.steps.plain import CommandStep, ConditionStep, GateStep
from agents.workflows.steps.tool import BuiltInStep, ExtensionStep
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.locks import locked_if_free
from tasks.models import Status, Task

logger = logging.getLogger(__name__)

KINDS: dict[str, type[StepKind]] = {
    kinds.AGENT: AgentStep,
    kinds.COMMAND: CommandStep,
    kinds.TOOL: ExtensionStep,
    kinds.GATE: GateStep,
    kinds.CONDITION: ConditionStep,
    kinds.PARALLEL: ParallelStep,
}
AT_WORK = (Visit.Status.PENDING, Visit.Status.RUNNING)


def advance(enrollment_id: int) -> None:
    row = Enrollment.objects.active().filter(pk=enrollment_id)
    while True:
        with locked_if_free(f"workflow-{enrollment_id}") as is_ours:
            if not is_ours or not (enrollment := row.first()):
                return
            due_at = _settle(enrollment)
        # After letting go: whoever found the lock taken has raised `wakes` before, and relies on us.
        with transaction.atomic():
            if row.filter(wakes=enrollment.wakes).update(due_at=due_at):
                return


def _settle(enrollment: Enrollment) -> datetime | None:
    """Move the live visits as far as they go. Return when to look again, should nothing wake the enrollment."""
    while True:
        task = Task.with_deleted.get(pk=enrollment.task_id)
        visits = list(enrollment.visits.live().select_related("worktree", "process", "gate"))
        if why := _reason_to_stop(enrollment, task, visits):
            moves.stop(enrollment, why)
            return None
        try:
            clearance = _clearance(enrollment, task, visits)
        except moves.Overtaken:
            continue
        at_work = [visit for visit in visits if visit.status in AT_WORK and clearance.may_go_on]
        kinds_at_work = [_kind_of(visit)(visit, task) for visit in at_work]
        if not any(map(_work_on, reversed(kinds_at_work))):  # Branches first, so that their fork sees their ends.
            pauses = list(filter(None, [clearance.pause, *(each.pause for each in kinds_at_work)]))
            if clearance.waits_because:
                moves.set_status(enrollment, Enrollment.Status.BLOCKED, clearance.waits_because)
            else:
                moves.show_status(enrollment)
            return timezone.now() + timedelta(seconds=min(pauses)) if pauses else None


def _work_on(kind: StepKind) -> bool:
    """Begin a visit or look at it, and park it if that fails. Return whether it has moved."""
    visit, version = kind.visit, kind.visit.version
    try:
        if visit.status == Visit.Status.PENDING:
            _require_base(kind)
            kind.begin()
        if visit.status == Visit.Status.RUNNING and (ending := kind.look()):
            moves.leave(visit, ending)
    except moves.Overtaken:
        return True
    except OperationalError:  # The database is busy, and the enrollment stays due.
        raise
    except Exception as error:
        if not isinstance(error, Refused):
            logger.exception("Visit %s failed inside Agentic", visit.pk)
        cause = disk.explain(error)
        stored = Visit.objects.get(pk=visit.pk)  # Ours may hold a change that was rolled back.
        with contextlib.suppress(moves.Overtaken):
            if stored.version <= visit.version and stored.status in AT_WORK:
                moves.park(stored, str(error) if isinstance(error, Refused) else cause)
        return True
    return visit.version != version


def _kind_of(visit: Visit) -> type[StepKind]:
    return (
        BuiltInStep if visit.step.kind == kinds.TOOL and visit.step.text in built_in().tools else KINDS[visit.step.kind]
    )


def _reason_to_stop(enrollment: Enrollment, task: Task, visits: list[Visit]) -> str:
    if task.deleted_at:
        return _("Its task was deleted.")
    is_landing = any(visit.is_landing for visit in visits)
    is_own_doing = task.resolution == Status.DONE and (is_landing or enrollment.row().exclude(landed="").exists())
    return _("Its task was closed.") if task.resolution and not is_own_doing else ""


def _clearance(enrollment: Enrollment, task: Task, visits: list[Visit]) -> moves.Clearance:
    """Hold a blocked task's workflow between two steps, unless a receiver decides. A step under way goes on."""
    is_between_steps = bool(visits) and all(visit.status == Visit.Status.PENDING for visit in visits)
    if not (task.held and is_between_steps):
        answers: Sequence[tuple[object, object]] = signals.workflow_advancing.send(
            Enrollment, enrollment=enrollment, task=task, visits=visits
        )
        if clearance := next((each for _receiver, each in answers if isinstance(each, moves.Clearance)), None):
            return clearance
    if not (task.status == Status.BLOCKED and is_between_steps):
        return moves.Clearance()
    if task.open_blockers and not task.worktrees.filter(stack_bases__isnull=False).exists():
        enrollment.awaits_blockers = True
        with transaction.atomic():
            enrollment.row().update(awaits_blockers=True)
    return moves.Clearance(False, _("It waits on other tasks.") if task.open_blockers else _("The task is on hold."))


def _require_base(kind: StepKind) -> None:
    """Refuse to begin on a base that lacks the blockers' work, unless a person has resumed it since."""
    enrollment = kind.visit.enrollment
    if enrollment.awaits_blockers:
        if not kind.visit.allowed_at:
            signals.workflow_starting.send(Enrollment, task=kind.task)
        enrollment.awaits_blockers = False
        with transaction.atomic():
            enrollment.row().update(awaits_blockers=False)
