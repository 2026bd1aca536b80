"""How the sandbox reacts to answered gates, new links, and work that has ended."""

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.confinement import post_checkout  # noqa: F401  (It has a receiver.)
from agents.confinement.gates import allow_always
from agents.confinement.services import run_again
from agents.job_queue import dispatcher
from agents.job_queue.services import finish_job
from agents.processes.models import Process
from agents.runs import trusted_repositories
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.sandbox.allowances import Allowance
from agents.signals import run_ended, session_changed, worktree_created
from agents.worktrees.models import Worktree
from agents.worktrees.services import put_away
from tasks import signals
from tasks.lib import provenance
from tasks.lib.background import enqueue
from tasks.models import Gate, Task
from tasks.services import gates


@receiver(signals.gate_answered)
def act_on_answer(gate: Gate, **kwargs: object) -> None:
    if not gate.is_of_sandbox:
        return
    is_approved = gate.state == Gate.State.APPROVED
    is_for_repository = gate.remember and gate.detail["repository_id"]
    if is_for_repository:
        allow_always(gate.detail["repository_id"], Allowance.parse(gate.detail["allowance"]))
    if gate.kind == Gate.Kind.UNSANDBOXED:
        for process in [] if is_approved else gate.processes.queued():
            finish_job(process, Process.Status.CANCELLED, error=_("You did not allow it to run with no sandbox."))
        dispatcher.dispatch()
    elif (asker := gate.processes.first()) and not asker.gates.open().exists():
        if is_approved:
            run_again(asker)
        if asker.kind == Process.Kind.TEARDOWN:
            enqueue(put_away, asker.worktree_id)
    same = {f"detail__{name}": gate.detail[name] for name in ("allowance", "repository_id")}
    if is_for_repository and (other := Gate.objects.open().filter(kind=gate.kind, **same).first()):
        gates.answer_gate(other, approve=True, remember=True)  # That answer comes by here too, for the next.


@receiver(signals.repositories_added)
def note_new_links(task: Task, repository_ids: set[int], **kwargs: object) -> None:
    trusted_repositories.note_new_links(task, repository_ids)


@receiver(worktree_created)
def confirm_link(worktree: Worktree, **kwargs: object) -> None:
    if provenance.is_person():
        trusted_repositories.confirm(worktree.task, [worktree.repository_id])


@receiver(run_ended)
def withdraw_after_stop(run: Run, **kwargs: object) -> None:
    asked = Gate.objects.filter(kind=Gate.Kind.ACCESS, runs=run, runs__status=Run.Status.CANCELLED)
    gates.withdraw(asked, _("the agent that asked has stopped"))


@receiver(session_changed)
def withdraw_after_removal(session: Session, **kwargs: object) -> None:
    if session.is_hidden:
        gates.withdraw(Gate.objects.filter(kind=Gate.Kind.ACCESS, runs__session=session), _("its session was removed"))


@receiver(signals.tasks_settled)
def withdraw_after_closing(task_ids: list[int], **kwargs: object) -> None:
    """Withdraw a closed task's sandbox questions, but not a teardown's, which runs after the closing."""
    asked = Gate.objects.open().filter(kind=Gate.Kind.ACCESS, task__in=task_ids).exclude(task__resolution="")
    if (asked := asked.exclude(processes__kind=Process.Kind.TEARDOWN)).exists():
        gates.withdraw(asked, _("its task was closed"))
