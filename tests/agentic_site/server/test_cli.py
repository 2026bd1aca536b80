import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from django.conf import settings

from tests.support.repositories import git, make_repository
from tests.support.server import script


def test_the_main_job_from_the_command_line(server):
    checkout = make_repository(server.home / "the café")
    answer = script(["say", '{"summary": "Greeted.", "next_steps": ["Commit"]}'])

    server.json("repository", "add", ".", cwd=checkout)
    task = server.json("task", "create", "--title", "Greet", "--repository", "The Café")
    worktree = server.json("worktree", "create", task["id"])
    run = server.json("run", "create", task["id"], "--prompt", "-", stdin=script(["write", "hi.txt", "hi"]))
    stream = server.cli("run", "stream", run["id"])
    server.json("run", "create", task["id"], "--prompt", answer, "--wait")
    server.json("context", "refresh", task["id"], "--wait")

    assert Path(worktree["path"], "hi.txt").read_text() == "hi"
    assert [json.loads(line)["type"] for line in stream.stdout.splitlines()][-2:] == ["tool_update", "run_finished"]
    text = server.cli("task", "get", task["id"], "--format", "md").stdout
    assert "## Summary\nGreeted.\n\n## Next steps\n- [ ] Commit" in text
    assert {each["client"] for each in server.json("operation", "list", "--limit", "3")} == {"cli"}


def test_every_reading_verb_prints_text_and_markdown(server):
    task = server.new_task(summary="Half done")
    run = server.ended(server.prompt(task, ["think", "Hm"], ["write", "a", "b"]))
    link = server.json("link", "add", task["id"], "-", "--note", "Why", stdin="A note\nIts second line")
    server.patch(f"/tasks/{task['id']}", status="in_review")
    server.json("group", "create", "--name", "Shop", "--repository", task["checkout"])
    verbs = {
        ("task", "list"): task["title"],
        ("task", "get", task["id"]): run["cwd"],
        ("task", "timeline", task["id"]): "Created the task",
        ("context", "show", task["id"]): "Half done",
        ("context", "versions", task["id"]): "Half done",
        ("item", "list"): "A note",
        ("item", "get", link["item"]["id"]): "Its second line",
        ("link", "list", task["id"]): "Why",
        ("inbox",): "It was handed in",
        ("prompt", "list"): "Review PR",
        ("settings", "refresh-status"): "slack",
        ("run", "list", task["id"]): "succeeded",
        ("run", "stream", run["id"]): "[allow_once]",
        ("worktree", "list", task["id"]): run["cwd"],
        ("repository", "get", task["checkout"]): "main",
        ("group", "list"): "Shop",
        ("harness", "list"): "scripted",
        ("settings", "show"): "worker_concurrency",
        ("open",): "/login?code=",
    }

    for verb, words in verbs.items():
        for format in ("text", "md"):
            assert words in server.cli(*verb, "--format", format).stdout, verb


def test_text_from_others_cannot_drive_the_terminal(server):
    task = server.post("/tasks", title="Red \x1b[31m \x1b]0;title\x07 \x9b2J")

    assert server.cli("task", "get", task["id"], "--format", "text").stdout.replace("\n", "").isprintable()


def test_a_list_says_when_it_stops_short(server):
    for number in range(3):
        server.post("/tasks", title=f"Paged {number}")

    short = server.cli("task", "list", "-q", "paged", "--limit", "2")
    whole = server.cli("task", "list", "-q", "paged", "--all")

    assert (len(json.loads(short.stdout)), "first 2" in short.stderr) == (2, True)
    assert (len(json.loads(whole.stdout)), whole.stderr) == (3, "")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["task", "get", "999999"], 1, "There is no task 999999"),
        (["run", "wait", "999999"], 1, "There is no run 999999"),
        (["task", "create", "--title", "A", "--repository", "nope"], 1, "“agentic repository list”"),
        (["repository", "add", "."], 1, "is not a git repository"),
        (["task", "list", "--api-url", "localhost:1"], 1, "is not a server's URL"),
        (["task", "get", "abc"], 2, "invalid task_id value"),
        (["task", "list", "--limit", "0"], 2, "1 or more"),
    ],
)
def test_bad_input_gets_one_sentence_on_stderr(server, arguments, code, cause):
    result = server.cli(*arguments)

    assert (result.returncode, result.stdout) == (code, "")
    assert cause in result.stderr.splitlines()[-1]
    assert code == 2 or len(result.stderr.splitlines()) == 1


def test_a_server_that_is_down_is_named_with_the_way_out(own_server):
    result = own_server.cli("task", "list")

    assert (result.returncode, "start one with “agentic serve”" in result.stderr) == (1, True)


@pytest.fixture
def stranger():
    """Some other server on loopback, which notes the credentials that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.credentials.append(self.headers.get("Authorization"))
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.credentials, http.url = [], f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield http
        http.shutdown()


def test_the_local_token_goes_only_to_the_local_server(server, stranger):
    result = server.cli("--api-url", stranger.url, "task", "list")
    server.cli("task", "list", env={"AGENTIC_API_URL": stranger.url, "AGENTIC_TOKEN": "given"})

    assert stranger.credentials == [None, "Bearer given"]
    assert "set AGENTIC_TOKEN" in result.stderr


def test_the_token_is_not_sent_to_whoever_took_a_dead_server_s_port(own_server, stranger):
    own_server.data.mkdir()
    (own_server.data / "server.json").write_text(json.dumps({"url": stranger.url, "token": "secret", "pid": 1}))

    assert own_server.cli("task", "list").returncode == 1
    assert stranger.credentials == []


def test_manage_py_has_the_same_commands(server):
    task = server.post("/tasks", title="Through manage.py")
    manage = [sys.executable, settings.ROOT / "manage.py", "agentic", "task", "get"]

    found = subprocess.run([*manage, str(task["id"])], env=server.env, capture_output=True, text=True)
    missing = subprocess.run([*manage, "999999"], env=server.env, capture_output=True, text=True)

    assert json.loads(found.stdout)["title"] == "Through manage.py"
    assert (missing.returncode, len(missing.stderr.splitlines())) == (1, 1)


def test_client_verbs_import_only_the_standard_library():
    code = (
        "import argparse, sys; before = set(sys.modules); from agentic_site.client import cli;"
        "cli.configure(argparse.ArgumentParser());"
        "print({name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'agentic_site'}"


def test_the_tracker_from_the_command_line(server):
    def text(*arguments):
        result = server.cli(*arguments, "--format", "text")
        assert result.returncode == 0, result.stderr
        return result.stdout

    first = server.json(
        "task", "create", "Draft", "the schema #cli-story !urgent due:2030-01-01", "--criterion", "It loads"
    )
    second = server.json(
        "task", "create", "--title", "Use it", "--after", first["id"], "--tags", "CLI-story", "--person", "Zoë"
    )
    assert [each["id"] for each in server.json("task", "ready", "--tag", "cli-story")] == [first["id"]]
    assert server.json("task", "claim", "--tag", "cli-story", "--by", "me")["id"] == first["id"]
    assert server.cli("task", "claim", "--tag", "cli-story").returncode == 1

    check = server.json("check", "list", first["id"])[0]["id"]
    assert "[x]" in text("check", "tick", check, "--evidence", "It does")
    assert server.json("metadata", "set", first["id"], "n", "007") == {"n": "007"}
    assert "human" in text("comment", "add", first["id"], "Looks right")
    for words in ("It does", "Looks right", "Use it", "n: 007", "2030-01-01 17:00"):
        assert words in text("task", "get", first["id"])
    assert server.json("task", "approve", first["id"])["status"] == "done"

    undo = text("task", "batch", second["id"], "--priority", "low").split()[-1]
    assert "medium" in text("history", "show", undo)
    assert "Undo with" in text("history", "restore", undo)
    assert "Use it" in text("stack", "push", "--task", second["id"]).splitlines()[1]
    for command in ("stack current", "stack list", "task list --person zoe", "search use it", "graph", "graph order"):
        assert "Use it" in text(*command.split()), command
    shown = {"stack history": "Draft", "person list": "Zoë", "tag list": "cli-story", "history list": "batch"}
    assert [command for command, word in shown.items() if word not in text(*command.split())] == []
    assert server.cli("graph", "mermaid").stdout.startswith("flowchart LR")


def test_a_repository_s_folder_names_it_and_a_dot_names_a_worktree_s_task(server, tmp_path):
    task = server.new_task()
    (inside := task["checkout"] / "deep").mkdir()
    git(task["checkout"], "worktree", "add", str(own := tmp_path / "own"))
    worktree = server.post(f"/tasks/{task['id']}/worktrees")["path"]

    made = [server.json("task", "create", "--title", "Here", cwd=folder) for folder in (inside, own, worktree)]

    assert [each["repository_ids"] for each in made] == [task["repository_ids"]] * 3
    assert server.json("task", "create", "--title", "Not", "--repository", "", cwd=inside)["repository_ids"] == []
    assert len(server.json("task", "list", "--here", cwd=inside)) == 4
    assert server.json("task", "get", ".", cwd=worktree)["id"] == task["id"]
    assert "only in its worktree" in server.cli("task", "get", ".", cwd=inside).stderr
    assert "no registered repository" in server.cli("task", "list", "--here").stderr
    run = server.ended(server.prompt(task, ["shell", "cd /; agentic check add . Works"]))
    assert json.loads(server.said(run))["task_id"] == task["id"]


def test_a_task_made_in_a_repository_that_is_not_registered_says_so(server, checkout):
    def said():
        return server.cli("task", "create", "Tidy up", cwd=checkout).stderr

    assert f"“agentic repository add” registers {checkout}" in said()
    server.json("repository", "add", checkout)
    assert said() == ""
