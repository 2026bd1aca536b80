"""Going on with a command that failed in its sandbox, once a person has widened that."""

import contextlib
import os

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Process, Visit, Worktree
from agents.processes.services import start_process
from agents.sandbox.allowances import OUTSIDE, Allowance
from agents.sandbox.asking import allow_always, scope_of
from agents.signals import sandbox_widened
from agents.workflows.services import try_again
from agents.workflows.waking import wake_task
from agents.worktrees.recipes import start_setup
from tasks import provenance
from tasks.errors import Refused
from tasks.models import Gate
from tasks.services import gates


@transaction.atomic
def let_out(process: Process) -> Process:
    """Run this command with no sandbox from now on: in its repository, or in its task if it has none."""
    provenance.require_person(_("Only a person can let a command out of the sandbox."))
    if not process.has_failed_in_sandbox:
        raise Refused(_("Process %(id)s has not failed in a sandbox.") % {"id": process.pk})
    allowance = Allowance(OUTSIDE, process.subject)
    if repository_id := process.repository_id:
        allow_always(repository_id, allowance)
    else:
        detail = {"allowance": str(allowance), **scope_of(None, process.task_id)}
        gate = gates.open_gate(Gate.Kind.ACCESS, allowance.question, process.task_id, detail)
        gates.answer_gate(gate, approve=True, remember=True)
    gates.withdraw(process.gates.all(), _("its command now runs outside the sandbox"))
    run_again(process)
    return process


def run_again(process: Process) -> None:
    """Go on with what failed, now that it may reach more. If that cannot be, the allowance still holds."""
    if process.status != Process.Status.FAILED:
        return
    with contextlib.suppress(Refused), transaction.atomic():
        if process.kind == Process.Kind.CHECK:  # Its setup may have lacked the same, without failing.
            Worktree.objects.filter(pk=process.worktree_id or 0).update(needs_clean_copy=True)
        parked = Visit.objects.live().filter(enrollment__task=process.task_id or 0, status=Visit.Status.PARKED)
        if process.kind != Process.Kind.TEARDOWN and (
            visit := parked.filter(gate__created_at__gte=process.created_at)
            .exclude(state__has_key="asks_to_land")
            .first()
        ):
            try_again(visit)
            wake_task(process.task_id)
        elif process.kind == Process.Kind.SETUP and process.worktree:
            start_setup(process.worktree)
        elif process.kind == Process.Kind.TEARDOWN and process.worktree:
            if process.worktree.removed_at and os.path.isdir(process.cwd):
                start_process(process.kind, process.command, process.worktree)
        elif process.kind == Process.Kind.DEV and process.worktree and not process.worktree.removed_at:
            if not process.worktree.processes.active().filter(kind=process.kind).exists():
                start_process(process.kind, process.command, process.worktree, env=process.env, time_limit=0)
        else:
            sandbox_widened.send(Process, process=process)
