"""What wakes a workflow."""

from django.db.models import Exists, OuterRef, Q
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.processes.models import Process
from agents.runs.models import Run
from agents.signals import command_allowed
from agents.workflows import moves, services
from agents.workflows.gate_summary import restate
from agents.workflows.models import Enrollment, Visit
from agents.workflows.services import try_again
from agents.workflows.wake_ups import wake, wake_task
from tasks import signals as task_signals
from tasks.lib.errors import Refused
from tasks.models import Dependency, Gate, Task


@receiver(signals.run_ended)
def look_after_run(run: Run, **kwargs: object) -> None:
    wake(Enrollment.objects.filter(task=run.task_id or 0, status=Enrollment.Status.RUNNING))


@receiver(signals.agent_settled)
def look_after_agent(task_id: int | None, **kwargs: object) -> None:
    wake(Enrollment.objects.filter(task=task_id or 0, status=Enrollment.Status.RUNNING))


@receiver(signals.process_ended)
def look_after_process(process: Process, **kwargs: object) -> None:
    if process.is_of_recipe or process.kind == Process.Kind.STEP:
        wake_task(process.task_id)


@receiver(signals.run_queued)
def take_follow_up(run: Run, **kwargs: object) -> None:
    """Make a person's prompt or retry in a step's session part of that step, and unpark the step."""
    if run.visit_id or run.kind != Run.Kind.CHAT:
        return
    # By the step's name, since a visit that is parked at its cap has had no run.
    own = Visit.objects.filter(enrollment=OuterRef("enrollment"), name=OuterRef("name"), runs__session=run.session_id)
    is_its_step = Q(runs__session=run.session_id) | Q(Exists(own), status=Visit.Status.PARKED)
    if visit := Visit.objects.live().filter(is_its_step, enrollment__task=run.task_id or 0).first():
        run.visit = visit
        Run.objects.filter(pk=run.pk).update(visit=visit)
        if visit.status == Visit.Status.PARKED and not run.is_waking:
            moves.unpark(visit, status=Visit.Status.RUNNING, state={}, outcome="", began_at=timezone.now())
        else:
            moves.change(visit)


@receiver(task_signals.gate_answered)
def act_on_answer(gate: Gate, **kwargs: object) -> None:
    if not (visit := Visit.objects.live().filter(gate=gate).first()):
        return
    if gate.kind == Gate.Kind.WORKFLOW:
        moves.change(visit, status=Visit.Status.RUNNING)
        moves.show_status(visit.enrollment)
    elif gate.state == Gate.State.APPROVED:
        services.try_again(visit)
    else:
        moves.stop(visit.enrollment, _("You stopped it."))
    wake(visit.enrollment.row())


@receiver(task_signals.task_approving)
def point_to_gate(task: Task, **kwargs: object) -> None:
    """Refuse to approve a task whose workflow waits at a gate, since that would leave the work unlanded."""
    if gate := Gate.objects.open().filter(task=task, kind=Gate.Kind.WORKFLOW).first():
        cause = _("Its workflow asks “%(question)s”; answer gate %(id)s, or stop the workflow to approve without it.")
        raise Refused(cause % {"question": gate, "id": gate.pk})


@receiver(task_signals.tasks_settled)
def follow_tasks(task_ids: list[int], **kwargs: object) -> None:
    """Wake the workflows whose task was closed or unblocked, so that they stop or begin."""
    active = Enrollment.objects.active()
    if active.exists():  # Every write comes by here.
        ended = Task.with_deleted.filter(pk__in=task_ids).exclude(resolution="", deleted_at=None)
        near = Q(task__in=task_ids) | Q(task__in=Dependency.objects.filter(before__in=task_ids).values("after"))
        wake(active.filter(Q(task__in=ended) | Q(near, status=Enrollment.Status.BLOCKED)))
        restate(task_ids)


@receiver(command_allowed)
def resume_after_allowance(process: Process, **kwargs: object) -> bool:
    """Resume the workflow that parked on this command's failure, and return whether there was one."""
    parked = Visit.objects.live().filter(enrollment__task=process.task_id or 0, status=Visit.Status.PARKED)
    visit = parked.filter(gate__created_at__gte=process.created_at).exclude(state__has_key="asks_to_land").first()
    if not visit or process.kind == Process.Kind.TEARDOWN:
        return False
    try_again(visit)
    wake_task(process.task_id)
    return True
