"""With the real server, its short-job cluster and an agent."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.items.test_research import CHECKPOINT, FILLER
from tests.support.outside.http import Answer, article
from tests.support.server import eventually, kill_all, script


def says(**answer):
    return script(["say", json.dumps(answer)])


def prompts_heard(server, run):
    server.ended(run)
    return json.loads((server.home / "scripted-sessions" / server.run(run)["session_id"]).read_text())["prompts"]


def test_a_slack_import_is_named_by_an_agent_and_can_be_named_again(connected):
    slack = connected.outside.slack
    thread = slack.thread("*Help*, <@U02BEN>!\nThe totals are off.")

    task = connected.json("task", "create", "--slack-url", thread)

    assert task["title"] == "Help, @Ben Köhler!"
    assert "no complete JSON" in connected.ended(connected.get(f"/tasks/{task['id']}/runs")[0])["error"]
    slack.reply(thread, f"```{says(title='Fix the totals', summary='Ana asks.')}```")
    connected.json("item", "refresh", connected.json("link", "list", task["id"])[0]["item"]["id"])
    context = connected.json("context", "name", task["id"], "--wait")
    assert (connected.get(f"/tasks/{task['id']}")["title"], context["summary"]) == ("Fix the totals", "Ana asks.")
    connected.patch(f"/tasks/{task['id']}", title="Mine")
    connected.json("context", "name", task["id"], "--wait")
    assert connected.get(f"/tasks/{task['id']}")["title"] == "Mine"


def test_double_clicks_import_once_and_file_once(connected):
    github, task = connected.outside.github, connected.new_task()
    url = github.issue()["html_url"]

    with ThreadPoolExecutor(4) as pool:
        imports = pool.map(lambda _: connected.cli("task", "create", url).returncode, range(4))
        filings = pool.map(
            lambda _: connected.json("issue", "create", task["id"], "--repository", "acme/new"), range(4)
        )

    assert sorted(imports) == [0, 1, 1, 1]
    assert {each["external_id"] for each in filings} == {"acme/new#1"}
    assert [each["task_id"] for each in connected.json("issue", "list", "acme/new")] == [task["id"]]


def test_the_cli_exits_1_with_the_cause_and_keeps_the_item(connected):
    task = connected.new_task()

    result = connected.cli("link", "add", task["id"], "--url", "https://github.com/acme/nowhere/issues/1")

    assert (result.returncode, "404" in result.stderr) == (1, True)
    assert json.loads(result.stdout)["item"]["id"] in [
        each["id"] for each in connected.json("item", "list", "--state", "failed")
    ]


def test_prompts_carry_the_context_but_commands_do_not(connected):
    task = connected.new_task()
    issue = connected.outside.github.issue(repository="acme/prompts", body="The body")
    connected.json("link", "add", task["id"], issue["html_url"])

    (skill := connected.home / ".agents/skills/triage-issue").mkdir(parents=True)
    for arguments in (
        ["--prompt", "Look at {number}", "--fill"],
        ["--prompt", "Go on"],
        ["--saved-prompt", "Triage issue"],
    ):
        run = connected.json("run", "create", task["id"], *arguments, "--wait")

    skill.rmdir()
    first, second, command = prompts_heard(connected, run)
    assert (first.startswith("Look at 1\n"), "<material>\nThe body\n</material>" in first) == (True, True)
    assert (issue["html_url"] in second, "The body" in second) == (True, False)
    assert command == "$triage-issue 1 acme/prompts"
    assert "Asked: Go on" in connected.cli("context", "show", task["id"], "--format", "md").stdout


def test_an_edit_made_while_the_agent_writes_stays(connected, tmp_path):
    steps = ["wait_for", str(tmp_path / "go")], ["say", '{"summary": "Its"}']
    task = connected.new_task(description=script(*steps))
    run = connected.post(f"/tasks/{task['id']}/context/refresh")

    connected.patch(f"/tasks/{task['id']}", summary="Mine")
    (tmp_path / "go").touch()

    assert "You edited it while" in connected.ended(run)["error"]
    assert connected.get(f"/tasks/{task['id']}")["summary"] == "Mine"


def test_an_agent_words_research_and_what_it_cannot_support_is_dropped(connected):
    outside = connected.outside
    findings = [
        {"text": text, "citations": [{"source": 1, "quote": CHECKPOINT}]}
        for text in ("A checkpoint follows 1000 pages.", "A checkpoint takes 9 s.")
    ]
    outside.search.results = [outside.web.page("/wal", article("WAL", CHECKPOINT, FILLER))]
    note = connected.json("item", "create", f"```\n{says(findings=[])}\n```")
    quoted = connected.cli("research", "SQLite checkpoint", "--harness-id", "scripted", "--item", note["id"])
    assert (quoted.returncode, "keeps its quoted passages" in quoted.stderr) == (1, True)

    findings[0]["citations"][0]["source"] = findings[1]["citations"][0]["source"] = 2
    connected.json("item", "update", note["id"], "--content", f"```\n{says(findings=findings)}\n```")
    item = connected.json("research", "SQLite checkpoint", "--harness-id", "scripted", "--item", note["id"])

    assert f"- A checkpoint follows 1000 pages. [1]\n  > {CHECKPOINT} [1]" in Path(item["files"][0]).read_text()
    assert ("9 s" in item["content"], "1 finding without one is left out" in item["content"]) == (False, True)
    assert Path(connected.json("docs", "next-auth@5.0.0")["files"][1]).is_relative_to(connected.data / "artifacts")


@pytest.mark.slow
def test_a_policy_brings_news_and_the_summary_follows_by_itself(own_server, outside):
    own_server.env |= outside.env | {"AGENTIC_ITEM_REFRESH_TICK": "1", "AGENTIC_AUTO_REFRESH_SUMMARY": "true"}
    own_server.start().add_scripted_agent(is_default=True)
    issue = outside.github.issue()
    task = own_server.json("task", "create", "--github-url", issue["html_url"])
    own_server.patch(f"/tasks/{task['id']}", summary="Old")
    own_server.json("settings", "set", "--github-refresh-policy", "*=1s")

    outside.github.comment(issue, says(summary="Ben answered."))

    eventually(lambda: own_server.json("context", "show", task["id"])["summary"] == "Ben answered.")
    assert own_server.json("context", "show", task["id"])["news"] == []
    assert own_server.json("item", "refresh-source", "github")["refreshed"] == 1
    assert len(own_server.get("/runs")) == 1


@pytest.mark.slow
def test_a_fetch_outlives_a_kill_and_no_token_is_ever_stored_or_shown(own_server, outside):
    own_server.env |= outside.env | {"AGENTIC_FETCH_TIMEOUT": "2"}
    own_server.start()
    outside.slack.once(Answer(delay=30))
    item = own_server.post("/items?wait=0", url=outside.slack.thread())
    eventually(lambda: outside.slack.requests)

    kill_all(own_server.child("jobs").children())

    assert eventually(lambda: own_server.get(f"/items/{item['id']}")["messages"])
    own_server.json("item", "create", outside.github.issue()["html_url"])
    shown = [own_server.http.get(path).content for path in ("/settings/sources", "/settings", "/api/settings")]
    stored = [path.read_bytes() for path in (*own_server.data.rglob("*"), own_server.log) if path.is_file()]
    assert not any(b"not-a-real-token" in each for each in [*shown, *stored, own_server.cli("info").stdout.encode()])


@pytest.mark.parametrize(("answer", "titles"), [("y", ["Totals are off", "Mine"]), ("", ["Totals are off"])])
def test_filing_on_a_terminal_shows_the_preview_and_asks(connected, answer, titles):
    github, task, name = connected.outside.github, connected.new_task(), f"acme/asked-{len(titles)}"
    connected.json("link", "add", task["id"], github.issue(repository=name)["html_url"])
    command = ["issue", "create", str(task["id"]), "--repository", name, "--title", "Mine", "--body", "In public"]
    assert connected.json(*command, "--preview")["is_duplicate"]
    assert "another issue" in connected.cli(*command).stderr
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())

    subprocess.run([connected.program, *command], env=connected.env, stdin=theirs, stdout=theirs, check=bool(answer))

    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert all(each in shown for each in ("In public", f"already links {name}#1", "another issue there? [y/N]"))
    assert [each["title"] for (place, _number), each in github.issues.items() if place == name] == titles
    assert connected.json(*command, "--another")["external_id"] == f"{name}#2"
