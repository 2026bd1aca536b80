"""A run's moves between queued, running and ended. Each is one conditional write with its events."""

import os
import socket
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Run, RunEvent
from agents.options import JOB_RETRIES
from agents.runs import queue
from agents.runs.transcript import Transcript
from tasks.models import Gate
from tasks.services import gates
from tasks.services.timeline import record


@transaction.atomic
def claim(run_id: int, attempt: int) -> Run | None:
    """Take the run, unless another worker has, or it was stopped meanwhile."""
    now = timezone.now()
    waiting = Run.objects.queued().filter(pk=run_id, attempt=attempt).exclude(offered_at=None)
    if not waiting.update(status=Run.Status.RUNNING, heartbeat_at=now, host=socket.gethostname(), pid=os.getpid()):
        return None
    Run.objects.filter(pk=run_id, started_at=None).update(started_at=now)
    run = Run.objects.with_session().get(pk=run_id)
    record("run_started", _("%(name)s started work") % {"name": _agent_name(run)}, run.task_id, run_id=run.pk)
    return run


@transaction.atomic
def finish(run: Run, status: str, *, stop_reason: str = "", error: str = "", stderr: str = "") -> bool:
    """End the run, if the attempt that `run` names is still its current one."""
    if not (current := _close_attempt(run, RunEvent.Type.ERROR, error, {"stderr": stderr})):
        return False
    error = f"{error}\n\n{stderr}".strip() if error else ""
    _update(current, status=status, stop_reason=stop_reason[:100], error=error, ended_at=timezone.now(), interrupt="")
    messages: dict[str, str] = {
        Run.Status.SUCCEEDED: _("%(name)s finished"),
        Run.Status.FAILED: _("%(name)s failed: %(cause)s"),
        Run.Status.CANCELLED: _("%(name)s was stopped"),
    }
    message = messages[status] % {"name": _agent_name(current), "cause": error.partition("\n")[0]}
    record(f"run_{status}", message, run.task_id, run_id=run.pk)
    queue.dispatch()
    return True


@transaction.atomic
def requeue(run: Run, because: str, **fields: Any) -> None:
    """Put the run back, to go on in its session as a new attempt."""
    if Run.objects.filter(pk=run.pk, interrupt=Run.Interrupt.CANCEL).exists():
        finish(run, Run.Status.CANCELLED)
    elif current := _close_attempt(run, RunEvent.Type.WARNING, because, {}):
        _update(current, status=Run.Status.QUEUED, attempt=run.attempt + 1, offered_at=None, interrupt="", **fields)
        record("run_requeued", because, run.task_id, run_id=run.pk)
        queue.dispatch()


@transaction.atomic
def recover(run: Run) -> None:
    """The process behind this attempt died: try again, or give up and ask the person."""
    if not (current := run.this_attempt().first()):
        return
    if current.interrupt == Run.Interrupt.SHUTDOWN:
        pause_for_shutdown(run)
    elif current.interrupt or current.crashes < JOB_RETRIES.get():
        requeue(run, _("The worker died. The run goes on where it stopped."), crashes=current.crashes + 1)
    else:
        cause = _("The worker died and no retry is left; retry it to go on where it stopped.")
        finish(run, Run.Status.FAILED, error=cause)
        title = _("Retry run %(id)s? Its worker died.") % {"id": run.pk}
        ask(current, Gate.Kind.RETRY, title, {"reason": current.prompt[:300]})


def pause_for_shutdown(run: Run) -> None:
    requeue(run, _("Agentic was stopped. The run goes on when it is started again."))


@transaction.atomic
def ask(run: Run, kind: str, title: str, detail: dict[str, Any]) -> Gate:
    gate = gates.open_gate(kind, title, run.task_id, {**detail, "run_id": run.pk})
    run.gates.add(gate)
    return gate


def _close_attempt(run: Run, type: str, last_words: str, data: dict[str, Any]) -> Run | None:
    current = Run.objects.active().with_session().filter(pk=run.pk, attempt=run.attempt).first()
    if current:
        transcript = Transcript(current)
        transcript.interrupt_tools()
        if last_words:
            transcript.add(type, last_words, data)
        transcript.flush()
        gates.withdraw(current.gates.all(), _("the agent that asked has stopped"))
    return current


def _update(run: Run, **fields: Any) -> None:
    Run.objects.filter(pk=run.pk).update(**fields)


def _agent_name(run: Run) -> str:
    return run.session.harness.name if run.session.harness else _("The agent")
