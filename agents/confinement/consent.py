"""The gate at which a command waits that would run an agent's code with no sandbox."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.confinement.gates import scope_of
from agents.job_queue.services import finish_job
from agents.processes.models import Process
from agents.sandbox.allowances import OUTSIDE, UNASKED, Allowance
from agents.signals import consent_gate_opening
from tasks.models import Gate
from tasks.services import gates


def wait_for_consent(process: Process) -> None:
    """Put a process that was just claimed back in the queue, behind a gate that shows the agent's lines."""
    shown: dict[str, object] = {}
    consent_gate_opening.send(Process, process=process, detail=shown)
    with transaction.atomic():
        asked = process.gates.filter(kind=Gate.Kind.UNSANDBOXED).first()
        if asked and asked.state == Gate.State.WITHDRAWN:
            finish_job(process, Process.Status.CANCELLED)
        elif process.this_attempt().update(**process.as_requeued, started_at=None) and not asked:
            ask_for_consent(process, **shown)


def ask_for_consent(process: Process, **shown: object) -> None:
    if process.kind == Process.Kind.POST_MERGE:
        title, always = _("Run the post-merge hook in your checkout?"), Allowance(OUTSIDE, process.subject)
        reason = _("It runs with all your rights, and may run what has just landed.")
    else:
        title, always = _("Run the agent’s code with no sandbox?"), Allowance(UNASKED)
        reason = _(
            "It would run with all your rights, and an agent has changed what it may run. "
            "A yes also holds for the task’s other commands, until an agent works on it again."
        )
    detail = {"reason": reason, "command": process.command, "allowance": str(always), "process_id": process.pk}
    detail |= scope_of(process.repository_id, process.task_id) | shown
    process.gates.add(gates.open_gate(Gate.Kind.UNSANDBOXED, title, process.task_id, detail))
