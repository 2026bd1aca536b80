"""Moves a job of any kind between queued, running and ended. Each write is conditional on the job's attempt."""

import os

from django.conf import settings
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from agents.job_queue import dispatcher
from agents.job_queue.kinds import Evidence, J, kind_of
from agents.job_queue.models import Job
from agents.job_queue.this_host import this_host
from tasks.services.timeline import record


def claim_job(model: type[J], pk: int, attempt: int) -> J | None:
    """Take an offered job for this process. Return None if another has taken it, or it was stopped meanwhile."""
    row, now = model._default_manager.filter(pk=pk), timezone.now()
    offered = row.filter(status=Job.Status.QUEUED, attempt=attempt, host=this_host.place).exclude(offered_at=None)
    is_ours = offered.update(
        status=Job.Status.RUNNING,
        heartbeat_at=now,
        host=settings.HOST_NAME,
        pid=os.getpid(),
        started_at=Coalesce("started_at", Value(now)),
    )
    return row.get() if is_ours else None


@transaction.atomic
def finish_job(
    job: Job, status: str, error: str = "", *, message: str = "", evidence: Evidence | None = None, **fields: object
) -> bool:
    """End the job and tell the timeline. Return False, and do nothing, if this attempt is already over.

    `message` replaces the kind's own sentence in the timeline, and `fields` are more of the model's to store.
    """
    if not (current := job.lock_attempt()):
        return False
    kind, name = kind_of(job), job._meta.model_name
    fields |= {"error": error} | kind.before_finish(current, error, evidence or {})
    fields |= {"status": status, "ended_at": timezone.now(), "interrupt": ""}
    job.unless_over().update(**fields)
    vars(current).update(fields)
    if message := message or kind.describe_end(current):
        record(f"{name}_{status}", message, current.task_id, **{f"{name}_id": job.pk})
    kind.after_finish(current)
    dispatcher.dispatch()
    return True


@transaction.atomic
def recover_job(job: Job) -> None:
    """Have a job that was cut off go on or end, as its kind decides. Do nothing if this attempt is already over."""
    if current := job.this_attempt().first():
        kind_of(job).after_cut_off(current)
        dispatcher.dispatch()


@transaction.atomic
def stop_job(job: J) -> J:
    """Stop a job for a person: at once if it has not begun, and else by asking its worker."""
    job.refresh_from_db()
    kind = kind_of(job)
    kind.require_stoppable(job)
    if not kind.ask_to_stop(job):
        finish_job(job, Job.Status.CANCELLED)
    return type(job)._default_manager.filter(pk=job.pk).first() or job  # A live agent's row goes with it.
