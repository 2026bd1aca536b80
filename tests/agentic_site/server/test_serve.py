import json
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from agentic_site.config.environment import StartupError, read_environment
from tests.support.server import AGENTIC, eventually, is_running


def test_the_data_folder_and_its_secrets_are_private(server):
    modes = {name: stat.S_IMODE((server.data / name).stat().st_mode) for name in (".", "token", "server.json")}

    assert modes == {".": 0o700, "token": 0o600, "server.json": 0o600}
    assert (server.data / "token").read_text().strip() == server.token
    assert server.token not in server.log.read_text()


def test_a_second_server_on_the_same_folder_is_refused(server):
    result = server.cli("serve")

    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert server.url in result.stderr
    assert server.json("health") == {"status": "ok"}


def test_info_reports_the_installation(server):
    info = server.json("info")

    assert (info["data_dir"], info["server"], info["workers"]) == (str(server.data), server.url, 1)
    assert info["harnesses"]["scripted"] == sys.executable


@pytest.mark.slow
def test_a_busy_port_is_refused_when_named_and_skipped_otherwise(own_server):
    own_server.start(command=[AGENTIC, "serve", "--no-worker"])
    taken = int(own_server.url.rpartition(":")[2])
    own_server.stop()

    with socket.create_server(("127.0.0.1", taken)):
        refused = own_server.cli("serve", "--port", taken)
        own_server.start(command=[f"{AGENTIC}-server", "--no-worker"])

    assert (refused.returncode, refused.stderr.count("\n"), f"Port {taken} is in use" in refused.stderr) == (1, 1, True)
    assert 8600 <= taken < int(own_server.url.rpartition(":")[2])


@pytest.mark.slow
def test_dead_children_are_restarted_and_ctrl_c_leaves_no_process(own_server, tmp_path):
    server = own_server.start()
    server.add_scripted_agent(is_default=True)
    for words in (["agentic_site.server.web"], ["runs"], ["jobs"]):
        child = server.child(*words)
        child.kill()
        eventually(lambda: server.child(*words) not in (None, child))  # noqa: B023
    steps = (
        ["once", str(tmp_path / "began"), [["escape", str(tmp_path / "pid")], ["say", "Busy"], ["hang"]]],
        ["recall"],
    )
    run = server.prompt(server.new_task(), *steps)
    eventually(lambda: server.said(run))
    processes = server.descendants()

    server.process.send_signal(signal.SIGINT)

    assert server.process.wait(30) == 0
    assert [each for each in processes if is_running(each.pid)] == []
    assert "Traceback" not in server.log.read_text()
    ended = server.start().ended(run)
    assert ended["status"] == "succeeded"
    assert len(json.loads(server.said(run).removeprefix("Busy"))["prompts"]) == 2


@pytest.mark.slow
def test_runs_wait_for_a_worker_and_the_page_says_so(own_server):
    server = own_server.start("--no-worker")
    task = server.new_task(harness_id=server.add_scripted_agent())
    run = server.prompt(task, ["say", "Done"])
    assert "no worker is running" in server.http.get(f"/task/{task['id']}").text
    health = server.cli("health", "--details")
    assert (health.returncode, json.loads(health.stdout)["checks"]["workers"]["status"]) == (1, "failed")

    with subprocess.Popen([AGENTIC, "worker"], env=server.env) as worker:
        try:
            assert server.ended(run)["status"] == "succeeded"
        finally:
            worker.terminate()


@pytest.mark.slow
def test_env_is_read_from_the_data_folder_and_never_from_the_current_one(own_server):
    own_server.data.mkdir()
    (own_server.data / ".env").write_text("AGENTIC_TOKEN=from-the-file\nAGENTIC_JOB_RETRIES=5\nAGENTIC_JOB_TIMEOUT=5\n")
    (own_server.home / ".env").write_text("AGENTIC_AUTO_APPROVE_PERMISSIONS=true\n")
    (own_server.home / "tasks.py").write_text("raise SystemExit('a stranger ran')")
    own_server.env["AGENTIC_JOB_TIMEOUT"] = "7"

    values = own_server.start("--no-worker").json("settings", "show")["effective"]

    assert own_server.token == "from-the-file"
    assert (values["job_retries"], values["job_timeout"], values["auto_approve_permissions"]) == ("5", "7", "false")


@pytest.mark.parametrize(
    "content",
    [b"A=b c\n", b"\xef\xbb\xbfA=b c\r\n", b"# note\n\nexport A='b c'", b'  A = "b c"  # note\n', b"A=b c\r"],
)
def test_env_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)

    assert read_environment(tmp_path)["A"] == "b c"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"A=1\n\nB: 2\n", "Line 3 of"), (b"A\n", "Line 1 of"), ("A=é".encode("utf-16"), "save it as UTF-8")],
)
def test_an_unreadable_env_names_its_line_or_encoding(tmp_path, content, cause):
    (tmp_path / ".env").write_bytes(content)

    with pytest.raises(StartupError, match=cause):
        read_environment(tmp_path)


def test_a_bad_variable_stops_the_start_with_one_sentence(own_server):
    result = own_server.cli("serve", "--port", "0", env={"AGENTIC_WORKER_CONCURRENCY": "many"})

    assert result.returncode == 1
    assert result.stderr == "AGENTIC_WORKER_CONCURRENCY must be a whole number from 1 to 256, not “many”.\n"


def test_a_misspelt_name_in_env_is_not_ignored(own_server):
    own_server.data.mkdir()
    (own_server.data / ".env").write_text("AGENTIC_WORKER_CONCURENCY=2\n")

    assert "did you mean AGENTIC_WORKER_CONCURRENCY?" in own_server.cli("serve", "--port", "0").stderr


def test_a_migration_is_preceded_by_a_backup_and_a_newer_database_is_left_alone(sqlite_server):
    server = sqlite_server.start("--no-worker")
    server.post("/tasks", title="Precious")
    server.stop()

    def execute(path, *statements):
        with closing(sqlite3.connect(path)) as database, database:
            return [database.execute(statement).fetchall() for statement in statements][-1]

    database = server.data / "agentic.sqlite3"
    execute(database, "DROP TABLE access_device", "DELETE FROM django_migrations WHERE app = 'access'")
    server.start("--no-worker").stop()
    [backup] = (server.data / "backups").iterdir()
    assert execute(backup, "SELECT title FROM tasks_task") == [("Precious",)]

    execute(
        database, "INSERT INTO django_migrations (app, name, applied) VALUES ('tasks', '9999_future', '2030-01-01')"
    )
    assert "A newer Agentic has used" in server.cli("serve", "--port", "0").stderr


@pytest.mark.slow
def test_the_demo_fixes_a_real_bug_on_data_that_it_throws_away(own_server):
    real_data = own_server.data
    demo = own_server.start(command=[AGENTIC, "demo", "--port", "0"])
    task = demo.get("/tasks?q=Start")[0]

    run = demo.post(f"/tasks/{task['id']}/runs", prompt="Fix it")
    demo.post(f"/gates/{demo.gate(task)['id']}/approve")

    assert "Both tests **pass**" in demo.said(demo.ended(run))
    assert "divmod" in Path(run["cwd"], "tabsplit.py").read_text()
    assert demo.json("task", "land", task["id"], env={"AGENTIC_DATA_DIR": str(demo.data)})["status"] == "succeeded"
    assert ">Demo<" in demo.http.get("/").text
    demo.stop()
    assert not demo.data.exists()
    assert not real_data.exists()


@pytest.mark.slow
def test_a_job_s_message_is_deleted_when_it_ends_and_a_failure_is_logged(own_server):
    server = own_server.start()
    server.ended(server.prompt(server.new_task(harness_id=server.add_scripted_agent()), ["say", "Hello"]))
    send = "from django_q.tasks import async_task; async_task('math.sqrt', -1)"

    env = server.env | {"DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
    subprocess.run([sys.executable, "-m", "django", "shell", "-c", send], env=env, check=True)

    eventually(lambda: "Failed 'math.sqrt'" in server.log.read_text())
    assert server.sql("SELECT func FROM django_q_task") == [("math.sqrt",)]
    eventually(lambda: not server.sql("SELECT id FROM django_q_ormq"))
