"""The real server, with its file events, the command line, a browser and real agents."""

import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import real_agents
from tests.support.accessibility import require_accessible
from tests.support.agent_logs import Claude, Codex, Pi
from tests.support.llm import INPUT_TOKENS, Reply, ScriptedLLM
from tests.support.programs import require_program
from tests.support.server import Server, eventually, script


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with ScriptedLLM() as llm, Server(tmp_path_factory.mktemp("monitor")) as server:
        server.llm = llm
        for agent in ("opencode", "gemini"):
            server.env |= real_agents.configure(agent, server.home, llm.url)
        server.start().add_scripted_agent(id="scripted", is_default=True)
        yield server
    assert "Traceback" not in server.log.read_text()


def test_following_sessions_in_a_browser(app, visit):
    checkout, _id = app.new_repository()
    page = visit(app, "/monitor")
    expect(page.get_by_text("Its session appears here")).to_be_visible()
    long = Codex(app.home, checkout, at=time.time() - 20)
    for number in range(20):
        long.turn(f"Request {number}.")
    Pi(app.home, checkout, at=time.time() - 10).turn("Not picked")
    (log := Claude(app.home, checkout)).prompt("Add VAT")
    card = page.locator(".session-card", has_text="Add VAT")
    expect(card).to_contain_text("Working")
    card.get_by_role("checkbox").check()
    page.get_by_label("Pick Request 0.").check()
    log.run("make test")
    expect(card).to_contain_text("make test")
    require_accessible(page)

    page.get_by_role("button", name="Columns").click()
    expect(page.locator(".session-column")).to_have_count(2)
    log.answer("VAT is in.")
    expect(page.get_by_text("VAT is in.")).to_be_visible()
    page.keyboard.press("]")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Add VAT")
    for title in ("Not picked", "Request 0."):
        page.keyboard.press("]")
        expect(page.locator("h1")).to_have_text(title)

    page.get_by_role("button", name="Show earlier").click()
    expect(page.locator(".entry")).to_have_count(60)
    long.turn("One more.", answer="Answered live.")
    expect(page.locator(".entry").last).to_have_text("Answered live.")
    expect(page.locator(".entry")).to_have_count(63)

    (checkout / "vat.py").write_text("rate = 20\n")
    page.get_by_role("link", name="Diff").click()
    page.locator(".code-row", has_text="rate = 20").get_by_role("button").click()
    page.keyboard.type("Name the country")
    page.reload()
    page.get_by_role("link", name="Diff").click()
    expect(page.locator(".code-row + .line-comment textarea")).to_have_value("Name the country")
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 390, "height": 800})
    require_accessible(page)

    page.get_by_role("link", name="Hand off").click()
    page.get_by_label("Continue with").select_option("scripted")
    page.get_by_label("Note").fill(script(["write", "next.txt", "taken over"]))
    page.get_by_role("button", name="Hand off").click()
    page.wait_for_url("**/task/*")
    assert app.ended(app.get("/runs")[0])["status"] == "succeeded"
    assert (checkout / "next.txt").read_text() == "taken over"


def test_the_command_line(app):
    log = Pi(app.home, app.home).turn("From the shell")
    eventually(lambda: app.get("/monitor/sessions?q=shell&state=idle"))

    assert [each["session_id"] for each in app.json("monitor", "list", "--search", "shell")] == [log.id]
    shown = app.cli("monitor", "show", log.id, "--format", "text").stdout
    assert shown.endswith("You: From the shell\n  [completed] make test\nAgent: It is fixed.\n")
    assert "BY PROVIDER" in app.cli("monitor", "totals", "--format", "text").stdout
    task_id = app.json("monitor", "make-task", log.id)["task_id"]
    made = app.json("handoff", "create", log.id, "--note", "-", stdin="Go gently")
    assert (made["task_id"], "Go gently" in Path(made["markdown_path"]).read_text()) == (task_id, True)


@pytest.mark.parametrize(("command", "next_agent"), [("opencode run", "gemini"), ("gemini --skip-trust -p", "")])
@pytest.mark.slow
def test_a_real_agent_that_was_started_outside(app, command, next_agent):
    for program in filter(None, (command.split()[0], next_agent)):
        require_program(program)
    task = app.new_task()
    folder = app.post(f"/tasks/{task['id']}/worktrees")["path"]
    app.llm.on("Say hello", Reply("Bonjour."))
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": 120, "check": True}

    subprocess.run([*command.split(), "Say hello"], cwd=folder, env=app.env | {"PWD": folder}, **options)

    def ended():
        found = app.get(f"/monitor/sessions?task_id={task['id']}")
        return all(each["state"] == "idle" and each["input_tokens"] for each in found) and found

    [session] = eventually(ended)
    assert (session["provider"], session["folder"], session["input_tokens"]) == (
        command.split()[0],
        folder,
        INPUT_TOKENS,
    )
    assert app.get(f"/monitor/sessions/{session['id']}/transcript")[-1]["text"].strip() == "Bonjour."
    if next_agent:
        made = app.post(f"/monitor/sessions/{session['id']}/handoff", harness_id=next_agent)
        assert app.ended({"id": made["run_id"]}, 180)["status"] == "succeeded"
        eventually(lambda: not app.get("/monitor/progress")["pending"])
        assert [(each["provider"], each["is_ours"]) for each in eventually(ended)] == [
            (next_agent, True),
            ("opencode", False),
        ]
