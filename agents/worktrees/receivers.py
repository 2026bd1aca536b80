"""How worktrees follow their task and their repository."""

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.worktrees import orphans
from agents.worktrees.checkpoints.services import restore_worktree
from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import Repository, Task


@receiver(signals.task_restored)
def bring_work_back(task: Task, **kwargs: object) -> None:
    for worktree in task.worktrees.filter(removed_with_task=True):
        if not worktree.checkpoints.exists() and not orphans.is_marked(worktree):
            continue
        try:
            restore_worktree(worktree)
        except Refused as cause:
            raise Refused(
                _("The task is back, but its worktree %(branch)s is not: %(cause)s")
                % {"branch": worktree, "cause": cause}
            ) from None


@receiver(signals.repository_removing)
def keep_repository_in_use(repository: Repository, **kwargs: object) -> None:
    if worktree := repository.worktrees.active().first():
        raise Refused(
            _("Task %(id)s has a worktree of %(name)s; remove that first.")
            % {"id": worktree.task_id, "name": repository}
        )
