"""Signal receivers by which checks follow tasks, worktrees and answered gates."""

import contextlib

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.job_queue import dispatcher
from agents.processes.models import Process
from agents.signals import consent_gate_opening, landing_gate_opening, sandbox_widened, worktree_created
from agents.worktrees.models import Worktree
from reviews.verification import steps
from reviews.verification.defaults import apply_defaults, follow_defaults, skip_untouched
from reviews.verification.integrity import services as integrity
from reviews.verification.models import Step, Verification
from reviews.verification.services import verify
from reviews.verification.staleness import expire_stale
from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import Gate, Task


@receiver(signals.task_approving)
def hash_again(task: Task, **kwargs: object) -> None:
    skip_untouched(task)
    expire_stale(task)


@receiver(signals.repositories_changed)
def follow_repositories(task_ids: list[int], **kwargs: object) -> None:
    follow_defaults(task_ids)


@receiver(worktree_created)
def add_default_checks(worktree: Worktree, **kwargs: object) -> None:
    apply_defaults([worktree.task_id])


@receiver(signals.gate_answered)
def start_or_drop_verification(gate: Gate, **kwargs: object) -> None:
    for verification in Verification.objects.queued().filter(gate=gate):
        if gate.state == Gate.State.APPROVED:
            Verification.objects.filter(pk=verification.pk).update(is_by_person=True)
            dispatcher.dispatch()
        else:
            steps.finish(verification, Verification.Status.CANCELLED, _("You did not allow the checks to be run."))


@receiver(landing_gate_opening)
def show_test_changes(task: Task, detail: dict[str, object], **kwargs: object) -> None:
    with contextlib.suppress(Refused):  # The landing will name what is wrong with the worktree.
        detail |= integrity.for_a_gate(integrity.review_of(task))


@receiver(consent_gate_opening)
def show_changed_lines(process: Process, detail: dict[str, object], **kwargs: object) -> None:
    with contextlib.suppress(Refused):  # A removed worktree has no diff.
        if process.worktree:
            detail |= integrity.lines_run_by(process.command, process.worktree)


@receiver(signals.gate_answered)
def accept_test_changes(gate: Gate, **kwargs: object) -> None:
    if gate.task and gate.state == Gate.State.APPROVED and "accepts" in gate.detail:
        integrity.accept(gate.task, gate.detail["accepts"])


@receiver(sandbox_widened)
def try_again(process: Process, **kwargs: object) -> None:
    """Verify again once the sandbox allows more. A landing is not repeated, and a running job looks for itself."""
    step = Step.objects.filter(process=process).first()
    if step and step.verification and not step.verification.is_active:
        verify(step.verification.task)
