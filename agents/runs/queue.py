"""Which queued jobs may start now. Only those get a message, so order and limits stay in our tables."""

from datetime import timedelta
from itertools import chain

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, Sum
from django.utils import timezone
from django_q.tasks import async_task

from agents.models import Harness, Process, Run, Session, Worker
from agents.models.job import Job
from agents.processes.kinds import MORE_JOBS
from agents.usage.budgets import ask_for_more, tasks_over_budget

CLUSTER = "runs"
# A message can die with the process that fetched it.
OFFER_AGAIN_AFTER = timedelta(seconds=5)


def dispatch() -> None:
    # Asked first, so that an idle tick takes no write lock.
    if any(model.objects.queued().exists() for model in (Run, Process, *(kind.model for kind in MORE_JOBS))):
        with transaction.atomic():
            slots = Worker.objects.alive().aggregate(slots=Sum("slots"))["slots"] or 0
            for job in chain(Process.objects.queued(), *(kind.startable() for kind in MORE_JOBS)) if slots else []:
                _offer(job)
            _offer_runs(slots)


def _offer_runs(slots: int) -> None:
    active = Run.objects.active().select_related("session__harness", "session__worktree").with_waiting()
    active = active.defer("prompt", "changed_files", "session__harness__offers")
    holding = list(active.filter(Q(status=Run.Status.RUNNING) | Q(offered_at__isnull=False)))
    free = slots - sum(not run.is_waiting for run in holding)
    opened = Session.objects.filter(harness=OuterRef("pk"), is_attached=False).exclude(external_id="")
    new = {each.pk for each in Harness.objects.filter(~Exists(opened)) if each.profile.first_starts_collide}
    taken = {claim for run in holding for claim in _claims(run, new)}
    for run in holding:
        if run.status == Run.Status.QUEUED and slots:
            _offer(run)
    waiting = list(active.queued().filter(offered_at=None).order_by("-goes_first", "id"))
    over_budget = tasks_over_budget({run.task_id for run in waiting})
    for run in waiting:
        harness, worktree = run.session.harness, run.session.worktree
        obstacles = {
            Run.Wait.WORKER: not slots,
            Run.Wait.TURN: taken & _claims(run, new),
            Run.Wait.BUDGET: run.task_id in over_budget,
            Run.Wait.LIMIT: harness and harness.is_held,
            Run.Wait.SETUP: run.writes and worktree and worktree.needs_setup,
            Run.Wait.SLOT: free <= 0,
        }
        reason = next((reason for reason, is_there in obstacles.items() if is_there), "")
        if reason != run.waiting_for:
            Run.objects.filter(pk=run.pk).update(waiting_for=reason)
        if reason == Run.Wait.BUDGET:
            ask_for_more(run)
        elif not reason:
            _offer(run)
            free -= 1
        taken |= _claims(run, new)


def _claims(run: Run, new_harnesses: set[str]) -> set[object]:
    """A session takes one turn at a time, a folder one writer, and a new harness one start."""
    first_start: set[object] = {("harness", each) for each in new_harnesses if each == run.session.harness_id}
    return first_start | ({run.session_id, run.session.folder} if run.writes else {run.session_id})


def _offer(job: Job) -> None:
    if not job.offered_at or job.offered_at < timezone.now() - OFFER_AGAIN_AFTER:
        type(job)._default_manager.filter(pk=job.pk).update(offered_at=timezone.now())
        async_task("agents.processes.threads.start", job.executor, job.pk, job.attempt, cluster=CLUSTER)
