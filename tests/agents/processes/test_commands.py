"""Terminals, batch runs and dev servers, on the real server."""

import json
import shlex
import socket
import sys
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from agents.processes.models import Process
from agents.processes.services import prune
from agents.terminals.dev_servers import suggestions_for
from tests.support.agent_logs import Claude
from tests.support.projects import Project, waiting_for
from tests.support.repositories import write
from tests.support.server import eventually, is_running
from tests.support.terminals import screen

PYTHON = shlex.quote(sys.executable)
SHOW = f"{PYTHON} -c 'import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ), sys.stdin.read()]))'"


@pytest.fixture
def task(server):
    return Project(server).task()


def test_a_terminal_is_a_real_one_in_the_worktree_and_a_new_tab_gets_its_scrollback(server, task):
    terminal = server.json("terminal", "--task", task["id"])
    with screen(server, terminal) as tab:
        tab.send(input="pwd; stty size; echo $TERM-${GH_TOKEN:-none}; agentic task get . --format text\r")
        shown = tab.until("Fix the menu")
        assert all(each in shown for each in (str(task["path"]), "30 100", "xterm-256color-none"))
        tab.send(size=[61, 17])
        tab.send(input="sh -c 'echo on$((1+1)); exec sleep 600'\r")
        tab.until("on2")
        tab.send(input="\x03")
        tab.send(input="stty size; printf 'é\\377 ok%s\\n' 3\r")
        assert "17 61" in tab.until("é\ufffd ok3")

    assert "close it first" in server.cli("worktree", "remove", task["id"], task["worktree"]["id"]).stderr
    with screen(server, terminal) as tab:
        assert "17 61" in tab.scrollback
        tab.send(input="exit 3\r")
        ended = server.exited(terminal)
    assert (ended["exit_code"], "17 61\n" in ended["log"], "\x1b" in ended["log"]) == (3, True, False)


def test_a_flood_and_a_stalled_tab_hold_nothing_up_and_close_leaves_nothing(server, task, tmp_path):
    terminal = server.post("/terminals", task_id=task["id"])
    with screen(server, terminal) as stalled:
        escape = f"setsid sh -c 'trap \"\" TERM HUP; echo $$ > {tmp_path}/pid; sleep 600' &"
        stalled.send(input=f"{escape} yes | head -c 1500000; touch {tmp_path}/done\r")
        eventually((tmp_path / "done").exists)
        stalled.send(input="echo still$((6 * 7))\r")
        stalled.until("still42")

    server.json("process", "stop", terminal["id"])

    assert (server.exited(terminal)["status"], is_running(int((tmp_path / "pid").read_text()))) == ("cancelled", False)


def test_only_the_owner_reaches_a_terminal(server, task):
    terminal = server.post("/terminals", task_id=task["id"])
    url = f"{server.url.replace('http', 'ws')}/terminal/{terminal['id']}"
    owner = {"Authorization": f"Bearer {server.token}"}
    for options in ({}, {"additional_headers": owner, "origin": "http://worktree-1.localhost:21000"}):
        with pytest.raises(InvalidStatus):
            connect(url, **options)

    with (
        screen(server, terminal),
        socket.create_connection(("127.0.0.1", server.column("process", terminal, "port"))) as raw,
    ):
        raw.sendall(b'guess\n{"input": "touch in\\r"}\n')
        assert raw.recv(100) == b""
    server.post(f"/processes/{terminal['id']}/stop")
    server.exited(terminal)
    with connect(url, additional_headers=owner) as late, pytest.raises(ConnectionClosed, match="4000"):
        late.recv(30)
    assert not (task["path"] / "in").exists()


@pytest.mark.slow
def test_they_outlive_the_web_process_hold_no_slot_and_end_with_the_app(own_server):
    server = own_server
    server.env["AGENTIC_WORKER_CONCURRENCY"] = "1"
    server.start().add_scripted_agent(id="scripted", is_default=True)
    task = Project(server).task()
    started = [
        server.post("/terminals", task_id=task["id"]),
        server.post(f"/worktrees/{task['worktree']['id']}/dev-server", command="sleep 600"),
    ]
    with screen(server, started[0]) as tab:
        tab.send(input="kept=4$((1+1)); echo $kept\r")
        tab.until("42")

    server.child("agentic_site.server.web").kill()

    assert server.ended(server.prompt(task, ["say", "Hello"]))["status"] == "succeeded"
    with screen(server, started[0]) as tab:
        tab.send(input="echo is$kept\r")
        tab.until("is42")
    server.stop()
    assert server.processes() == []
    server.start()
    assert {(each["status"], each["error"]) for each in map(server.process_of, started)} == {
        ("cancelled", "It ended with Agentic.")
    }


def test_a_session_is_resumed_in_its_own_interface_but_not_while_it_works(server, task, tmp_path):
    harness = server.add_scripted_agent(resume_command="echo resuming {session} in $PWD")
    run = server.prompt(task, ["say", "On"], ["wait_for", str(tmp_path / "go")], harness_id=harness)
    session = eventually(lambda: server.run(run)["session_id"])
    assert "stop it first" in server.cli("terminal", "--resume", run["session"]).stderr
    (tmp_path / "go").touch()
    server.ended(run)

    terminal = server.json("terminal", "--resume", run["session"])

    assert f"resuming {session} in {task['path']}" in server.exited(terminal)["log"]


def test_a_batch_run_gets_its_prompt_whole_and_asks_nothing_and_can_be_undone(server, task):
    template = server.add_template("batch", f"{SHOW} {{{{prompt}}}} {{{{branch}}}}")
    prompt = 'It\'s $(touch x); "quoted"\nand more'

    ended = server.json("batch", prompt, "--task", task["id"], "--provider", template["provider"])

    arguments, env, stdin = json.loads(ended["log"])
    assert (arguments, stdin) == ([prompt, task["worktree"]["branch"]], "")
    assert [env.get(name) for name in ("CI", "GIT_TERMINAL_PROMPT", "GIT_ASKPASS", "AGENTIC_ACTOR", "GH_TOKEN")] == [
        "1",
        "0",
        "/usr/bin/false",
        "agent",
        None,
    ]
    assert server.get(f"/tasks/{task['id']}/checkpoints")[0]["reason"] == "before_command"
    again = server.exited(server.json("process", "rerun", ended["id"]))
    assert (again["id"] != ended["id"], json.loads(again["log"])[0]) == (True, arguments)


def test_a_batch_run_shows_its_output_live_as_plain_text_and_stop_is_no_failure(server, task, tmp_path):
    template = server.add_template("batch", "sh -c 'eval \"$1\"' - {{prompt}}")
    noise = r"printf '\033[31mred\033[0m \033]0;title\007caf\351\n10%%\r100%%\n'; echo said >&2"
    process = server.post(
        "/batches", task_id=task["id"], template_id=template["id"], prompt=f"{noise}; {waiting_for(tmp_path)}"
    )

    assert (
        eventually(lambda: "said" in (log := server.process_of(process)["log"]) and log)
        == "red caf\ufffd\n100%\nsaid\n"
    )
    assert "Batch run" in server.http.get(f"/task/{task['id']}").text
    server.post(f"/processes/{process['id']}/stop")
    assert server.exited(process)["status"] == "cancelled"

    printed = server.cli(
        "batch", "seq 3; sleep 0.5; printf end; exit 2", "--template", template["id"], "--format", "text"
    )
    assert (printed.stdout, printed.returncode, printed.stderr) == ("1\n2\n3\nend\n", 1, "It exited with code 2.\n")


def test_a_batch_template_with_the_wrapper_falls_back_and_a_missing_program_is_named(server):
    wrapped = server.add_template("batch", "happy {{prompt}}", is_default=True)
    assert "happy is not installed" in server.cli("batch", "Go", "--provider", wrapped["provider"]).stderr

    server.add_template("batch", "echo native {{prompt}}", provider=wrapped["provider"])

    assert server.json("batch", "Go", "--provider", wrapped["provider"])["log"] == "native Go\n"


def test_the_hint_comes_after_twenty_silent_seconds(owner):
    process = Process.objects.create(
        kind="batch", status="running", time_limit=1, started_at=timezone.now() - timedelta(hours=1)
    )

    for seconds, is_hinted in ((15, False), (21, True)):
        Process.objects.update(output_at=timezone.now() - timedelta(seconds=seconds))
        assert ("printed nothing for over 20 seconds" in owner.get(process.get_absolute_url()).text) is is_hinted


def test_each_worktree_serves_on_its_own_port_until_it_is_removed(server):
    project = Project(server, {"index.html": "Base"})
    tasks = [project.task({"index.html": name}) for name in ("One", "Two")]
    assert "such as: python3 -m http.server" in server.cli("dev", "start", tasks[0]["id"]).stderr
    command = server.json("dev", "status", tasks[0]["id"])["suggestions"][0]

    started = [
        server.json("dev", "start", tasks[0]["id"], "--command", command),
        server.json("dev", "start", tasks[1]["id"]),
    ]

    ports = [each["worktree"]["port"] for each in tasks]
    assert started[0]["preview_url"] == f"http://worktree-{tasks[0]['worktree']['id']}.localhost:{ports[0]}/"
    assert [httpx.get(f"http://127.0.0.1:{port}", trust_env=False).text for port in ports] == ["One", "Two"]
    assert server.json("dev", "start", tasks[0]["id"])["id"] == started[0]["id"]
    server.json("review", "discard", tasks[0]["id"], "index.html")
    server.json("dev", "stop", tasks[0]["id"])
    assert server.cli("worktree", "remove", tasks[1]["id"], tasks[1]["worktree"]["id"]).returncode == 0
    assert [server.exited(each)["status"] for each in started] == ["cancelled"] * 2


def test_one_that_picks_its_own_port_is_found_and_one_that_fails_says_why(server, task):
    failed = server.cli("dev", "start", task["id"], "--command", "echo No such script; exit 1")
    assert (failed.returncode, json.loads(failed.stdout)["log"]) == (1, "No such script\n")

    process = server.json("dev", "start", task["id"], "--command", f"{PYTHON} -m http.server --bind 127.0.0.1 0")

    port = process["preview_url"].rpartition(":")[2].rstrip("/")
    eventually(lambda: f"port {port}" in server.process_of(process)["log"])
    server.json("dev", "stop", task["id"])


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"package.json": '\ufeff{"scripts": {"dev": "vite"}}', "index.html": ""}, "npm run dev -- --port $PORT"),
        ({"package.json": '{"scripts": {"start": "next start"}}', "pnpm-lock.yaml": ""}, "pnpm run start"),
        ({"package.json": '{"scripts": [', "manage.py": ""}, "python3 manage.py runserver $PORT"),
        ({"Procfile": "worker: x\r\nweb: gunicorn app\r\n"}, "gunicorn app"),
    ],
)
def test_a_command_is_suggested_from_the_files(tmp_path, files, first):
    write(tmp_path, files)

    assert suggestions_for(str(tmp_path))[0] == first


def test_old_logs_are_pruned_but_not_those_of_an_open_task(api, make):
    def ended(kind, days, task_id=None):
        facts = {
            "ended_at": timezone.now() - timedelta(days=days),
            "log": "Kept\n",
            "log_length": 5,
            "task_id": task_id,
        }
        return Process.objects.create(kind=kind, status="succeeded", time_limit=1, **facts)

    for each in (("batch", 8), ("batch", 6), ("check", 8, make()), ("check", 8, make(status="done"))):
        ended(*each)
    api.patch("/settings", log_days="7")

    prune()

    assert [each.log for each in Process.objects.order_by("pk")] == [
        "Kept\n",
        "Kept\n",
        "[The log was removed after 7 days.]",
    ]


@pytest.mark.parametrize("has_wrapper", [True, False])
def test_a_handoff_is_relayed_by_its_wrapper_or_else_by_the_agent_s_own_program(server, task, has_wrapper):
    provider = server.add_template("start", "echo native {{prompt}}")["provider"]
    wrapper = "head -c 200" if has_wrapper else "no-such-wrapper"
    server.add_template("relay", f"{wrapper} {{{{handoff_jsonl}}}}", provider=provider)
    server.ended(server.prompt(task, ["say", "On"]))
    [session] = eventually(lambda: server.get(f"/monitor/sessions?task_id={task['id']}&state=idle"))

    made = server.json("handoff", "create", session["id"], "--relay", provider)

    ended = server.exited({"id": made["process_id"]})
    assert (session["session_id"] if has_wrapper else made["markdown_path"]) in ended["log"]
    assert (ended["cwd"], "native" in ended["log"]) == (str(task["path"]), not has_wrapper)


def test_an_outside_session_is_resumed_in_its_folder(server, task):
    server.add_template("resume", "echo resuming {{session_id}}", provider="claude", is_default=True)
    log = Claude(server.home, task["path"].parent).turn()
    eventually(lambda: server.http.get(f"/api/monitor/sessions/{log.id}").json().get("state") == "idle", 90)

    ended = server.exited(server.json("monitor", "resume", log.id))

    assert (f"resuming {log.id}" in ended["log"], ended["cwd"]) == (True, log.folder)
