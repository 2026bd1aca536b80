"""What only some agents do, or once did wrong."""

import re
import time
from datetime import datetime

import pytest

from agents.harnesses.client import Client
from agents.harnesses.models import Harness
from tests.agents.real_agents.conftest import finished, prompt
from tests.support import real_agents
from tests.support.llm import Call, Failure, Mcp, Read, Reply, Shell, Write
from tests.support.programs import require_bubblewrap
from tests.support.projects import Project
from tests.support.server import AGENTIC, Server, eventually

only = pytest.mark.only
PLAN = "# The plan\n\n" + "".join(f"{number}. Say “hello” once more.\n" for number in range(1, 300)) + "\nThe end."


def told(llm, role="tool"):
    return "\n".join(llm.requests[-1].texts(role))


@only("claude")
def test_a_turn_that_costs_nothing(app, llm, task):
    llm.on("Say hi", Reply("Hi."))

    runs = [finished(app, prompt(app, task, text)) for text in ("/context", "Say hi", "/context")]

    assert [run["cost"] == 0 for run in runs] == [True, False, True]
    assert "Cost unknown" not in app.http.get(f"/task/{task['id']}").text


@only("gemini")
def test_the_worktree_is_trusted(app, llm, task):
    (task["folder"] / "GEMINI.md").write_text("Mind the pelican.")
    llm.on("Be bold", Reply(tool=Mcp("comment", {"text": "Bold"})), Reply("Over."))

    finished(app, prompt(app, task, "Be bold", mode="yolo", permissions="auto"))

    assert "Mind the pelican." in str(llm.requests[-1])
    assert [each["text"] for each in app.get(f"/tasks/{task['id']}/comments")] == ["Bold"]


@only("gemini")
def test_a_quota_is_waited_out(app, agent, llm, task):
    words = "You have exhausted your capacity on this model. Your quota will reset after 19h14m47s."
    llm.on("Use it up", Failure(429, words))
    began, run = time.time(), prompt(app, task, "Use it up")
    eventually(lambda: app.run(run)["waiting_for"] == "limit" or app.run(run)["ended_at"], 120)

    until = app.get(f"/harnesses/{agent}")["held_until"]
    app.post(f"/runs/{run['id']}/cancel")
    app.post(f"/harnesses/{agent}/release")

    assert began <= datetime.fromisoformat(until).timestamp() - (19 * 3600 + 14 * 60 + 47) <= time.time()


@only("codex")
def test_its_shell_reaches_the_app(app, llm, task):
    """Debian's /etc/profile sets the PATH anew too. In Codex's own sandbox, the command says how to get through."""
    (profile := app.home / ".bash_profile").write_text("PATH=/usr/bin:/bin\n")
    commands = [Shell("agentic comment add . Inside"), Shell("agentic comment add . Outside", escalate=True)]
    llm.on("Leave a word", *(Reply(tool=each) for each in commands), Reply("Over."))
    run = prompt(app, task, "Leave a word", permissions="ask")

    app.post(f"/gates/{app.gate(task)['id']}/approve")

    finished(app, run)
    profile.unlink()
    assert [each["text"] for each in app.get(f"/tasks/{task['id']}/comments")] == ["Outside"], told(llm)
    assert "escalated permissions" in told(llm)


@only("codex")
def test_it_is_told_to_leave_its_own_sandbox_only_in_ours(app, llm):
    require_bubblewrap()
    settings = app.home / ".codex/config.toml"
    settings.write_text(f'developer_instructions = "Mind the pelican."\n{(before := settings.read_text())}')
    llm.on("Say hi", Reply("Hi."))
    sent = []

    for sandbox in ("none", "bubblewrap"):
        project = Project(app)
        app.patch(f"/repositories/{project.id}/recipe", sandbox=sandbox)
        finished(app, prompt(app, project.task(), "Say hi"))
        sent.append(str(llm.requests[-1]))

    settings.write_text(before)
    assert [("pelican" in each, "asks nobody" in each) for each in sent] == [(True, False), (True, True)]


@only("codex")
def test_auto_allows_everything(app, llm, task):
    llm.on("Just do it", Reply(tool=Shell("touch done.txt && agentic comment add . Done")), Reply("Over."))

    finished(app, prompt(app, task, "Just do it", permissions="auto"))

    assert [each["text"] for each in app.get(f"/tasks/{task['id']}/comments")] == ["Done"], told(llm)
    assert (task["folder"] / "done.txt").exists()


@only("codex")
def test_a_slow_mcp_server_is_waited_for(agent, llm, tmp_path, db):
    env = real_agents.configure(agent, tmp_path, llm.url)
    client = Client(Harness(name="Codex", command="codex-acp", env=env), str(tmp_path), False, {}, "slow-mcp")
    slow = {"command": "/bin/sh", "args": ["-c", 'sleep 4; exec "$0" mcp', AGENTIC]}
    client.mcp_servers = [{"name": "agentic", **slow, "env": [{"name": "AGENTIC_AUTOSTART", "value": "0"}]}]
    try:
        client.initialize()
        client.new_session()
        client.call("session/prompt", {"sessionId": client.session_id, "prompt": [{"type": "text", "text": "Hi"}]})
    finally:
        client.connection.close()

    assert Mcp("comment").resolve(llm.requests[-1].tools)


@only("codex")
def test_an_api_key_is_a_login(agent, llm, tmp_path):
    require_bubblewrap()
    with Server(tmp_path, {"AGENTIC_DEFAULT_HARNESS": agent}).with_defaults() as app:
        app.env |= real_agents.configure(agent, app.home, llm.url, logged_in=False)
        llm.on("Are you in", Reply("I am."))
        task = app.start().new_task()

        without = app.ended(prompt(app, task, "Are you in?"))
        app.patch(f"/harnesses/{agent}", env={"OPENAI_API_KEY": "a-key-for-this-test"})
        runs = [finished(app, prompt(app, task, "Are you in?", permissions=each)) for each in ("edits", "auto")]

        assert "is not logged in" in without["error"]
        assert [(app.said(run), run["session_id"]) for run in runs] == [("I am.", runs[0]["session_id"])] * 2
        assert not (app.home / ".codex/auth.json").exists()


@only("claude", "codex")
def test_its_own_questions(app, agent, llm, task):
    questions = [
        {
            "id": header.lower(),
            "header": header,
            "question": question,
            "options": [{"label": each, "description": f"All about {each}."} for each in labels],
            "multiSelect": False,
        }
        for header, question, labels in (("Tea", "Which tea?", ["Green", "Black"]), ("Cup", "What in?", ["Cup", "Mug"]))
    ]
    unknown, tool = ("id", "AskUserQuestion") if agent == "claude" else ("multiSelect", "request_user_input")
    questions = [{name: value for name, value in each.items() if name != unknown} for each in questions]
    llm.on("Ask me", Reply(tool=Call(tool, {"questions": questions})), Reply("Thanks."))
    run = prompt(app, task, "Ask me", mode="plan" if agent == "codex" else None)

    app.gate(task)
    tea, cup = app.get(f"/gates?task_id={task['id']}")
    app.post(f"/gates/{tea['id']}/approve", note="black")
    app.post(f"/gates/{cup['id']}/approve", note="A bucket")

    finished(app, run)
    assert (tea["title"], tea["detail"]["options"][:2]) == ("Which tea?", ["Green", "Black"])
    assert ("Black" in told(llm), "A bucket" in told(llm)) == (True, True)
    assert len(app.get(f"/tasks/{task['id']}/runs")) == 1


@only("claude", "codex", "gemini")
def test_a_plan_is_changed_and_approved(app, agent, llm, task):
    def propose(plan):
        if agent == "codex":
            return [Reply(f"<proposed_plan>\n{plan}\n</proposed_plan>")]
        if agent == "claude":
            path = re.search(r"(/.*/plans/[\w-]+\.md)", told(llm, "user") + told(llm, "system"))[1]
            calls = [Read(path), Write(path, plan), Call("ExitPlanMode"), write]
        else:
            calls = [Write("plan.md", plan), Call("exit_plan_mode", {"plan_filename": "plan.md"})]
        return [*(Reply(tool=each) for each in calls), Reply("Over.")]

    llm.on("Get ready", Reply("Ready."))
    finished(app, prompt(app, task, "Get ready", mode="plan"))  # Claude tells the model where to write its plan.
    write = Write(task["folder"] / "hello.txt", "Bonjour\n")
    llm.on("Plan a greeting", *propose(PLAN))
    llm.on("Once is enough", *propose("# Greet once"))
    llm.on("Implement the approved plan", Reply(tool=write), Reply("Over."))
    prompt(app, task, "Plan a greeting", mode="plan")

    first = app.gate(task)
    page = app.http.get("/inbox").text
    app.post(f"/gates/{first['id']}/reject", note="Once is enough.")
    second = app.gate(task)
    app.post(f"/gates/{second['id']}/approve")

    runs = [finished(app, run) for run in app.get(f"/tasks/{task['id']}/runs")]
    assert [gate["detail"]["plan"].strip() for gate in (first, second)] == [PLAN, "# Greet once"]
    assert ("<li>Say “hello” once more.</li>" in page, "The end." in page, len(runs)) == (True, True, 3)
    assert agent == "gemini" or write.path.exists()


@only("opencode", "pi", "claude", "codex")
def test_effort(app, agent, llm, task):
    llm.on("Think", Reply("Thought."))
    model = {"claude": "m1", "codex": "gpt-5.5"}.get(agent, "scripted/m2")
    picked, sent = "high" if agent == "opencode" else "low", []

    for effort in (None, picked, None):
        finished(app, prompt(app, task, "Think", model=model, effort=effort))
        sent.append(llm.requests[-1].effort)

    assert sent[0] == sent[2] != sent[1] == picked
    assert picked in [each["value"] for each in app.get(f"/harnesses/{agent}/models?ask=never")["efforts"][model]]


@only("claude")
def test_it_wakes_when_its_command_ends(app, llm, task):
    folder = task["folder"]
    tests = Call("Bash", {"command": "while [ ! -e go ]; do sleep 0.1; done", "run_in_background": True})
    llm.on("Run the slow tests", Reply(tool=tests), Reply("I will wait."))
    llm.on("<task-notification>", Reply("They pass. ", tool=Write(f"{folder}/report.txt", "Green")), Reply("Done."))
    first = finished(app, prompt(app, task, "Run the slow tests", permissions="auto"))
    assert app.live_agents(task)[0]["state"] == "waiting"
    assert "Sent to the background" in app.http.get(f"/task/{task['id']}").text

    (folder / "go").touch()
    woken = app.ended(eventually(lambda: app.get(f"/tasks/{task['id']}/runs")[:-1])[0])

    assert (woken["status"], woken["is_waking"], woken["cost"]) == ("succeeded", True, pytest.approx(first["cost"], 1))
    assert "They pass." in app.said(woken)
    assert [each["path"] for each in woken["changed_files"]] == ["report.txt"]
    eventually(lambda: app.live_agents(task)[0]["state"] == "idle")
