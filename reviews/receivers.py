"""How this area reacts to the lower ones, and how its jobs join the queue."""

import contextlib
from importlib import import_module
from pathlib import Path
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils.translation import gettext as _
from django_q.tasks import async_task

from agents.models import Process, Run, Visit, Worktree
from agents.processes.kinds import JobKind
from agents.runs import queue
from agents.signals import (
    consent_gate_opening,
    landing_gate_opening,
    run_ended,
    sandbox_widened,
    visit_abandoned,
    workflow_starting,
    worktree_checked_out,
    worktree_cleaning_up,
    worktree_created,
)
from agents.workflows.catalog import BUILT_IN, SHIPPED
from agents.workflows.definition import TOOL
from items.models.item import PULL_REQUEST, Item
from items.signals import item_fetched
from reviews import steps
from reviews.changes.recording import follow_pull_request
from reviews.landing.queueing import startable
from reviews.models import Landing, Preparation, Step, Verification
from reviews.verifying.defaults import apply_defaults, follow_defaults, skip_untouched
from reviews.verifying.services import verify
from reviews.verifying.staleness import expire_stale
from reviews.workflows.bases import require_landed_blockers
from tasks import signals
from tasks.errors import Refused
from tasks.models import Gate, Task
from tasks.services.checks import store_outcome
from tasks.services.tasks import reopen, was_closed_since

BUILT_IN.extend(["reviews.workflows.tools", "reviews.workflows.pull_requests"])
SHIPPED.append(Path(__file__).parent / "workflows" / "shipped")
JobKind(Landing, startable, steps.recover)
JobKind(Preparation, Preparation.objects.queued, steps.recover)
JobKind(
    Verification,
    lambda: Verification.objects.queued().filter(Q(gate=None) | Q(gate__state=Gate.State.APPROVED)),
    steps.recover,
)


@receiver(signals.task_approving)
def hash_again(task: Task, **kwargs: Any) -> None:
    skip_untouched(task)
    expire_stale(task)


@receiver(signals.repositories_changed)
def follow_repositories(task_ids: list[int], **kwargs: Any) -> None:
    follow_defaults(task_ids)


@receiver(worktree_created)
def add_default_checks(worktree: Worktree, **kwargs: Any) -> None:
    apply_defaults([worktree.task_id])


@receiver(worktree_checked_out)
def give_reverted_work_back(worktree: Worktree, **kwargs: object) -> None:
    import_module("reviews.landing.unlanded").note_checked_out(worktree.pk)


@receiver(worktree_cleaning_up)
def keep_unlanded_work(worktree: Worktree, **kwargs: object) -> None:
    import_module("reviews.landing.unlanded").require_landed(worktree)


@receiver(run_ended)
def reopen_for_more_work(run: Run, **kwargs: object) -> None:
    """A question leaves a task closed, and so does a turn that was under way when a person closed it."""
    if run.kind != Run.Kind.CHAT or not run.changed_count:
        return
    task = Task.objects.exclude(resolution="").filter(pk=run.task_id or 0).first()
    if task and not was_closed_since(task, run.created_at):
        reopen(task, _("Reopened it, since its agent has changed more files"))
        for check in task.checks.exclude(command="").exclude(met_at=None):
            store_outcome(check, False, _("Stale: the task was reopened for more work."))


@receiver(workflow_starting)
def check_base(task: Task, **kwargs: Any) -> None:
    require_landed_blockers(task)


@receiver(visit_abandoned)
def stop_jobs_of(visit: Visit, **kwargs: Any) -> None:
    if visit.began_at and visit.step.kind == TOOL:
        own = {"task": visit.enrollment.task_id, "created_at__gte": visit.began_at}
        jobs = {"verify": Verification.objects.filter(worktree=visit.worktree_id), "land": Landing.objects.all()}
        for job in jobs[visit.step.text].active().filter(**own) if visit.step.text in jobs else []:
            steps.stop(job)


@receiver(signals.gate_answered)
def start_or_drop_verification(gate: Gate, **kwargs: Any) -> None:
    for verification in Verification.objects.queued().filter(gate=gate):
        if gate.state == Gate.State.APPROVED:
            Verification.objects.filter(pk=verification.pk).update(is_by_person=True)
            queue.dispatch()
        else:
            steps.finish(verification, Verification.Status.CANCELLED, _("You did not allow the checks to be run."))


@receiver(landing_gate_opening)
def show_test_changes(task: Task, detail: dict[str, object], **kwargs: Any) -> None:
    with contextlib.suppress(Refused):  # The landing will name what is wrong with the worktree.
        integrity = import_module("reviews.integrity.services")
        detail |= integrity.for_a_gate(integrity.review_of(task))


@receiver(consent_gate_opening)
def show_changed_lines(process: Process, detail: dict[str, object], **kwargs: object) -> None:
    with contextlib.suppress(Refused):  # A removed worktree has no diff.
        if process.worktree:
            detail |= import_module("reviews.integrity.services").lines_run_by(process.command, process.worktree)


@receiver(signals.gate_answered)
def accept_test_changes(gate: Gate, **kwargs: Any) -> None:
    if gate.task and gate.state == Gate.State.APPROVED and "accepts" in gate.detail:
        import_module("reviews.integrity.services").accept(gate.task, gate.detail["accepts"])


@receiver(signals.task_deleting)
def keep_task_in_use(task: Task, **kwargs: Any) -> None:
    if job := task.landings.active().first() or task.verifications.running().first():
        raise Refused(_("%(name)s is under way; wait for it, or stop it.") % {"name": job})
    for waiting in task.verifications.queued():
        steps.stop(waiting)


@receiver(signals.tasks_merging)
def keep_merged_task_in_use(source: Task, **kwargs: Any) -> None:
    keep_task_in_use(source)


@receiver(item_fetched)
def follow_finished_pull_request(item: Item, **kwargs: Any) -> None:
    if item.kind == PULL_REQUEST and item.state in ("MERGED", "CLOSED"):
        import_module("items.sources.github").learn_own_login()  # Only a worker that fetches has that loaded.
        follow_pull_request(item)


@receiver(sandbox_widened)
def try_again(process: Process, **kwargs: object) -> None:
    """A landing is not repeated unasked. A verification that is under way looks for itself as it ends."""
    if not (step := Step.objects.filter(process=process).first()):
        return
    if step.preparation:
        if not step.preparation.is_active:
            async_task("reviews.preparation.services.prepare_again", step.preparation_id, cluster="jobs")
    elif step.verification and not step.verification.is_active:
        verify(step.verification.task)
