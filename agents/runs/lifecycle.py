"""A run's moves between queued, running and ended. Each is one conditional write with its events."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue import dispatcher
from agents.job_queue.models import Host
from agents.options import JOB_RETRIES
from agents.runs.models import Run, RunEvent
from agents.runs.questions import ask
from agents.runs.search import index_ended_runs
from agents.runs.transcript import Transcript
from agents.runs.usage.budgets import ask_for_more, tasks_over_budget
from tasks.lib import disk
from tasks.lib.background import enqueue
from tasks.models import Gate
from tasks.services import gates
from tasks.services.timeline import record


@transaction.atomic
def claim(run_id: int, attempt: int) -> Run | None:
    if not Run.objects.claim(run_id, attempt):
        return None
    run = Run.objects.with_session().get(pk=run_id)
    record("run_started", _("%(name)s started work") % {"name": _agent_name(run)}, run.task_id, run_id=run.pk)
    return run


@transaction.atomic
def finish(run: Run, status: str, *, stop_reason: str = "", error: str = "", stderr: str = "", **links: int) -> bool:
    """End the run, if the attempt that `run` names is still its current one."""
    if not (current := _close_attempt(run, RunEvent.Type.ERROR, error, {"stderr": stderr, **links})):
        return False
    error = f"{error}\n\n{stderr}".strip() if error else ""
    _update(
        current,
        status=status,
        stop_reason=stop_reason[:100],
        error=error,
        ended_at=timezone.now(),
        interrupt="",
        waiting_for="",
    )
    messages: dict[str, str] = {
        Run.Status.SUCCEEDED: _("%(name)s finished"),
        Run.Status.FAILED: _("%(name)s failed: %(cause)s"),
        Run.Status.CANCELLED: _("%(name)s was stopped"),
    }
    message = messages[status] % {"name": _agent_name(current), "cause": error.partition("\n")[0]}
    record(f"run_{status}", message, run.task_id, run_id=run.pk)
    if status != Run.Status.SUCCEEDED and stop_reason != Run.STEERED and current.started_at:
        _drop_follow_ups(current)
    enqueue(index_ended_runs)
    if current.cost and status != Run.Status.CANCELLED and tasks_over_budget([run.task_id]):
        ask_for_more(current)
    signals.run_ended.send(Run, run=current)
    dispatcher.dispatch()
    return True


def finish_interrupted(run: Run, interrupt: str) -> None:
    finish(run, Run.Status.CANCELLED, stop_reason=Run.STEERED if interrupt == Run.Interrupt.STEER else "cancelled")


@transaction.atomic
def requeue(run: Run, because: str, **fields: Any) -> None:
    """Put the run back, to go on in its session as a new attempt."""
    interrupt = Run.objects.values_list("interrupt", flat=True).get(pk=run.pk)
    if interrupt in (Run.Interrupt.CANCEL, Run.Interrupt.STEER):
        finish_interrupted(run, interrupt)
    elif current := _close_attempt(run, RunEvent.Type.WARNING, because, {}):
        _update(current, **run.as_requeued, **fields)
        record("run_requeued", because, run.task_id, run_id=run.pk)
        dispatcher.dispatch()


@transaction.atomic
def recover(run: Run) -> None:
    """The process behind this attempt died: try again, or give up and ask the person."""
    if not (current := run.this_attempt().first()):
        return
    is_away = Host.objects.filter(name=current.host, is_home=False).exists()
    full = "" if is_away else disk.was_full_since(current.heartbeat_at)
    if current.interrupt == Run.Interrupt.SHUTDOWN:
        pause_for_shutdown(run)
    elif current.interrupt or current.crashes < JOB_RETRIES.get():
        because = _("The worker died. The run goes on where it stopped.")
        if full:
            because = f"{full} {_('The run goes on where it stopped.')}"
        if is_away:
            because = _("The worker on %(host)s was lost. The run goes on from what it last sent.") % {
                "host": current.host
            }
        requeue(run, because, crashes=current.crashes + 1)
    else:
        cause = _("The worker died and no retry is left; retry it to go on where it stopped.")
        if full:
            cause = f"{full} {_('Retry the run to go on where it stopped.')}"
        if is_away:
            cause = _(
                "The worker on %(host)s was lost, and no retry is left; retry it to go on from what it last sent."
            )
            cause %= {"host": current.host}
        finish(run, Run.Status.FAILED, error=cause)
        title = _("Retry run %(id)s? The disk was full.") if full else _("Retry run %(id)s? Its worker died.")
        if not current.visit_id:  # A workflow parks at a gate of its own.
            ask(current, Gate.Kind.RETRY, title % {"id": run.pk}, {"reason": current.prompt[:300]})


def pause_for_shutdown(run: Run) -> None:
    if Host.objects.filter(is_home=False).exists():
        requeue(
            run, _("The worker on %(host)s has stopped this run. It goes on where there is room.") % {"host": run.host}
        )
    else:
        requeue(run, _("Agentic was stopped. The run goes on when it is started again."))


def _drop_follow_ups(run: Run) -> None:
    """They were written for after this turn's work, such as “and then push”. Each keeps its Retry."""
    for follow_up in Run.objects.queued().filter(session_id=run.session_id, started_at=None, goes_first=False):
        transcript = Transcript(follow_up)
        transcript.add(RunEvent.Type.INFO, _("Not sent, because the turn before it did not finish."))
        transcript.flush()
        finish(follow_up, Run.Status.CANCELLED)


def _close_attempt(run: Run, type: str, last_words: str, data: dict[str, Any]) -> Run | None:
    # The lock waits for a batch of its transcript, which is written out of line.
    current = (
        Run.objects.active()
        .with_session()
        .select_for_update(of=["self"])
        .filter(pk=run.pk, attempt=run.attempt)
        .first()
    )
    if current:
        transcript = Transcript(current)
        transcript.interrupt_tools()
        if last_words:
            transcript.add(type, last_words, data)
        transcript.flush()
        gates.withdraw(
            current.gates.exclude(kind__in=[Gate.Kind.QUESTION, Gate.Kind.ACCESS]),
            _("the agent that asked has stopped"),
        )
    return current


def _update(run: Run, **fields: Any) -> None:
    Run.objects.filter(pk=run.pk).update(**fields)


def _agent_name(run: Run) -> str:
    return run.session.harness.name if run.session.harness else _("The agent")
