"""Periodic work, and the hourly housekeeping."""

import time
from pathlib import Path

from django.conf import settings

from agentic_site.server.housekeeping import hourly_jobs, run_hourly_job
from tasks.lib import background


def test_a_periodic_function_is_called_at_its_interval_even_beside_one_that_fails(monkeypatch, caplog):
    now, called = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(background, "PERIODIC", [])
    background.every(1)(lambda: 1 / 0)
    background.every(10, first_after=4)(lambda: called.append(now[0]))
    background.every(lambda: 0)(lambda: called.append("turned off"))
    background.every(1, background.LONG)(lambda: called.append("of the other cluster"))

    for now[0] in range(0, 30, 2):
        background.call_due(background.SHORT)

    assert called == [4, 14, 24]
    assert "missed a turn" in caplog.text


def test_every_hourly_job_is_found_and_runs(db):
    """django-extensions passes over a job that cannot be imported."""
    apps = ("tasks", "agents", "reviews", "agentic_site/*")
    files = {each.stem for app in apps for each in Path(settings.ROOT).glob(f"{app}/jobs/hourly/[a-z]*.py")}

    assert {name.rpartition(".")[2] for name in hourly_jobs()} == files != set()
    for name in hourly_jobs():
        run_hourly_job(name)
