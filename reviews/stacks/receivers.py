"""Signal receivers by which stacks follow workflows and tasks, and answer the autopilot."""

import contextlib

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from agents import signals
from agents.autopilot.models import Autopilot
from agents.job_queue.services import stop_job
from agents.runs.models import Run
from agents.workflows.models import Enrollment, Visit
from agents.workflows.moves import Clearance
from agents.workflows.wake_ups import wake
from agents.worktrees.models import StackBase, was_stacked
from reviews.landing.models import Landing
from reviews.stacks import graph, jobs
from reviews.stacks.steering import clearance_for
from tasks.lib.background import enqueue_long
from tasks.lib.errors import Refused
from tasks.models import Status, Task
from tasks.signals import tasks_settled


@receiver(signals.stackable_wanted)
def offer_stackable(autopilot: Autopilot, tasks: QuerySet[Task], **kwargs: object) -> QuerySet[Task, int]:
    return graph.stackable(tasks, autopilot.stack_depth).values_list("pk", flat=True)


@receiver(signals.stacks_wanted)
def name_tasks_below(task_ids: list[int], **kwargs: object) -> dict[int, list[int]]:
    return graph.stacked_on(task_ids)


@receiver(signals.workflow_advancing)
def steer(enrollment: Enrollment, task: Task, visits: list[Visit], **kwargs: object) -> Clearance | None:
    return clearance_for(enrollment, task, visits)


@receiver(signals.workflow_status_changed)
def follow_workflow(task_id: int, **kwargs: object) -> None:
    _wake(graph.above([task_id]))


@receiver(signals.run_ended)
def follow_run(run: Run, **kwargs: object) -> None:
    if run.task_id and not run.visit_id and _has_stacks():
        _wake({run.task_id, *graph.above([run.task_id])})


@receiver(tasks_settled)
def follow_tasks(task_ids: list[int], **kwargs: object) -> None:
    if _has_stacks():  # Every write comes by here.
        _stop_landings_above(task_ids)
        stacked = Task.objects.filter(was_stacked(), pk__in=task_ids).values_list("pk", flat=True)
        _wake({*stacked, *graph.above(task_ids)})


def _has_stacks() -> bool:
    return StackBase.objects.filter(worktree__removed_at=None, worktree__task__resolution="").exists()


def _wake(task_ids: set[int]) -> None:
    if task_ids:
        wake(Enrollment.objects.filter(task__in=task_ids))
        for pk in jobs.handed_in().filter(pk__in=task_ids).values_list("pk", flat=True):
            enqueue_long(jobs.follow, pk)


def _stop_landings_above(task_ids: list[int]) -> None:
    """Stop the landings of work that is stacked on a cancelled task, which no longer blocks them."""
    dropped = Task.with_deleted.filter(Q(resolution=Status.CANCELLED) | Q(deleted_at__isnull=False), pk__in=task_ids)
    if ids := set(dropped.values_list("pk", flat=True)):
        for landing in Landing.objects.active().filter(kind=Landing.Kind.LAND, task__in=graph.above(ids)):
            newest = StackBase.objects.filter(worktree__task=landing.task_id).first()
            if newest and ids.intersection(newest.task_ids):
                with contextlib.suppress(Refused):  # Its branch is moving already.
                    stop_job(landing)
