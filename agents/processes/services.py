"""A process's moves between queued, running and ended."""

import contextlib
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue import dispatcher
from agents.options import JOB_RETRIES, LOG_DAYS, SETUP_TIMEOUT
from agents.processes.models import Process, ProcessQuerySet
from items.refresh.queue import wait_until
from tasks.lib import disk, provenance
from tasks.lib.errors import Refused
from tasks.lib.transactions import delete_in_batches
from tasks.models import Gate
from tasks.models.task import is_in_flight
from tasks.services import gates
from tasks.services.timeline import record

if TYPE_CHECKING:
    from agents.worktrees.models import Worktree

STOP_SECONDS = 8
PRUNED_AT_ONCE = 100


@transaction.atomic
def start_process(kind: str, command: str, worktree: "Worktree | None", **fields: Any) -> Process:
    """Without a worktree, give its `cwd`."""
    provenance.require_person(_("Only a person can start a command."))
    if worktree and worktree.is_untrusted:
        raise Refused(_("%(name)s is a stranger’s code, so no command is run in it.") % {"name": worktree})
    place = {"cwd": worktree.path, "task_id": worktree.task_id} if worktree else {}
    fields = {**place, "time_limit": SETUP_TIMEOUT.get(), **fields}
    process = Process.objects.create(kind=kind, command=command, worktree=worktree, **fields)
    _record(process, "process_queued", _("%(kind)s started"))
    dispatcher.dispatch()
    return process


@transaction.atomic
def stop_process(process: Process) -> Process:
    provenance.require_person(_("Only a person can stop a command."))
    process.refresh_from_db()
    if not process.is_active:
        raise Refused(_("Process %(id)s has already ended.") % {"id": process.pk})
    if not process.this_attempt().update(interrupt=Process.Interrupt.CANCEL):
        finish(process, Process.Status.CANCELLED)
    process.refresh_from_db()
    return process


@transaction.atomic
def finish(process: Process, status: str, exit_code: int | None = None, error: str = "") -> None:
    current = Process.objects.active().filter(pk=process.pk, attempt=process.attempt)
    if current.update(status=status, exit_code=exit_code, error=error, ended_at=timezone.now(), interrupt=""):
        process.refresh_from_db()
        messages: dict[str, str] = {
            Process.Status.SUCCEEDED: _("%(kind)s finished"),
            Process.Status.FAILED: _("%(kind)s failed: %(cause)s"),
            Process.Status.CANCELLED: _("%(kind)s was stopped"),
        }
        _record(process, f"process_{status}", messages[status])
        gates.withdraw(process.gates.filter(kind=Gate.Kind.UNSANDBOXED), _("its command was stopped"))
        signals.process_ended.send(Process, process=process)
        dispatcher.dispatch()


@transaction.atomic
def recover(process: Process) -> None:
    """It was cut off. Setup and teardown commands are meant to be run again, so they are, and the log says so."""
    if not (current := process.this_attempt().first()):
        return
    has_crashed = current.interrupt != Process.Interrupt.SHUTDOWN
    if current.interrupt == Process.Interrupt.CANCEL:
        finish(current, Process.Status.CANCELLED)
    elif current.kind in Process.STANDING_ALONE and not has_crashed:
        status = Process.Status.CANCELLED if current.kind in Process.OPEN_ENDED else Process.Status.FAILED
        finish(current, status, error=_("It ended with Agentic."))
    elif not current.is_of_recipe or (has_crashed and current.crashes >= JOB_RETRIES.get()):
        current.this_attempt().update(crashes=current.crashes + 1)
        finish(current, Process.Status.FAILED, error=disk.was_full_since(current.heartbeat_at) or _("Its worker died."))
    else:
        log = f"{current.log}\n[{_('Agentic was cut off here, and runs the command again.')}]\n"
        current.this_attempt().update(**current.as_requeued, crashes=current.crashes + has_crashed, log=log)
        dispatcher.dispatch()


def full_disk_behind(process: Process) -> disk.DiskFull | None:
    """If one that has just failed on this machine did so for want of room."""
    if process.host not in ("", settings.HOST_NAME):
        return None
    repository = process.worktree.repository.path if process.worktree else ""
    return disk.behind_output(f"{process.log}\n{process.error}", process.cwd, repository)


def stop_and_wait(processes: ProcessQuerySet) -> None:
    for process in processes.active().light():
        with contextlib.suppress(Refused):
            stop_process(process)
    wait_until(lambda: not processes.active().exists(), STOP_SECONDS)


def prune() -> None:
    """The hourly job. A process that another row tells of stays, without its log."""
    old = Process.objects.filter(ended_at__lt=timezone.now() - timedelta(days=LOG_DAYS.get()))
    delete_in_batches(old.filter(kind__in=Process.STANDING_ALONE, firing=None).light())
    logged = old.filter(~is_in_flight("task"), firing=None, log_length__gt=0)
    while ids := list(logged.values_list("pk", flat=True)[:PRUNED_AT_ONCE]):
        note = _("The log was removed after %(days)s days.") % {"days": LOG_DAYS.get()}
        Process.objects.filter(pk__in=ids).update(log=f"[{note}]", log_length=0)


def _record(process: Process, type: str, message: str) -> None:
    facts = {"kind": process.get_kind_display(), "cause": process.error}
    if process.is_of_recipe or process.kind in Process.STANDING_ALONE:  # A step's job tells the timeline itself.
        record(type, message % facts, process.task_id, process_id=process.pk)
