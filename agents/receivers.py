"""Stops a task's agents and removes its worktrees when the task is deleted."""

import time

from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.processes.services import STOP_SECONDS
from agents.workflows import moves
from agents.workflows.models import Enrollment
from agents.worktrees.services import remove_worktree, require_removable
from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import Task


@receiver(signals.task_deleting)
def put_work_away(task: Task, **kwargs: object) -> None:
    with transaction.atomic():
        for enrollment in Enrollment.objects.active().filter(task=task):
            moves.stop(enrollment, _("Its task was deleted."))
        for run in task.runs.active():
            stop_job(run)
        for process in task.processes.active().filter(kind__in=[Process.Kind.SETUP, *Process.BY_HAND]):
            stop_job(process)
    deadline = time.monotonic() + STOP_SECONDS
    stopping = task.processes.active().filter(kind__in=[Process.Kind.SETUP, Process.Kind.STEP, *Process.BY_HAND])
    while task.runs.active().exists() or stopping.exists():
        if time.monotonic() > deadline:
            raise Refused(_("The task’s agent has not stopped yet; try again in a moment."))
        time.sleep(0.1)
    worktrees = list(task.worktrees.active())
    for worktree in worktrees:
        require_removable(worktree)
    for worktree in worktrees:
        remove_worktree(worktree, with_task=True)
