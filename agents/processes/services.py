"""Starts processes, waits for them to stop, and prunes their logs."""

import contextlib
from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.job_queue import dispatcher
from agents.job_queue.services import stop_job
from agents.options import LOG_DAYS, SETUP_TIMEOUT
from agents.processes.models import Process, ProcessQuerySet
from items.refresh.queue import wait_until
from tasks.lib import disk, provenance
from tasks.lib.errors import Refused
from tasks.lib.transactions import delete_in_batches
from tasks.models.task import is_in_flight
from tasks.services.timeline import record

if TYPE_CHECKING:
    from agents.worktrees.models import Worktree

STOP_SECONDS = 8
PRUNED_AT_ONCE = 100


@transaction.atomic
def start_process(kind: str, command: str, worktree: "Worktree | None", **fields: object) -> Process:
    """Queue a command. `fields` are the process's own; without a worktree they must give its `cwd`."""
    provenance.require_person(_("Only a person can start a command."))
    if worktree and worktree.is_untrusted:
        raise Refused(_("%(name)s is a stranger’s code, so no command is run in it.") % {"name": worktree})
    place = {"cwd": worktree.path, "task_id": worktree.task_id} if worktree else {}
    fields = {**place, "time_limit": SETUP_TIMEOUT.get(), **fields}
    process = Process.objects.create(kind=kind, command=command, worktree=worktree, **fields)
    if process.is_in_timeline:
        message = _("%(kind)s started") % {"kind": process.get_kind_display()}
        record("process_queued", message, process.task_id, process_id=process.pk)
    dispatcher.dispatch()
    return process


def full_disk_behind(process: Process) -> disk.DiskFull | None:
    """Return the full disk on which a process of this machine has just failed, if that was the cause."""
    if process.host not in ("", settings.HOST_NAME):
        return None
    repository = process.worktree.repository.path if process.worktree else ""
    return disk.behind_output(f"{process.log}\n{process.error}", process.cwd, repository)


def stop_and_wait(processes: ProcessQuerySet) -> None:
    for process in processes.active().light():
        with contextlib.suppress(Refused):
            stop_job(process)
    wait_until(lambda: not processes.active().exists(), STOP_SECONDS)


def prune() -> None:
    """Delete old processes. One that another row tells of stays, without its log."""
    old = Process.objects.filter(ended_at__lt=timezone.now() - timedelta(days=LOG_DAYS.get()))
    delete_in_batches(old.filter(kind__in=Process.STANDING_ALONE, schedule_run=None).light())
    logged = old.filter(~is_in_flight("task"), schedule_run=None, log_length__gt=0)
    while ids := list(logged.values_list("pk", flat=True)[:PRUNED_AT_ONCE]):
        note = _("The log was removed after %(days)s days.") % {"days": LOG_DAYS.get()}
        Process.objects.filter(pk__in=ids).update(log=f"[{note}]", log_length=0)
