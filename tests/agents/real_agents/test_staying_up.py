"""Each real agent between its turns."""

import pytest

from tests.support.llm import Call, Reply, Shell, Write
from tests.support.server import eventually, is_running

IN_THE_BACKGROUND = {
    "claude": lambda command: Call("Bash", {"command": command, "run_in_background": True}),
    "codex": lambda command: Call("exec_command", {"cmd": command, "yield_time_ms": 300}),
    "gemini": lambda command: Call("run_shell_command", {"command": command, "is_background": True}),
}


def turn(app, task, text):
    run = app.ended(app.post(f"/tasks/{task['id']}/runs", prompt=text, permissions="auto"), 180)
    assert (run["status"], run["error"]) == ("succeeded", "")
    return run


def test_background_command(app, llm, agent):
    task = app.new_task()
    start = IN_THE_BACKGROUND.get(agent, lambda command: Shell(f"nohup {command} > /dev/null 2>&1 &"))
    llm.on("Say hello", Reply("Hello."))
    llm.on("Start the server", Reply(tool=start("sleep 654")), Reply("It is up."))
    turn(app, task, "Say hello")
    (before,) = app.live_agents(task)

    turn(app, task, "Start the server")
    turn(app, task, "Say hello")

    (after,) = app.live_agents(task)
    assert (before["commands"], before["id"]) == ([], after["id"])
    assert [each["command"] for each in after["commands"]] == ["sleep 654"]
    assert len(app.get(f"/tasks/{task['id']}/runs")) == 3
    app.end_agents(task)
    assert not is_running(after["commands"][0]["pid"])


def test_claude_wakes_when_its_command_ends(app, llm, agent):
    if agent != "claude":
        pytest.skip("Only Claude is told when a background command ends.")
    task = app.new_task()
    folder = app.post(f"/tasks/{task['id']}/worktrees")["path"]
    tests = IN_THE_BACKGROUND[agent]("while [ ! -e go ]; do sleep 0.1; done")
    llm.on("Run the slow tests", Reply(tool=tests), Reply("I will wait."))
    llm.on("<task-notification>", Reply("They pass. ", tool=Write(f"{folder}/report.txt", "Green")), Reply("Done."))
    first = turn(app, task, "Run the slow tests")
    assert app.live_agents(task)[0]["state"] == "waiting"
    assert "Sent to the background" in app.http.get(f"/task/{task['id']}").text

    open(f"{folder}/go", "w").close()
    woken = app.ended(eventually(lambda: app.get(f"/tasks/{task['id']}/runs")[:-1])[0])

    assert (woken["status"], woken["is_waking"], woken["cost"]) == ("succeeded", True, pytest.approx(first["cost"], 1))
    assert "They pass." in app.said(woken)
    assert [each["path"] for each in woken["changed_files"]] == ["report.txt"]
    eventually(lambda: app.live_agents(task)[0]["state"] == "idle")
