"""Runs the hourly jobs that the apps keep for django-extensions, and loads the site's own periodic work."""

import sys

from django_extensions.management.jobs import BaseJob, get_jobs

from agentic_site.import_export import daily_backups  # noqa: F401
from agentic_site.notifications import deliveries  # noqa: F401
from tasks.lib.background import enqueue, every


def hourly_jobs() -> dict[str, type[BaseJob]]:
    """Return the jobs in each app's `jobs/hourly/`, by their dotted names."""
    path = list(sys.path)
    found = get_jobs("hourly", only_scheduled=True)
    sys.path[:] = path  # It adds the folder above the running program's.
    return {f"{app}.{name}": job for (app, name), job in found.items()}


@every(3600)
def offer_hourly_jobs() -> None:
    for name in hourly_jobs():
        enqueue(run_hourly_job, name)


def run_hourly_job(name: str) -> None:
    hourly_jobs()[name]().execute()
