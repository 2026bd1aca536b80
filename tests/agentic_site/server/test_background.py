"""Periodic work, and the hourly and daily housekeeping."""

import os
import time
from datetime import datetime
from functools import partial
from pathlib import Path

import pytest
from django.apps import apps
from django.utils import timezone
from django_q.models import OrmQ

from agentic_site.import_export.imports.services import keep_upload
from agentic_site.server import housekeeping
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


@pytest.mark.parametrize(("host", "expected"), [("HOME", ["HOME", "ALL"]), ("AWAY", ["AWAY", "ALL"])])
def test_periodic_work_runs_only_on_the_hosts_that_it_names(monkeypatch, host, expected):
    called = []
    monkeypatch.setattr(background, "PERIODIC", [])
    for name in ("HOME", "AWAY", "ALL"):
        background.every(1, on=background.Hosts[name])(partial(called.append, name))

    background.call_due(background.SHORT, background.Hosts[host])

    assert called == expected


def test_a_periodic_function_with_more_to_do_is_due_again_at_once(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    monkeypatch.setattr(background, "PERIODIC", [])
    background.every(5)([False, True, True].pop)

    assert [background.call_due(background.SHORT) for _each in range(4)] == [0, 0, 5, 5]


@pytest.mark.parametrize("when", ["hourly", "daily"])
def test_every_job_is_found_and_runs(db, when):
    """django-extensions passes over a job that cannot be imported."""
    files = {
        f"{app.name}.{each.stem}"
        for app in apps.get_app_configs()
        for each in Path(app.path).glob(f"jobs/{when}/[a-z]*.py")
    }

    assert set(housekeeping.jobs(when)) == files != set()
    for name in files:
        housekeeping.run_job(when, name)


def test_a_daily_job_is_offered_once_on_each_date_at_whatever_hour_the_machine_is_awake(db, monkeypatch):
    monkeypatch.setattr(housekeeping, "_offered_at", {})

    def is_offered(day, hour):
        OrmQ.objects.all().delete()
        monkeypatch.setattr(
            timezone, "now", lambda: datetime(2030, 1, day, hour, tzinfo=timezone.get_current_timezone())
        )
        housekeeping.offer_daily_jobs()
        return ("daily", "django_extensions.daily_cleanup") in [each.args() for each in OrmQ.objects.all()]

    assert [is_offered(1, 14), is_offered(1, 23), is_offered(2, 9), is_offered(2, 15)] == [True, False, True, False]


def test_an_upload_is_deleted_after_a_day(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    old, new = (Path(keep_upload("tasks.csv", [b"Title"])) for _each in range(2))
    os.utime(old.parent, (time.time() - 25 * 3600,) * 2)

    housekeeping.run_job("hourly", "agentic_site.import_export.remove_old_uploads")

    assert (old.exists(), new.exists()) == (False, True)
