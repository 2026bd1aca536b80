"""Writes the timeline and the log of requests."""

from datetime import datetime, timedelta
from typing import TypedDict

from django.db import DatabaseError, transaction
from django.utils import timezone

from tasks.lib import disk
from tasks.lib.transactions import delete_in_batches
from tasks.models import Event, Operation, Task

OPERATIONS_KEPT_FOR = timedelta(days=90)


def record(type: str, message: str, task_id: int | None = None, /, **data: object) -> Event:
    """Add to the timeline. Call it in the transaction that makes the change."""
    event = Event.objects.create(task_id=task_id, type=type, message=message, data=data)
    if task_id:
        Task.with_deleted.filter(pk=task_id).update(updated_at=event.created_at)
    return event


@transaction.atomic  # So that it waits in line with the other writers.
def log_operation(method: str, path: str, status_code: int) -> None:
    """Log a request that tried to change something. A full disk is ignored, so that the answer stays the same."""
    try:
        Operation.objects.create(method=method, path=path[:500], status_code=status_code)
    except DatabaseError as error:
        if not disk.behind(error):
            raise


def prune_operations() -> None:
    delete_in_batches(Operation.objects.filter(created_at__lt=timezone.now() - OPERATIONS_KEPT_FOR).order_by())


class SummaryVersion(TypedDict):
    summary: str
    actor: str
    created_at: datetime


def summary_versions(task: Task, most: int = 200) -> list[SummaryVersion]:
    """Return each summary that the task has had, newest first, with who wrote it."""
    rewrites = task.events.filter(type__in=("context_updated", "snapshot_restored"), data__changes__has_key="summary")
    events = list(rewrites[:most])
    versions = [(each.data["changes"]["summary"]["to"], each) for each in events]
    if len(events) < most and (created := task.events.filter(type="created").first()):
        versions.append((events[-1].data["changes"]["summary"]["from"] if events else task.summary, created))
    return [{"summary": text, "actor": each.actor, "created_at": each.created_at} for text, each in versions if text]
