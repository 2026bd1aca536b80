"""Runs the hourly and daily jobs that the apps keep for django-extensions, in their `jobs/` packages."""

import sys
from datetime import datetime, timedelta
from functools import cache

from django.utils import timezone
from django_extensions.management.jobs import BaseJob, get_jobs

from tasks.lib.background import enqueue, every
from tasks.lib.daily_jobs import DailyJobUntilDone

LOOK_SECONDS = 30
RETRY_AFTER = timedelta(hours=1)

_offered_at: dict[str, datetime] = {}


@cache
def jobs(when: str) -> dict[str, type[BaseJob]]:
    """Return the "hourly" or the "daily" jobs, by their dotted names."""
    path = list(sys.path)
    found = get_jobs(when, only_scheduled=True)
    sys.path[:] = path  # get_jobs() adds the folder above the running program's.
    return {f"{app}.{name}": job for (app, name), job in found.items()}


def run_job(when: str, name: str) -> None:
    jobs(when)[name]().execute()


@every(3600)
def offer_hourly_jobs() -> None:
    for name in jobs("hourly"):
        enqueue(run_job, "hourly", name)


@every(LOOK_SECONDS, first_after=LOOK_SECONDS)
def offer_daily_jobs() -> None:
    """Enqueue each daily job once on each date. There is no set hour, since a laptop may never be awake at it."""
    now = timezone.now()
    for name, job in jobs("daily").items():
        last = _offered_at.get(name)
        if issubclass(job, DailyJobUntilDone):
            is_due = not (last and abs(now - last) < RETRY_AFTER) and job.is_due()
        else:
            is_due = not last or timezone.localdate(last) != timezone.localdate(now)
        if is_due:
            _offered_at[name] = now
            enqueue(run_job, "daily", name)
