"""Keeps the stack in step with its tasks."""

from django.dispatch import receiver

from stack.services import follow_tasks
from tasks import signals


@receiver(signals.tasks_settled)
def keep_membership(task_ids: list[int], **kwargs: object) -> None:
    follow_tasks(task_ids)
