"""Offers queued jobs to the workers. Only a job that may start gets a message, so order and limits stay here."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from agents.job_queue.kinds import KINDS, kind_of
from agents.job_queue.models import Job
from agents.job_queue.this_host import this_host
from tasks.lib.background import LONG, enqueue_long

# A message can die with the process that fetched it.
OFFER_AGAIN_AFTER = timedelta(seconds=5)


def dispatch() -> None:
    # Asked first, so that an idle turn takes no write lock.
    if waiting := [kind for kind in KINDS.values() if kind.model.objects.queued().exists()]:
        with transaction.atomic():
            for kind in waiting:
                for job, place in kind.place_queued():
                    _offer(job, place)


def execute(label: str, job_id: int, attempt: int) -> None:
    """Carry out a job on a worker."""
    KINDS[label].execute(job_id, attempt)


def own_queue() -> str:
    return _queue_of(this_host.place)


def _queue_of(place: str) -> str:
    return f"{LONG}@{place}" if place else LONG


def _offer(job: Job, place: str) -> None:
    if not job.offered_at or job.offered_at < timezone.now() - OFFER_AGAIN_AFTER:
        type(job)._default_manager.filter(pk=job.pk).update(offered_at=timezone.now(), host=place)
        if not kind_of(job).hand_over(job, place):
            enqueue_long(execute, job._meta.label, job.pk, job.attempt, queue=_queue_of(place))
