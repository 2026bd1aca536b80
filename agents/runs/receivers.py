"""How runs react to answered gates, to restores, and to their worktree's setup."""

import contextlib

from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.acp.policy import Policy
from agents.job_queue import dispatcher
from agents.job_queue.services import finish_job, stop_job
from agents.job_queue.this_host import this_host
from agents.processes.models import Process
from agents.runs import services
from agents.runs.models import Run
from agents.runs.questions import answer_in_words, form_content, mark_heard
from agents.runs.restores import note_restore
from agents.runs.usage.budgets import allow_more
from agents.signals import checkpoint_restored, process_ended, run_ended
from agents.worktrees.checkpoints.restore_plan import Preview
from agents.worktrees.models import Checkpoint
from agents.worktrees.recipes import set_needs_setup
from agents.worktrees.services import put_away
from agents.worktrees.setup_state import has_changed_inputs
from tasks import signals
from tasks.lib.background import enqueue
from tasks.lib.errors import Refused
from tasks.models import Gate

LOG_SHOWN = 4000


@receiver(signals.gate_answered)
def act_on_answer(gate: Gate, **kwargs: object) -> None:
    if not (run := Run.objects.filter(gates=gate).first()):
        return
    is_approved = gate.state == Gate.State.APPROVED
    if gate.kind == Gate.Kind.PERMISSION and run.has_died:  # No worker has noticed yet, or none is left.
        raise Refused(_("The agent that asked has died. It asks again when its run goes on."))
    if gate.kind == Gate.Kind.QUESTION:
        if "field" in gate.detail:
            form_content(gate)  # An answer that does not fit is refused, and the gate stays open.
        pass_answers_on(run)
    elif gate.detail.get("plan") and gate.note:
        pass_plan_note_on(run, gate)
    elif gate.kind == Gate.Kind.RETRY and is_approved:
        services.retry_run(run)
    elif gate.kind == Gate.Kind.BUDGET and is_approved:
        allow_more(gate)
        dispatcher.dispatch()
    elif gate.kind == Gate.Kind.BUDGET:
        for parked in Run.objects.queued().filter(task__gates=gate):
            stop_job(parked)


@receiver(run_ended)
def pass_answers_on(run: Run, **kwargs: object) -> None:
    """Send answers that the agent ended its turn without as its next prompt. A workflow reads the comment."""
    if _unheard_answers(run):
        this_host.call_at_home(pass_answers_on_at_home, run.pk)


@transaction.atomic
def pass_answers_on_at_home(run_id: int) -> None:
    if unheard := _unheard_answers(run := Run.objects.get(pk=run_id)):
        prompt = "\n\n".join(f"You asked: {gate.title}\nMy answer: {answer_in_words(gate)}" for gate in unheard)
        with contextlib.suppress(Refused), transaction.atomic():  # Its worktree may be gone. The comment stays.
            _follow_up(run, prompt)
            for gate in unheard:
                mark_heard(gate)


def _unheard_answers(run: Run) -> list[Gate]:
    if run.visit_id or not Run.objects.filter(pk=run.pk, status=Run.Status.SUCCEEDED).exists():
        return []
    answered = run.gates.filter(kind=Gate.Kind.QUESTION, state__in=[Gate.State.APPROVED, Gate.State.REJECTED])
    return [gate for gate in answered if not gate.detail.get("is_heard")]


def pass_plan_note_on(run: Run, gate: Gate) -> None:
    """Queue what the person wrote about a plan as the next prompt, since ACP's answer to a request has no text."""
    if gate.state == Gate.State.APPROVED:
        _follow_up(run, f"A note on the plan that I approved:\n\n{gate.note}")
    else:
        modes = run.session.harness.offers.get("modes", []) if run.session.harness else []
        mode = "plan" if any(each["value"] == "plan" for each in modes) else run.mode
        _follow_up(run, f"Change the plan, and show it to me again:\n\n{gate.note}", mode)


def _follow_up(run: Run, prompt: str, mode: str = "") -> None:
    policy = None if run.permissions == Policy.READ else run.permissions
    services.start_run(
        run.task, prompt, session=run.session_id, model=run.model, mode=mode, effort=run.effort, permissions=policy
    )


@receiver(checkpoint_restored)
def mark_undone_turns(checkpoint: Checkpoint, undo: Checkpoint, preview: Preview, **kwargs: object) -> None:
    note_restore(checkpoint, undo, preview)


@receiver(process_ended)
def go_on_with_worktree(process: Process, **kwargs: object) -> None:
    if not process.is_of_recipe or not (worktree := process.worktree):
        return
    if process.kind == Process.Kind.TEARDOWN:
        enqueue(put_away, worktree.pk)
    elif process.status == Process.Status.SUCCEEDED or has_changed_inputs(worktree):
        # After a change of its lockfile, the agent may be the one to mend the setup.
        set_needs_setup(worktree, False)
    elif worktree.needs_setup:
        cause = _("The worktree’s setup did not finish, so the agent was not started. %(cause)s")
        error = cause % {"cause": process.error or _("It was stopped.")}
        for run in Run.objects.queued().chats().filter(session__worktree=worktree):
            finish_job(
                run, Run.Status.FAILED, error, evidence={"stderr": process.log[-LOG_SHOWN:], "process_id": process.pk}
            )
