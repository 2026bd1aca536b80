"""Agents that stay up between turns, and the commands that they leave running."""

import json
import shlex
from pathlib import Path

import httpx
import pytest

from tests.support.projects import Project
from tests.support.server import eventually, is_running, script
from tests.support.workflows import Flows, agent


def turn(server, task, *steps, **fields):
    run = server.ended(server.prompt(task, *steps, **fields))
    assert (run["status"], run["error"]) == ("succeeded", "")
    return run


def who(server, task, **fields):
    return server.said(turn(server, task, ["whoami"], **fields))


def until(path):
    return f"while [ ! -e {shlex.quote(str(path))} ]; do sleep 0.05; done"


def commands(server, task):
    return [each for agent in server.live_agents(task) for each in agent["commands"]]


def test_a_follow_up_goes_to_the_same_process_and_has_its_own_checkpoints(server):
    task = server.new_task()
    first = turn(server, task, ["whoami"])
    Path(first["cwd"], "mine.txt").write_text("By hand")

    second = turn(server, task, ["whoami"], ["write", "a.txt", "a"])

    assert server.said(second) == f"{server.said(first)}[allow_once]"
    assert [each["path"] for each in second["changed_files"]] == ["a.txt"]
    assert [(each["state"], each["run_id"]) for each in server.live_agents(task)] == [("idle", second["id"])]


def test_an_agent_that_asks_first_gets_no_answer_before_the_checkpoint(server):
    task = server.new_task(harness_id=server.add_waking_agent())
    turn(server, task, ["write", "a.txt", "old"])

    run = turn(server, task, ["write", "a.txt", "new"])
    server.post(f"/checkpoints/{run['before_checkpoint_id']}/restore")

    assert Path(run["cwd"], "a.txt").read_text() == "old"


def test_another_policy_or_an_edited_harness_gets_a_new_process_in_the_same_session(server):
    task = server.new_task(harness_id=(harness := server.add_scripted_agent()))
    names = [who(server, task), who(server, task, permissions="ask"), who(server, task, permissions="ask")]
    server.patch(f"/harnesses/{harness}", env=server.get(f"/harnesses/{harness}")["env"] | {"MORE": "1"})
    names.append(who(server, task, permissions="ask"))

    assert [names.index(each) for each in names] == [0, 1, 1, 3]
    assert len({each["session_id"] for each in server.get(f"/tasks/{task['id']}/runs")}) == 1


def test_the_token_has_each_turn_s_rights_and_none_in_between(server, tmp_path):
    task = server.new_task()
    turn(server, task, ["shell", f"echo $AGENTIC_TOKEN > {shlex.quote(str(tmp_path / 'token'))}"])
    headers = {"Authorization": f"Bearer {(tmp_path / 'token').read_text().strip()}"}

    assert httpx.get(f"{server.url}/api/tasks/{task['id']}", headers=headers, trust_env=False).status_code == 401
    run = turn(server, task, ["shell", "agentic run get $AGENTIC_RUN_ID"])
    assert json.loads(server.said(run))["id"] == run["id"]


def test_an_agent_that_died_while_idle_is_started_again(server, tmp_path):
    task = server.new_task()
    turn(server, task, ["background", f"{until(tmp_path / 'go')}; kill -9 $PPID"])
    (tmp_path / "go").touch()
    eventually(lambda: not server.live_agents(task))

    assert len(json.loads(server.said(turn(server, task, ["recall"])))["prompts"]) == 2


@pytest.mark.slow
def test_idle_agents_end_by_count_by_memory_and_by_time(own_server):
    server = own_server.start()
    server.add_scripted_agent(is_default=True)
    server.patch("/settings", idle_agents="2", worker_concurrency="1")
    tasks = [server.new_task() for _ in range(3)]

    turn(server, tasks[0], ["background", "sleep 600"])
    for task in tasks[1:]:
        turn(server, task, ["say", "Hi"])

    def up():
        return sorted(each["task_id"] for each in server.get("/live-agents"))

    eventually(lambda: up() == [tasks[0]["id"], tasks[2]["id"]])
    server.patch("/settings", idle_agent_memory="1")
    turn(server, tasks[2], ["say", "Hi"])
    eventually(lambda: not up())
    server.patch("/settings", idle_agent_memory="4096", agent_idle_timeout="1")
    turn(server, tasks[0], ["background", "sleep 600"])
    eventually(lambda: not up())
    assert not [each for each in server.processes() if each.info["name"] == "sleep"]


def test_typing_starts_the_agent_and_the_prompt_goes_to_it(server):
    task = server.new_task()

    ahead = server.post("/live-agents", task_id=task["id"])
    eventually(lambda: server.live_agents(task)[0]["state"] == "idle")

    assert server.post("/live-agents", task_id=task["id"])["id"] == ahead["id"]
    assert (len(server.get(f"/tasks/{task['id']}/worktrees")), server.get(f"/tasks/{task['id']}/sessions")) == (1, [])
    assert server.get(f"/tasks/{task['id']}")["status"] == task["status"]
    run = turn(server, task, ["recall"])
    assert f"# Task {task['id']}" in json.loads(server.said(run))["prompts"][0]
    assert [(each["id"], each["run_id"]) for each in server.live_agents(task)] == [(ahead["id"], run["id"])]
    assert [each["id"] for each in server.get(f"/tasks/{task['id']}/sessions")] == [run["session"]]


def test_an_agent_that_was_started_for_nothing_leaves_no_session(server):
    task = server.new_task()
    ahead = server.post("/live-agents", task_id=task["id"])

    server.end_agents(task)

    assert server.sql("SELECT id FROM agents_session WHERE id = ?", ahead["session"]) == []


def test_a_fault_of_an_agent_started_ahead_is_told_by_the_run(server):
    task = server.new_task(harness_id=server.add_scripted_agent("--logged-out"))
    server.post("/live-agents", task_id=task["id"])

    assert "is not logged in" in server.ended(server.prompt(task, ["say", "Hi"]))["error"]


def test_a_background_command_is_listed_outlasts_a_turn_and_can_be_stopped(server):
    task = server.new_task()
    turn(server, task, ["background", "sleep 601; true"], ["shell", "sleep 602 > /dev/null 2>&1 &"])
    name = who(server, task)
    listed = {each["command"].replace("sh -c ", "").split(";")[0]: each["pid"] for each in commands(server, task)}

    assert sorted(listed) == ["sleep 601", "sleep 602"]
    assert "sleep 602" in server.http.get(f"/task/{task['id']}").text
    agent_id = server.live_agents(task)[0]["id"]
    assert server.cli("session", "stop", agent_id, "--command", listed["sleep 601"]).returncode == 0
    eventually(lambda: not is_running(listed["sleep 601"]))
    assert (who(server, task), is_running(listed["sleep 602"])) == (name, True)
    server.end_agents(task)
    assert not is_running(listed["sleep 602"])


def test_only_a_listed_command_can_be_stopped(server):
    task = server.new_task()
    turn(server, task, ["say", "Hi"])

    response = server.http.delete(f"/api/live-agents/{server.live_agents(task)[0]['id']}/commands/{server.process.pid}")

    assert response.status_code == 404


def test_stopping_a_turn_ends_the_agent_and_steering_between_tools_keeps_it(server, tmp_path):
    task = server.new_task()
    name = who(server, task)
    turn(server, task, ["background", "sleep 600"])
    (pid,) = [each["pid"] for each in commands(server, task)]
    slow = ["say", "Busy"], ["wait_for", str(tmp_path / "never")]

    run = server.prompt(task, *slow)
    eventually(lambda: server.said(run))
    assert (who(server, task, steer=True), is_running(pid)) == (name, True)

    run = server.prompt(task, *slow)
    eventually(lambda: server.said(run))
    server.post(f"/runs/{run['id']}/cancel")
    server.ended(run)
    assert (server.live_agents(task), is_running(pid)) == ([], False)


@pytest.mark.parametrize("says_when_it_is_done", [True, False])
def test_what_an_agent_does_when_it_wakes_is_a_turn(server, tmp_path, says_when_it_is_done):
    task = server.new_task(**{"harness_id": server.add_waking_agent()} if says_when_it_is_done else {})
    first = turn(server, task, ["background", until(tmp_path / "go"), [["say", "Awake"], ["write", "b.txt", "b"]]])

    (tmp_path / "go").touch()
    woken = server.ended(eventually(lambda: server.get(f"/tasks/{task['id']}/runs")[:-1])[0])

    assert (woken["status"], woken["is_waking"], woken["session"]) == ("succeeded", True, first["session"])
    assert server.said(woken) == "Awake[allow_once]"
    assert [each["path"] for each in woken["changed_files"]] == ["b.txt"]
    assert server.events(woken)[0]["type"] == "info"
    assert woken["prompt"] == ("The tests have ended" if says_when_it_is_done else "The agent went on by itself.")


def test_verify_waits_and_land_and_restore_refuse_while_the_agent_waits_for_a_command(server, tmp_path):
    project = Project(server)
    task = project.task({"a.txt": "a"}, ["test -e done.txt"], harness_id=server.add_waking_agent())
    run = turn(server, task, ["background", f"{until(tmp_path / 'go')}; touch done.txt", [["say", "Over"]]])

    verification = project.start("verify", task)
    restoring = server.http.post(f"/api/checkpoints/{run['before_checkpoint_id']}/restore", json={})

    assert "in the background" in project.refusal("land", task)
    assert "in the background" in restoring.json()["detail"]
    assert server.get(f"/verifications/{verification['id']}")["status"] == "queued"
    (tmp_path / "go").touch()
    assert project.ended(verification)["status"] == "succeeded"


@pytest.mark.parametrize("action", ["verify", "land", "restore", "remove"])
def test_a_command_that_nobody_waits_for_is_stopped_first(server, action):
    project = Project(server)
    task = project.task({"a.txt": "a"}, ["true"])
    run = turn(server, task, ["background", "sleep 600"])
    (pid,) = [each["pid"] for each in commands(server, task)]

    if action == "restore":
        server.post(f"/checkpoints/{run['before_checkpoint_id']}/restore")
    elif action == "remove":
        server.call("DELETE", f"/tasks/{task['id']}/worktrees/{task['worktree']['id']}")
    else:
        assert getattr(project, action)(task)["status"] == "succeeded"

    assert not is_running(pid)
    assert any("has ended, and with it" in each["message"] for each in server.get(f"/tasks/{task['id']}/timeline"))


def test_a_handoff_ends_the_agent_that_it_takes_over_from(server):
    task = server.new_task()
    turn(server, task, ["background", "sleep 600"])
    (pid,) = [each["pid"] for each in commands(server, task)]
    (session,) = server.get(f"/monitor/sessions?task_id={task['id']}")

    made = server.post(f"/monitor/sessions/{session['id']}/handoff", harness_id=server.add_scripted_agent())

    assert not is_running(pid)
    server.ended({"id": made["run_id"]})


def test_a_step_is_not_over_while_its_agent_waits_for_a_command(server, tmp_path):
    flows = Flows(server)
    work = agent(["background", until(tmp_path / "go"), [["write", "late.txt", "late"]]], next="look")
    steps = {
        "work": work | {"harness": server.add_waking_agent()},
        "look": {"command": "test -e late.txt", "next": "done"},
    }
    task = flows.enrolled(steps)
    eventually(lambda: [each for each in server.live_agents(task) if each["state"] == "waiting"])

    assert flows.path(task) == ["work:running"]
    (tmp_path / "go").touch()

    eventually(lambda: len(flows.path(task)) > 1)
    assert [each["visit_id"] is not None for each in flows.runs(task)] == [True, True]
    assert (flows.folder(task) / "late.txt").exists()


def test_a_chat_keeps_its_agent_until_it_is_removed(server):
    run = server.ended(server.post("/runs", prompt=script(["say", "Hi"])))

    def is_up():
        return run["session"] in [each["session"] for each in server.get("/live-agents")]

    assert is_up()
    server.call("DELETE", f"/chats/{run['session']}")
    eventually(lambda: not is_up())
