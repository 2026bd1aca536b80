"""How this area reacts to what happens in `tasks`."""

import time
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.models import Run
from agents.runs import services
from agents.worktrees.checkpoints import restore_worktree
from agents.worktrees.services import remove_worktree, require_removable
from tasks import signals
from tasks.errors import Refused
from tasks.models import Gate, Repository, Task

STOP_SECONDS = 8


@receiver(signals.task_deleting)
def put_work_away(task: Task, **kwargs: Any) -> None:
    with transaction.atomic():
        for run in task.runs.active():
            services.cancel_run(run)
    deadline = time.monotonic() + STOP_SECONDS
    while task.runs.active().exists():
        if time.monotonic() > deadline:
            raise Refused(_("The task’s agent has not stopped yet; try again in a moment."))
        time.sleep(0.1)
    worktrees = list(task.worktrees.active())
    for worktree in worktrees:
        require_removable(worktree)
    for worktree in worktrees:
        remove_worktree(worktree, with_task=True)


@receiver(signals.task_restored)
def bring_work_back(task: Task, **kwargs: Any) -> None:
    for worktree in task.worktrees.filter(removed_with_task=True, checkpoints__isnull=False).distinct():
        try:
            restore_worktree(worktree)
        except Refused as cause:
            raise Refused(
                _("The task is back, but its worktree %(branch)s is not: %(cause)s")
                % {"branch": worktree, "cause": cause}
            ) from None


@receiver(signals.repository_removing)
def keep_repository_in_use(repository: Repository, **kwargs: Any) -> None:
    if worktree := repository.worktrees.active().first():
        raise Refused(
            _("Task %(id)s has a worktree of %(name)s; remove that first.")
            % {"id": worktree.task_id, "name": repository}
        )


@receiver(signals.gate_answered)
def retry_when_approved(gate: Gate, **kwargs: Any) -> None:
    if gate.kind == Gate.Kind.RETRY and gate.state == Gate.State.APPROVED:
        services.retry_run(Run.objects.get(gates=gate))
