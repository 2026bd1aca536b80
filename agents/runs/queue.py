"""Which queued runs may start now. Only those get a message, so order and limits stay in our table."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, Sum
from django.utils import timezone
from django_q.tasks import async_task

from agents.models import Run, Worker

CLUSTER = "runs"
# A message can die with the process that fetched it.
OFFER_AGAIN_AFTER = timedelta(seconds=5)


def dispatch() -> None:
    if Run.objects.queued().exists():  # Asked first, so that an idle tick takes no write lock.
        _offer_runs()


@transaction.atomic
def _offer_runs() -> None:
    slots = Worker.objects.alive().aggregate(slots=Sum("slots"))["slots"]
    if not slots:
        return
    active = Run.objects.active().select_related("session").defer("prompt").with_waiting()
    holding = list(active.filter(Q(status=Run.Status.RUNNING) | Q(offered_at__isnull=False)))
    free = slots - sum(not run.is_waiting for run in holding)
    taken = {claim for run in holding for claim in _claims(run)}
    for run in holding:
        if run.status == Run.Status.QUEUED and run.offered_at and run.offered_at < timezone.now() - OFFER_AGAIN_AFTER:
            _offer(run)
    for run in active.queued().filter(offered_at=None).order_by("id") if free > 0 else []:
        if not taken & _claims(run):
            _offer(run)
            if not (free := free - 1):
                return
        taken |= _claims(run)


def _claims(run: Run) -> set[object]:
    """A session takes one turn at a time, and a folder one writer."""
    return {run.session_id, run.session.cwd} if run.writes else {run.session_id}


def _offer(run: Run) -> None:
    Run.objects.filter(pk=run.pk).update(offered_at=timezone.now())
    async_task("agents.execution.job.execute", run.pk, run.attempt, cluster=CLUSTER)
