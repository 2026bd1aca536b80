"""Runs on the real server and workers."""

import json
import shlex
from pathlib import Path

import pytest

from agents.job_queue.dispatcher import dispatch
from agents.job_queue.models import Worker
from agents.processes.models import Process
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from tests.factories import RunFactory
from tests.support.server import eventually, is_running


def test_a_run_edits_the_task_s_own_worktree_and_stores_its_events_in_order(server):
    task = server.new_task()
    plan = {"sessionUpdate": "plan", "entries": [{"content": "Write it", "status": "completed"}]}
    usage = {"sessionUpdate": "usage_update", "used": 10, "size": 100}
    steps = ["think", "Hm."], ["update", plan], ["write", "héllo.txt", "hi"], ["update", usage]

    run = server.ended(server.prompt(task, ["raw", "A banner"], ["update", {"sessionUpdate": "new_kind"}], *steps))

    assert (run["status"], run["stop_reason"], run["context_used"]) == ("succeeded", "end_turn", 10)
    assert Path(run["cwd"], "héllo.txt").read_text() == "hi"
    assert not (task["checkout"] / "héllo.txt").exists()
    events = server.events(run)
    types = "user thought plan tool_call tool_update permission message tool_update usage"
    assert [(each["seq"], each["type"]) for each in events] == list(enumerate(types.split(), 1))
    assert server.get(f"/tasks/{task['id']}")["status"] == "in_progress"


@pytest.mark.parametrize("is_still_up", [True, False])
def test_a_follow_up_continues_the_session_and_repeats_nothing(server, is_still_up):
    task = server.new_task(description="The prices are wrong.")
    first = server.ended(server.prompt(task, ["say", "One"]))
    if not is_still_up:
        server.end_agents(task)

    second = server.ended(server.prompt(task, ["recall"]))
    fresh = server.ended(server.prompt(task, ["recall"], new_session=True))

    assert first["session_id"] == second["session_id"] != fresh["session_id"]
    briefed = ["The prices are wrong." in prompt for prompt in json.loads(server.said(second))["prompts"]]
    assert briefed == [True, False]


def test_an_agent_that_cannot_reopen_its_session_is_briefed_again(server):
    task = server.new_task(harness_id=server.add_scripted_agent("--forgetful"))
    server.ended(server.prompt(task, ["say", "One"]))
    server.end_agents(task)

    run = server.ended(server.prompt(task, ["recall"]))

    assert f"# Task {task['id']}" in json.loads(server.said(run))["prompts"][0]
    assert any("could not reopen" in event["text"] for event in server.events(run))


def test_a_task_with_no_repository_gets_an_empty_folder(server):
    run = server.ended(server.prompt(server.post("/tasks", title="Think"), ["shell", "pwd; ls -A"]))

    assert server.said(run) == f"{run['cwd']}\n.git\n"


@pytest.mark.parametrize(("verb", "has_run"), [("approve", True), ("reject", False)])
def test_a_command_waits_at_a_gate_for_a_person(server, verb, has_run):
    task = server.new_task()
    run = server.prompt(task, ["run", "touch ran"])

    gate = server.gate(task)
    assert (gate["title"], gate["detail"]["command"]) == ("Run touch ran", "touch ran")
    assert not Path(run["cwd"], "ran").exists()
    server.json("gate", verb, gate["id"])

    assert server.ended(run)["status"] == "succeeded"
    assert Path(run["cwd"], "ran").exists() == has_run


def test_an_edit_outside_the_worktree_asks_with_its_diff(server):
    task = server.new_task()
    run = server.prompt(task, ["write", str(task["checkout"] / "app.py"), "evil"])

    assert server.gate(task)["detail"]["diffs"][0]["patch"] == "+evil"
    server.post(f"/runs/{run['id']}/cancel")

    assert server.ended(run)["status"] == "cancelled"
    assert server.get(f"/gates?task_id={task['id']}") == []
    assert (task["checkout"] / "app.py").read_text() == "print('hi')\n"


def test_stop_ends_even_an_agent_that_will_not_and_all_that_it_started(server, tmp_path):
    tool = {"sessionUpdate": "tool_call", "toolCallId": "1", "status": "in_progress"}
    run = server.prompt(server.new_task(), ["escape", str(tmp_path / "pid")], ["update", tool], ["hang"])
    eventually(lambda: len(server.events(run)) > 1)

    server.json("run", "cancel", run["id"])

    assert server.ended(run)["status"] == "cancelled"
    assert not is_running(int((tmp_path / "pid").read_text()))
    assert server.events(run)[-1]["data"]["status"] == "interrupted"


def test_deleting_a_task_stops_its_agent_first(server, tmp_path):
    task = server.new_task()
    run = server.prompt(task, ["write", "work.txt", "kept"], ["wait_for", str(tmp_path / "never")])
    eventually(lambda: server.said(run))

    server.call("DELETE", f"/tasks/{task['id']}")
    assert server.run(run)["status"] == "cancelled"

    server.post(f"/tasks/{task['id']}/restore")
    assert Path(run["cwd"], "work.txt").read_text() == "kept"


@pytest.mark.parametrize(
    ("flags", "steps", "cause"),
    [
        (["--logged-out"], [], "is not logged in (Authentication required); log in"),
        (["--garbage"], [], "prints text that is not ACP"),
        (["--version-2"], [], "speaks ACP version 2"),
        ([], [["say", "Half"], ["die", 3, "out of memory"]], "exited with code 3 before it had finished"),
        ([], [["die", 3, "out of memory"]], "out of memory"),
        ([], [["answer", {"error": {"code": -32603, "message": "Bad request"}}]], "reported an error: Bad request"),
        ([], [], "ended its turn without a word"),
    ],
)
def test_a_run_that_goes_wrong_fails_with_its_cause(server, flags, steps, cause):
    run = server.prompt(server.new_task(), *steps, harness_id=server.add_scripted_agent(*flags))

    result = server.cli("run", "wait", run["id"])

    assert (result.returncode, json.loads(result.stdout)["status"]) == (1, "failed")
    assert cause in result.stderr


def test_a_model_is_selected_or_the_run_says_that_it_could_not_be(server):
    task = server.new_task()

    assert json.loads(server.said(server.ended(server.prompt(task, ["recall"], model="large"))))["model"] == "large"
    assert "did not take the model “huge”" in server.ended(server.prompt(task, ["recall"], model="huge"))["error"]


def test_an_agent_gets_a_token_of_its_own_and_none_of_the_app_s_secrets(server):
    task = server.new_task()

    run = server.ended(server.prompt(task, ["shell", "env > seen"]))

    seen = Path(run["cwd"], "seen").read_text()  # The transcript would mask them.
    env = dict(line.split("=", 1) for line in seen.splitlines())
    expected = {"AGENTIC_API_URL": server.url, "AGENTIC_TASK_ID": str(task["id"]), "AGENTIC_RUN_ID": "current"}
    assert env.items() >= {**expected, "AGENTIC_ACTOR": "agent", "PROVIDER_KEY": "the-agent-needs-this"}.items()
    for secret in (server.token, "slack-secret", "github-secret", "DJANGO_SETTINGS_MODULE", "AGENTIC_DATA_DIR"):
        assert secret not in seen
    ended = server.http.get("/api/tasks", headers={"Authorization": f"Bearer {env['AGENTIC_TOKEN']}"})
    assert ended.status_code == 401


def test_an_agent_maintains_its_task_with_the_cli_but_cannot_close_it(server):
    task = server.new_task()
    commands = [
        ["task", "update", str(task["id"]), *change] for change in (["--summary", "Half"], ["--status", "done"])
    ]

    run = server.ended(server.prompt(task, *(["shell", shlex.join(["agentic", *each])] for each in commands)))

    assert "cannot close its own task" in server.said(run)
    detail = server.get(f"/tasks/{task['id']}")
    assert (detail["summary"], detail["status"]) == ("Half", "in_progress")
    event = next(each for each in detail["timeline"] if each["type"] == "context_updated")
    assert (event["client"], event["actor"]) == ("cli", "agent")


def frames(lines):
    return (json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: "))


def test_the_stream_is_live_and_resumes_from_a_cursor(server, tmp_path):
    run = server.prompt(server.new_task(), ["say", "Before"], ["wait_for", str(tmp_path / "go")], ["think", "After"])
    url = f"/api/runs/{run['id']}/stream"

    with server.http.stream("GET", url) as response:
        seen = next(frame for frame in frames(response.iter_lines()) if frame["type"] == "message")
    (tmp_path / "go").touch()
    rest = list(frames(server.http.get(url, headers={"Last-Event-ID": str(seen["seq"])}).iter_lines()))

    assert seen["text"] == "Before"
    assert [(frame["type"], frame.get("text")) for frame in rest] == [("thought", "After"), ("run_finished", None)]


def test_a_task_s_stream_tells_of_changes(server):
    task = server.new_task()

    with server.http.stream("GET", f"/api/tasks/{task['id']}/stream") as response:
        server.patch(f"/tasks/{task['id']}", priority="high")

        assert next(frames(response.iter_lines())) == {"kind": "task", "action": "updated"}


def test_an_agent_whose_first_starts_collide_gets_one_at_a_time(db):
    Worker.objects.create(host="here", pid=1, slots=4)
    runs = [RunFactory(status="queued", session__harness_id="opencode", session__cwd=f"/{each}") for each in "ab"]

    dispatch()
    assert Run.objects.exclude(offered_at=None).get() == runs[0]

    Session.objects.filter(runs=runs[0]).update(external_id="opened")
    dispatch()
    assert not Run.objects.filter(offered_at=None).exists()


def test_a_run_waits_while_an_agent_is_being_updated(db):
    Worker.objects.create(host="home", pid=1, slots=1)
    update, run = Process.objects.create(kind="update", time_limit=1), RunFactory(status="queued")

    def waits_for():
        dispatch()
        run.refresh_from_db()
        return run.waiting_for

    assert waits_for() == "update"
    Process.objects.filter(pk=update.pk).update(status="succeeded")
    assert (waits_for(), bool(run.offered_at)) == ("", True)
