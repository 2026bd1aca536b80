"""What follows a person's answer to a sandbox's gate."""

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.models import Process
from agents.processes.services import finish
from agents.runs import queue
from agents.sandbox.allowances import Allowance
from agents.sandbox.asking import allow_always
from agents.sandbox.services import run_again
from tasks import signals
from tasks.models import Gate
from tasks.services import gates


@receiver(signals.gate_answered)
def act_on_answer(gate: Gate, **kwargs: object) -> None:
    if not gate.is_of_sandbox:
        return
    is_approved = gate.state == Gate.State.APPROVED
    if gate.remember:
        allow_always(gate.detail["repository_id"], Allowance.parse(gate.detail["allowance"]))
    if gate.kind == Gate.Kind.UNSANDBOXED:
        for process in [] if is_approved else gate.processes.queued():
            finish(process, Process.Status.CANCELLED, error=_("You did not allow it to run with no sandbox."))
        queue.dispatch()
    elif is_approved and (asker := gate.processes.first()) and not asker.gates.open().exists():
        run_again(asker)


@receiver(signals.tasks_settled)
def withdraw_questions(task_ids: list[int], **kwargs: object) -> None:
    if (
        asked := Gate.objects.open().filter(kind=Gate.Kind.ACCESS, task__in=task_ids).exclude(task__resolution="")
    ).exists():
        gates.withdraw(asked, _("its task was closed"))
