"""Going on with a command that failed in its sandbox, once a person has widened that."""

import contextlib
import os

from django.db import transaction
from django.utils.translation import gettext as _

from agents.confinement.gates import allow_always, scope_of
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.sandbox.allowances import OUTSIDE, Allowance
from agents.signals import command_allowed, sandbox_widened
from agents.worktrees.models import Worktree
from agents.worktrees.recipes import start_setup
from tasks.lib import provenance
from tasks.lib.errors import Refused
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
        if any(has_gone_on for _receiver, has_gone_on in command_allowed.send(Process, process=process)):
            return
        if process.kind == Process.Kind.SETUP and process.worktree:
            start_setup(process.worktree)
        elif process.kind == Process.Kind.TEARDOWN and process.worktree:
            if process.worktree.removed_at and os.path.isdir(process.cwd):
                start_process(process.kind, process.command, process.worktree)
        elif process.kind == Process.Kind.DEV and process.worktree and not process.worktree.removed_at:
            if not process.worktree.processes.active().filter(kind=process.kind).exists():
                start_process(process.kind, process.command, process.worktree, env=process.env, time_limit=0)
        else:
            sandbox_widened.send(Process, process=process)
