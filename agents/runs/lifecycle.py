"""What happens when a run is claimed, requeued, stopped or ended."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue import dispatcher
from agents.job_queue.kinds import Evidence, JobKind
from agents.job_queue.models import Host
from agents.job_queue.services import claim_job, finish_job
from agents.options import JOB_RETRIES
from agents.runs.closing_question import closing_question
from agents.runs.live.models import LiveAgent
from agents.runs.models import Run, RunEvent
from agents.runs.questions import ask
from agents.runs.search import index_ended_runs
from agents.runs.transcript import Transcript
from agents.runs.usage.budgets import ask_for_more, tasks_over_budget
from tasks.lib import disk, provenance
from tasks.lib.background import enqueue
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.models import Gate
from tasks.services import gates
from tasks.services.timeline import record


class RunLifecycle(JobKind[Run]):
    """The hooks by which the job queue ends, recovers and stops a run."""

    model = Run
    large_fields = ("prompt",)

    def before_finish(self, job: Run, error: str, evidence: Evidence) -> dict[str, object]:
        _close_attempt(job, RunEvent.Type.ERROR, error, {"stderr": "", **evidence})
        if error:
            return {"error": f"{error}\n\n{evidence.get('stderr', '')}".strip(), "waiting_for": ""}
        said = job.said(RunEvent.Type.MESSAGE) if job.kind == Run.Kind.CHAT else ""
        return {"error": "", "waiting_for": "", "question": closing_question(said)}

    def describe_end(self, job: Run) -> str:
        messages: dict[str, str] = {
            Run.Status.SUCCEEDED: _("%(name)s finished"),
            Run.Status.FAILED: _("%(name)s failed: %(cause)s"),
            Run.Status.CANCELLED: _("%(name)s was stopped"),
        }
        return messages[job.status] % {"name": _agent_name(job), "cause": job.error.partition("\n")[0]}

    def after_finish(self, job: Run) -> None:
        if job.status != Run.Status.SUCCEEDED and job.stop_reason != Run.STEERED and job.started_at:
            _drop_follow_ups(job)
        enqueue(index_ended_runs)
        has_spent = job.cost or job.unpriced_tokens
        if has_spent and job.status != Run.Status.CANCELLED and tasks_over_budget([job.task_id]):
            ask_for_more(job)
        signals.run_ended.send(Run, run=job)

    def after_cut_off(self, job: Run) -> None:
        is_away = Host.objects.filter(name=job.host, is_home=False).exists()
        full = "" if is_away else disk.was_full_since(job.heartbeat_at)
        if job.interrupt == Run.Interrupt.SHUTDOWN:
            pause_for_shutdown(job)
        elif job.interrupt or job.crashes < JOB_RETRIES.get():
            because = _("The worker died. The run goes on where it stopped.")
            if full:
                because = f"{full} {_('The run goes on where it stopped.')}"
            if is_away:
                because = _("The worker on %(host)s was lost. The run goes on from what it last sent.")
                because %= {"host": job.host}
            requeue(job, because, crashes=job.crashes + 1)
        else:
            _give_up(job, is_away, full)

    def require_stoppable(self, job: Run) -> None:
        provenance.require_person(_("Only a person can stop a run."))
        if not job.is_active:
            raise Refused(_("Run %(id)s has already ended.") % {"id": job.pk})

    def ask_to_stop(self, job: Run) -> bool:
        if (has_begun := super().ask_to_stop(job)) and job.interrupt != Run.Interrupt.CANCEL:
            record("run_stopping", _("Asked the agent to stop"), job.task_id, run_id=job.pk)
        return has_begun


@transaction.atomic
def claim(run_id: int, attempt: int, agent: LiveAgent | None = None) -> Run | None:
    """Take an offered run for this worker, and tell the timeline. If its session has a live agent, only that may."""
    if not agent and LiveAgent.objects.filter(session__runs=run_id).exists():
        return None
    if not claim_job(Run, run_id, attempt):
        return None
    run = Run.objects.select_related("task", "session__harness", "session__worktree__repository").get(pk=run_id)
    record("run_started", _("%(name)s started work") % {"name": _agent_name(run)}, run.task_id, run_id=run.pk)
    if agent:
        agent.run, agent.idle_since = run, None
        agent.this_attempt().update(run=run, idle_since=None, heartbeat_at=None)
    return run


def finish_interrupted(run: Run, interrupt: str) -> None:
    finish_job(run, Run.Status.CANCELLED, stop_reason=Run.STEERED if interrupt == Run.Interrupt.STEER else "cancelled")


@transaction.atomic
def requeue(run: Run, because: str, **fields: int) -> None:
    """Put the run back, to go on in its session as a new attempt. A run that was told to stop ends instead."""
    interrupt = Run.objects.values_list("interrupt", flat=True).get(pk=run.pk)
    if interrupt in (Run.Interrupt.CANCEL, Run.Interrupt.STEER):
        finish_interrupted(run, interrupt)
    elif current := run.lock_attempt():
        _close_attempt(current, RunEvent.Type.WARNING, because, {})
        run.unless_over().update(**run.as_requeued, **fields)
        record("run_requeued", because, run.task_id, run_id=run.pk)
        dispatcher.dispatch()


def pause_for_shutdown(run: Run) -> None:
    if Host.objects.filter(is_home=False).exists():
        requeue(
            run, _("The worker on %(host)s has stopped this run. It goes on where there is room.") % {"host": run.host}
        )
    else:
        requeue(run, _("Agentic was stopped. The run goes on when it is started again."))


def _give_up(run: Run, is_away: bool, full_disk: str) -> None:
    """Fail a run that has crashed too often, and ask the person whether to retry it."""
    cause = _("The worker died and no retry is left; retry it to go on where it stopped.")
    if full_disk:
        cause = f"{full_disk} {_('Retry the run to go on where it stopped.')}"
    if is_away:
        cause = _("The worker on %(host)s was lost, and no retry is left; retry it to go on from what it last sent.")
        cause %= {"host": run.host}
    finish_job(run, Run.Status.FAILED, cause)
    title = _("Retry run %(id)s? The disk was full.") if full_disk else _("Retry run %(id)s? Its worker died.")
    if not run.visit_id:  # A workflow parks at a gate of its own.
        ask(run, Gate.Kind.RETRY, title % {"id": run.pk}, {"reason": run.prompt[:300]})


def _drop_follow_ups(run: Run) -> None:
    """Cancel the prompts that were queued for after this turn, such as “and then push”. Each can be retried."""
    for follow_up in Run.objects.queued().filter(session_id=run.session_id, started_at=None, goes_first=False):
        transcript = Transcript(follow_up)
        transcript.add(RunEvent.Type.INFO, _("Not sent, because the turn before it did not finish."))
        transcript.flush()
        finish_job(follow_up, Run.Status.CANCELLED)


def _close_attempt(run: Run, type: str, last_words: str, data: JsonObject) -> None:
    """End the transcript of a locked attempt, and withdraw the questions that only its agent waited for."""
    transcript = Transcript(run)
    transcript.interrupt_tools()
    if last_words:
        transcript.add(type, last_words, data)
    transcript.flush()
    asked = run.gates.exclude(kind__in=[Gate.Kind.QUESTION, Gate.Kind.ACCESS])
    gates.withdraw(asked, _("the agent that asked has stopped"))


def _agent_name(run: Run) -> str:
    return run.session.harness.name if run.session.harness else _("The agent")
