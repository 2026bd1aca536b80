"""A machine that sleeps and a database that is locked are no crashes."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import timedelta

import psutil
import pytest
from django.db import connection
from django.utils import timezone

from agents.execution import worker
from agents.runs.models import Run
from tasks.lib import background
from tasks.lib.errors import DatabaseLocked
from tasks.models import Tag
from tests.factories import RunFactory
from tests.support.postgres import IS_CHOSEN
from tests.support.projects import Project
from tests.support.server import eventually

NIGHT = 8 * 3600
# Moves the wall clock of the app's processes by the seconds in a file.
SITECUSTOMIZE = """
import datetime, pathlib, time
from django.utils import timezone

real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + int(offset.read_text())
timezone.now = lambda: datetime.datetime.fromtimestamp(time.time(), datetime.UTC)
"""


class Clock:
    def __init__(self, monkeypatch):
        self.seconds, start = 0.0, timezone.now()
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(seconds=self.seconds))
        monkeypatch.setattr(time, "monotonic", lambda: self.seconds)

    def tick(self, seconds):
        for _second in range(seconds):
            self.seconds += 1
            background.call_due(background.LONG)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(background, "PERIODIC", [])
    return Clock(monkeypatch)


@pytest.fixture
def run(db, clock):
    """On another host, so that only its heartbeat tells whether it lives."""
    return RunFactory(status="running", host="elsewhere", pid=1, heartbeat_at=timezone.now())


def crashes(run):
    return Run.objects.get(pk=run.pk).crashes


def pause_once_in(monkeypatch, owner, name, clock, seconds):
    real, pauses = getattr(owner, name), [seconds]

    def pausing(*arguments):
        clock.seconds += pauses.pop() if pauses else 0
        return real(*arguments)

    monkeypatch.setattr(owner, name, pausing)


@pytest.mark.parametrize("where", [(worker, "_running"), (Run.objects, "queued")], ids=["in a sweep", "after one"])
def test_sleep_uses_up_no_retry_wherever_it_begins_and_a_dead_job_is_still_found(clock, run, monkeypatch, where):
    worker.ThisWorker()
    clock.tick(2)
    pause_once_in(monkeypatch, *where, clock, NIGHT)

    clock.tick(15)
    assert crashes(run) == 0

    clock.tick(3)
    assert crashes(run) == 1


def test_a_job_that_is_silent_because_the_database_is_locked_is_left_alone(clock, run, monkeypatch, settings):
    settings.ENVIRONMENT["AGENTIC_JOB_HEARTBEAT"] = "3"
    worker.ThisWorker()
    clock.tick(3)
    pause_once_in(monkeypatch, worker.hosts, "announce", clock, 40)

    clock.tick(2)

    assert crashes(run) == 0


@pytest.mark.parametrize(("heartbeat", "sweep", "found_at"), [("", "", 16), ("120", "", 121), ("5", "60", 61)])
def test_a_silent_job_is_retried_by_the_first_sweep_after_its_limit(clock, run, settings, heartbeat, sweep, found_at):
    settings.ENVIRONMENT |= {"AGENTIC_JOB_HEARTBEAT": heartbeat, "AGENTIC_WORKER_SWEEP": sweep}

    worker.ThisWorker()
    clock.tick(found_at - 1)
    assert crashes(run) == 0

    clock.tick(1)
    assert crashes(run) == 1


@pytest.mark.skipif(IS_CHOSEN, reason="It locks the SQLite file.")
def test_a_write_to_a_locked_database_ends_with_the_cause(db):
    other = connection.copy()
    other.settings_dict["OPTIONS"]["timeout"] = 0.05
    with closing(other):  # This test's own transaction holds the lock.
        with pytest.raises(DatabaseLocked, match="database is locked, so this was not saved"):
            other.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
        with pytest.raises(DatabaseLocked), other.cursor() as cursor:
            cursor.execute(f"DELETE FROM {Tag._meta.db_table}")


def start_a_turn(server, tmp_path):
    """It talks for ten seconds. It and a landing beside it then wait until there is a file named `go`."""
    server.start().add_scripted_agent(id="scripted", is_default=True)
    project, check = Project(server), f"until [ -e '{tmp_path}/go' ]; do echo waiting; sleep 0.5; done"
    project.start("land", project.task({"new.txt": "New"}, [check]))
    eventually(lambda: server.sql("SELECT id FROM agents_process WHERE status = 'running'"))
    chatter = [step for _second in range(20) for step in (["say", "."], ["sleep", 0.5])]
    run = server.prompt(server.new_task(), *chatter, ["wait_for", str(tmp_path / "go")], ["say", "Done"])
    eventually(lambda: server.said(run))
    return run


@contextmanager
def frozen(server):
    asleep = server.descendants()
    for process in asleep:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    yield
    for process in asleep:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def assert_it_ends_undisturbed(server, run, tmp_path):
    (tmp_path / "go").touch()
    assert (server.ended(run)["status"], server.said(run)) == ("succeeded", "." * 20 + "Done")
    eventually(lambda: server.get("/landings/1")["ended_at"])
    for table in ("agents_run", "agents_process", "reviews_landing"):
        assert server.sql(f"SELECT DISTINCT status, attempt, crashes FROM {table}") == [("succeeded", 1, 0)]
    assert "Traceback" not in server.log.read_text()


@pytest.mark.slow
def test_a_database_locked_for_40_seconds_refuses_writes_in_words_and_restarts_no_turn(sqlite_server, tmp_path):
    run = start_a_turn(server := sqlite_server, tmp_path)

    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(server.data / "agentic.sqlite3", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(server.http.post, "/api/tasks", json={"title": "Refused"}) for _each in range(3)]
        time.sleep(40)
        were_answered = [write.done() for write in writes]
        other.rollback()

    assert were_answered == [True] * 3
    assert {(write.result().status_code, write.result().json()["detail"][:22]) for write in writes} == {
        (503, "The database is locked")
    }
    assert server.sql("SELECT id FROM tasks_task WHERE title = 'Refused'") == []
    assert_it_ends_undisturbed(server, run, tmp_path)


@pytest.mark.slow
def test_nights_of_sleep_restart_no_turn_and_no_landing(sqlite_server, tmp_path):
    (clock := tmp_path / "clock").mkdir()
    (clock / "sitecustomize.py").write_text(SITECUSTOMIZE)
    (clock / "offset").write_text("0")
    (server := sqlite_server).env["PYTHONPATH"] = str(clock)
    server.data.mkdir()
    (server.data / ".env").write_text("AGENTIC_JOB_HEARTBEAT=5\nAGENTIC_WORKER_SWEEP=1\n")
    run = start_a_turn(server, tmp_path)

    for night in range(1, 6):
        with frozen(server):
            time.sleep(1)
            (clock / "next").write_text(str(night * NIGHT))
            (clock / "next").replace(clock / "offset")
        time.sleep(1.3 * night)

    assert_it_ends_undisturbed(server, run, tmp_path)
    assert server.sql("SELECT (julianday(ended_at) - julianday(started_at)) * 24 > 40 FROM agents_run") == [(1,)]


@pytest.mark.slow
def test_a_freeze_does_not_count_as_the_agent_s_silence(own_server, tmp_path):
    own_server.env["AGENTIC_SILENCE_TIMEOUT"] = "15"
    own_server.start().add_scripted_agent(id="scripted", is_default=True)
    run = own_server.prompt(own_server.new_task(), ["say", "Thinking"], ["wait_for", str(tmp_path / "go")])
    eventually(lambda: own_server.said(run))

    with frozen(own_server):
        time.sleep(16)
    time.sleep(2)
    (tmp_path / "go").touch()

    assert (own_server.ended(run)["status"], own_server.column("run", run, "attempt")) == ("succeeded", 1)
