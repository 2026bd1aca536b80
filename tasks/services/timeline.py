from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from tasks.models import Event, Operation, Task

OPERATIONS_KEPT_FOR = timedelta(days=90)


def record(type: str, message: str, task_id: int | None = None, /, **data: Any) -> Event:
    """Add to the timeline. Call it in the transaction that makes the change."""
    event = Event.objects.create(task_id=task_id, type=type, message=message, data=data)
    if task_id:
        Task.with_deleted.filter(pk=task_id).update(updated_at=event.created_at)
    return event


@transaction.atomic  # So that it waits in line with the other writers.
def log_operation(method: str, path: str, status_code: int) -> None:
    Operation.objects.create(method=method, path=path[:500], status_code=status_code)


def prune_operations() -> None:
    old = Operation.objects.filter(created_at__lt=timezone.now() - OPERATIONS_KEPT_FOR).order_by()
    while batch := list(old.values_list("pk", flat=True)[:500]):
        Operation.objects.filter(pk__in=batch).delete()
