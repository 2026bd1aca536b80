import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from agentic_site.notifications import detector
from agentic_site.notifications.models import Notification
from agents.job_queue.services import finish_job
from agents.jobs.hourly import prune_logs
from agents.processes.models import Process
from agents.schedules.cron import next_times
from agents.schedules.jobs import fire_due
from agents.schedules.models import EDITABLE_FIELDS, Schedule, ScheduleRun
from agents.schedules.services import ScheduleFields, prune_history
from tests.factories import RunFactory
from tests.support.projects import waiting_for
from tests.support.server import eventually, script
from tests.support.workflows import Flows

BACKUP = {"name": "Backup", "schedule": "0 3 * * *", "command": "true"}


def make_due(ago=timedelta(seconds=1)):
    Schedule.objects.update(next_run_at=timezone.now() - ago)


def now_due(server, schedule):
    server.sql("UPDATE agents_schedule SET next_run_at = '2020-01-01 00:00:00' WHERE id = ?", schedule["id"])


def last_run(server, schedule, count=1):
    """Once that many have ended."""

    def ended():
        runs = [each for each in server.get(f"/schedules/{schedule['id']}/runs") if each["ended_at"]]
        return len(runs) == count and runs[0]

    return eventually(ended)


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("30 1 * * *", "2026-10-31 12:00", ["2026-11-01 05:30", "2026-11-02 06:30"]),
        ("30 1 * * *", "2026-11-01 05:30", ["2026-11-02 06:30", "2026-11-03 06:30"]),
        ("30 1 * * *", "2026-11-01 06:10", ["2026-11-02 06:30", "2026-11-03 06:30"]),
        ("30 2 * * *", "2026-03-07 12:00", ["2026-03-08 07:00", "2026-03-09 06:30"]),
        ("30 * * * *", "2026-11-01 05:00", ["2026-11-01 05:30", "2026-11-01 06:30"]),
    ],
)
def test_a_fixed_time_comes_once_across_a_daylight_saving_change(expression, after, expected):
    times = next_times(expression, "America/New_York", datetime.fromisoformat(after).replace(tzinfo=UTC), 2)

    assert [f"{each:%Y-%m-%d %H:%M}" for each in times] == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"schedule": "0 0 31 2 *"}, "day-of-month of “0 0 31 2 *” is wrong, or never comes"),
        ({"schedule": "0 0 */20 * 1#2"}, "is never due"),
        ({"schedule": "61 * * * *"}, "minute"),
        ({"schedule": "0 0 0 * * *"}, "five fields"),
        ({"timezone": "../etc"}, "no time zone"),
        ({"name": " "}, "Name"),
        ({"cwd": "/nowhere"}, "no folder"),
        ({"prompt": "And this"}, "either a command"),
        ({"command": "", "workflow": "quick-fix"}, "needs a task, or a repository"),
    ],
)
def test_a_wrong_one_is_refused_when_it_is_saved(api, fields, cause):
    response = api.post("/schedules", **BACKUP | fields)

    assert (response.status_code, cause in response.json()["detail"], Schedule.objects.count()) == (400, True, 0)


def test_its_times_follow_its_fields(api):
    made = api.post("/schedules", **BACKUP | {"schedule": " 0  3 * * mon ", "timezone": "asia/tokyo"}).json()
    preview = api.get("/schedules/preview?schedule=0 3 * * 1&timezone=Asia/Tokyo&count=2").json()
    assert (made["timezone"], made["next_run_at"][10:]) == ("Asia/Tokyo", "T18:00:00Z")
    assert (preview["next_runs"][0], preview["in_words"]) == (made["next_run_at"], "At 03:00 on Monday")

    make_due()
    assert api.patch(f"/schedules/{made['id']}", name="Renamed").json()["next_run_at"] < made["next_run_at"]
    assert api.patch(f"/schedules/{made['id']}", enabled=False).json()["next_run_at"] is None
    api.patch(f"/schedules/{made['id']}", enabled=True)
    api.delete(f"/schedules/{made['id']}")
    assert api.get("/schedules").json() == []
    assert api.post(f"/schedules/{made['id']}/restore").json()["next_run_at"] == made["next_run_at"]


def test_after_downtime_it_runs_once_and_never_beside_itself(api):
    schedule = api.post("/schedules", **BACKUP | {"schedule": "* * * * *"}).json()
    make_due(timedelta(days=3))
    fire_due()
    fire_due()
    assert (Process.objects.count(), Schedule.objects.get().next_run_at > timezone.now()) == (1, True)

    make_due()
    fire_due()
    assert (Process.objects.count(), bool(Schedule.objects.get().skipped_at)) == (1, True)
    assert "still running" in api.post(f"/schedules/{schedule['id']}/run").json()["detail"]

    finish_job(Process.objects.get(), "succeeded", exit_code=0)
    make_due()
    fire_due()
    assert api.ids("/schedules/runs", "status") == ["running", "succeeded"]


@pytest.mark.slow
def test_two_workers_start_each_once_also_after_a_restart(own_server):
    server = own_server.start()
    ids = [server.post("/schedules", **BACKUP | {"schedule": "0 3 1 1 *"})["id"] for _each in range(12)]
    with subprocess.Popen([server.program, "worker"], env=server.env, stderr=subprocess.DEVNULL) as second:
        try:
            eventually(lambda: len(server.get("/workers")) == 2)
            server.sql("UPDATE agents_schedule SET next_run_at = '2020-01-01 00:00:00'")
            eventually(lambda: sum(bool(each["ended_at"]) for each in server.get("/schedules/runs")) >= len(ids))
        finally:
            second.terminate()
    server.stop()
    now_due(server, {"id": ids[0]})
    server.start()

    last_run(server, {"id": ids[0]}, count=2)

    assert sorted(each["scheduled_task_id"] for each in server.get("/schedules/runs")) == [ids[0], *ids]


def test_one_that_was_noted_before_a_crash_is_started_and_old_runs_are_pruned(api):
    schedule = Schedule.objects.get(pk=api.post("/schedules", **BACKUP).json()["id"])
    for _twice in range(2):
        ScheduleRun.objects.create(schedule=schedule)
        fire_due()
        finish_job(Process.objects.first(), "succeeded", exit_code=0)
    Process.objects.update(ended_at=timezone.now() - timedelta(days=31))

    prune_logs.Job().execute()

    assert (ScheduleRun.objects.get().process, api.get("/schedules").json()[0]["last_status"]) == (
        Process.objects.get(),
        "succeeded",
    )


def test_a_command_runs_by_the_clock_and_its_failure_is_in_the_inbox_until_it_passes(server, tmp_path):
    def failures():
        return [each["reason"] for each in server.get("/inbox")["suggestions"] if each["kind"] == "failed_schedule"]

    options = ["--name", "Nightly one", "--schedule", "0 3 1 1 *", "--timezone", "Europe/Paris", "--cwd", tmp_path]
    schedule = server.json("schedule", "create", *options, "--command", "pwd; agentic health; test -e fine")

    now_due(server, schedule)

    run = last_run(server, schedule)
    assert (run["status"], run["exit_code"], run["output"]) == ("failed", 1, f'{tmp_path}\n{{"status": "ok"}}\n')
    assert (failures(), server.json("schedule", "get", "nightly one")["last_exit_code"]) == (
        ["It exited with code 1."],
        1,
    )
    (tmp_path / "fine").touch()
    assert server.json("schedule", "run", "Nightly one", "--wait")["is_by_hand"]
    assert (failures(), len(server.json("schedule", "runs", schedule["id"]))) == ([], 2)

    server.json("schedule", "update", schedule["id"], "--command", waiting_for(tmp_path), "--time-limit", "1")
    assert "time limit of 1 s" in server.cli("schedule", "run", schedule["id"], "--wait").stderr
    server.cli("schedule", "delete", schedule["id"])
    assert failures() == []


def test_a_prompt_and_a_workflow_get_a_new_task_each_time(server):
    flows, yearly = Flows(server), {"schedule": "0 3 1 1 *"}
    workflow = flows.define({"go": {"command": "echo {description}"}})
    prompted = server.post(
        "/schedules", name="Tidy", prompt=script(["write", "a", "A"]), repository_id=flows.id, **yearly
    )
    enrolled = server.post(
        "/schedules", name="Flow", prompt="Hello", workflow=workflow, repository_id=flows.id, **yearly
    )

    for schedule in (prompted, enrolled):
        now_due(server, schedule)

    first, second = last_run(server, prompted), last_run(server, enrolled)
    assert (first["status"], second["status"]) == ("succeeded", "succeeded")
    assert [each["path"] for each in server.run({"id": first["run_id"]})["changed_files"]] == ["a"]
    assert flows.read({"id": second["task_id"]})["visits"][0]["output"] == "Hello"
    assert server.json("schedule", "run", prompted["id"], "--wait")["task_id"] not in (first["task_id"], None)

    server.cli("workflow", "remove", workflow)
    before = len(server.get(f"/tasks?repository_id={flows.id}"))
    assert workflow in server.cli("schedule", "run", enrolled["id"]).stderr
    assert len(server.get(f"/tasks?repository_id={flows.id}")) == before
    server.cli("schedule", "delete", enrolled["id"])


def test_each_editable_field_has_its_type_in_the_service():
    assert ScheduleFields.__annotations__.keys() == {*EDITABLE_FIELDS, "removed_at"}


def test_the_admin_saves_a_schedule_with_its_links(owner, make):
    typed = {"name": "Nightly", "schedule": "0 3 * * *", "timezone": "UTC", "prompt": "Tidy up", "task": make()}

    owner.post("/admin/agents/schedule/add/", typed)

    assert list(Schedule.objects.values_list(*typed)) == [tuple(typed.values())]


def test_a_schedule_that_keeps_failing_is_told_once(api):
    schedule = Schedule.objects.get(pk=api.post("/schedules", **BACKUP).json()["id"])

    def after(**fields):
        schedule.runs.create(**fields)
        detector.notice()
        return Notification.objects.count()

    assert [after(error=cause) for cause in ("One.", "Two.")] == [1, 1]
    ScheduleRun.objects.update(started_at=timezone.now() - timedelta(days=400))
    prune_history()
    assert after(error="Three.") == 1
    assert [each["reason"] for each in api.get("/inbox").json()["suggestions"]] == [
        "It has failed 3 times in a row. Three."
    ]
    assert after(run=RunFactory(status="succeeded", ended_at=timezone.now())) == 1
    assert after(error="Again.") == 2
    assert [after(run=RunFactory(status="failed", ended_at=timezone.now())) for _ in range(3)] == [3, 3, 3]


def test_its_history_is_in_its_own_zone(api, owner):
    schedule = api.post("/schedules", **BACKUP, timezone="Asia/Tokyo").json()
    ScheduleRun.objects.create(schedule_id=schedule["id"], error="No.")
    ScheduleRun.objects.update(started_at=datetime(2026, 3, 1, 18, 7, tzinfo=UTC))

    page = owner.get(f"/schedule/{schedule['id']}").text

    assert ("Times are in Asia/Tokyo" in page, "Mon 2 Mar, 03:07" in page) == (True, True)


def test_deleting_its_agent_is_warned_of_and_turns_it_off(api, owner):
    api.post("/harnesses", id="mine", command=sys.executable)
    api.post("/schedules", name="Tidy up", schedule="0 3 * * *", prompt="Tidy", harness_id="mine")
    api.post("/schedules", **BACKUP)
    assert "will be turned off: Tidy up." in owner.get("/settings/agents").text

    deleted = owner.post(reverse("harness_delete", args=["mine"]), headers={"HX-Request": "true"})

    assert "now off: Tidy up." in deleted["HX-Trigger"]
    assert [(each.enabled, bool(each.next_run_at)) for each in Schedule.objects.all()] == [(True, True), (False, False)]
