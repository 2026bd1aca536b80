import shutil
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone
from django_q.models import OrmQ
from django_q.tasks import async_task

from agents.job_queue.models import Worker
from tests.factories import RunFactory


@pytest.fixture
def free_space(monkeypatch, tmp_path):
    real = shutil.disk_usage(tmp_path)
    return lambda free: monkeypatch.setattr(shutil, "disk_usage", lambda path: real._replace(free=free))


@pytest.fixture
def unwell(api, free_space):
    """The status code, and the checks that are not ok."""
    free_space(10**11)
    Worker.objects.create(host="here", pid=1, slots=4)

    def ask():
        answer = api.get("/health/details")
        checks = answer.json()["checks"]
        return answer.status_code, {name: each["status"] for name, each in checks.items() if each["status"] != "ok"}

    return ask


def test_runs_that_wait_their_turn_are_no_failure_but_a_job_that_nobody_takes_is(api, unwell):
    RunFactory(status="queued")
    async_task("agents.runs.search.index_ended_runs", cluster="jobs")
    queue = api.get("/health/details").json()["checks"]["queue"]
    assert (unwell(), queue["queued"], queue["running"], queue["messages"]) == ((200, {}), 1, 0, 1)

    OrmQ.objects.update(lock=timezone.now() - timedelta(minutes=3))

    assert unwell() == (503, {"queue": "failed"})


def test_a_silent_worker_is_a_failure(unwell):
    Worker.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))

    assert unwell() == (503, {"workers": "failed"})


@pytest.mark.parametrize(("free", "answer"), [(10**9, (200, {"disk": "warning"})), (10**8, (503, {"disk": "failed"}))])
def test_a_filling_disk_warns_and_then_fails(unwell, free_space, free, answer):
    free_space(free)

    assert unwell() == answer


def test_a_lost_database_is_reported_without_its_password(api, unwell):
    def fail(*query):
        raise OperationalError("no answer from postgres://me:hunter2@db/agentic")

    with connection.execute_wrapper(fail):
        assert unwell() == (503, dict.fromkeys(("database", "workers", "queue"), "failed"))
        assert "postgres://me:[secret]@db" in api.get("/health/details").json()["detail"]


def test_the_command_shows_each_check(server):
    text = server.cli("health", "--details", "--format", "text").stdout

    assert [line.split()[1] for line in text.splitlines()] == ["database:", "workers:", "queue:", "disk:"]
