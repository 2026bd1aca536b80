"""Each real agent between its turns."""

from tests.agents.real_agents.conftest import finished, prompt
from tests.support.llm import Call, Reply, Shell
from tests.support.server import is_running

IN_THE_BACKGROUND = {
    "claude": lambda command: Call("Bash", {"command": command, "run_in_background": True}),
    "codex": lambda command: Call("exec_command", {"cmd": command, "yield_time_ms": 300}),
    "gemini": lambda command: Call("run_shell_command", {"command": command, "is_background": True}),
}


def turn(app, task, text):
    finished(app, prompt(app, task, text, permissions="auto"))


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
