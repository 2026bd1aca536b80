"""Hides a task and brings it back. `restructure` and snapshots build on these steps."""

from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import Task
from tasks.services import gates
from tasks.services.dependencies import drop_links_that_close_cycles
from tasks.services.status import one_change, settle
from tasks.services.timeline import record


def hide(task: Task, message: str = "", **data: int) -> None:
    """Mark a task as deleted. Call it in a transaction, after sending `task_deleting` outside it."""
    if Task.objects.filter(pk=task.pk).update(deleted_at=timezone.now()):
        gates.withdraw(task.gates.all(), _("its task was deleted"))
        record("deleted", message or _("Deleted the task"), task.pk, **data)
        settle(task.pk)


def unhide(task: Task) -> bool:
    """Bring back a task, and return whether it was deleted. Call it in a transaction, then send `task_restored`."""
    if not Task.with_deleted.filter(pk=task.pk).exclude(deleted_at=None).update(deleted_at=None):
        return False
    drop_links_that_close_cycles(task)
    record("restored", _("Restored the task"), task.pk)
    signals.repositories_changed.send(Task, task_ids=[task.pk])
    settle(task.pk)
    return True


def undelete(task: Task) -> Task:
    with one_change():
        if not unhide(task):
            raise Refused(_("Task %(id)s is not deleted.") % {"id": task.pk})
    task.refresh_from_db()
    signals.task_restored.send(Task, task=task)
    return task
