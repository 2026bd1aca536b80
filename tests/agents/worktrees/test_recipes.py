"""Copied files, ports, and setup and teardown commands."""

import socket
from pathlib import Path

import pytest

from tests.support.repositories import commit, git
from tests.support.server import eventually, is_running


def new_task(server, **recipe):
    task = server.new_task()
    server.patch(f"/repositories/{task['repository_ids'][0]}/recipe", **recipe)
    return task


def last_process(server, task):
    newest = server.get(f"/processes?task_id={task['id']}")[0]
    return server.get(f"/processes/{newest['id']}")


@pytest.mark.parametrize("include", [b".env\n", b"\xef\xbb\xbf.env\r\n", b"# secrets\r./.env  \r", b"\n  .env"])
def test_ignored_files_are_copied_by_the_include_file_and_the_recipe(api, task, repository, checkout, include):
    (checkout / ".worktreeinclude").write_bytes(include)
    (checkout / "build" / "déep").mkdir(parents=True)
    for name in (".env", "build/déep/a.db", "build/other", "secret.txt"):
        (checkout / name).write_text(name)
    (checkout / ".env").chmod(0o600)
    (checkout / "app.py").write_text("uncommitted")
    api.patch(f"/repositories/{repository['id']}/recipe", copy_files="*.db\r\nsecret.txt\r\napp.py")

    folder = Path(api.post(f"/tasks/{task['id']}/worktrees").json()["path"])

    assert git(folder, "ls-files", "-z", "--others").split("\0") == [".env", "build/déep/a.db", ""]
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert git(folder, "status", "--short") == ""
    assert "did not copy secret.txt" in api.get(f"/tasks/{task['id']}/timeline").json()[0]["message"]


def test_an_unreadable_include_file_leaves_nothing_half_made(api, task, checkout):
    (checkout / ".worktreeinclude").write_text(".env", encoding="utf-16")

    assert "save it as UTF-8" in api.post(f"/tasks/{task['id']}/worktrees").json()["detail"]
    assert (git(checkout, "branch", "--format=%(refname:short)"), git(checkout, "worktree", "list").count("\n")) == (
        "main",
        0,
    )


def test_a_link_in_the_branch_does_not_lead_a_copy_outside(api, task, repository, checkout, tmp_path):
    git(checkout, "switch", "-c", "linked")
    (checkout / "config").symlink_to(tmp_path)
    commit(checkout, {})
    git(checkout, "switch", "main")
    (checkout / "config").mkdir()
    (checkout / "config" / ".env").write_text("secret")
    api.patch(f"/repositories/{repository['id']}/recipe", copy_files=".env")

    assert api.post(f"/tasks/{task['id']}/worktrees", branch="linked").status_code == 201
    assert not (tmp_path / ".env").exists()


def test_each_worktree_gets_a_port_that_is_free(api, task):
    first = api.post(f"/tasks/{task['id']}/worktrees").json()["port"]

    with socket.create_server(("127.0.0.1", first + 10)):
        second = api.post(f"/tasks/{task['id']}/worktrees", branch="second").json()["port"]

    assert second >= first + 20


def test_the_first_run_waits_for_the_setup_and_shares_its_port(server, tmp_path):
    progress_bar = r"printf '10%%\r\033[32m100%%\033[0m\n'"
    setup = f"echo $AGENTIC_PORT > port\n{progress_bar}\nuntil test -e '{tmp_path}/go'; do sleep 0.05; done"
    task = server.new_task()
    server.json("repository", "recipe", task["repository_ids"][0], "--setup", setup)

    run = server.prompt(task, ["shell", "cat port; echo $AGENTIC_PORT"])
    assert eventually(lambda: last_process(server, task)["log"]) == "100%\n"
    assert server.run(run)["waiting_for"] == "setup"
    (tmp_path / "go").touch()

    port = server.get(f"/tasks/{task['id']}/worktrees")[0]["port"]
    assert server.said(server.ended(run)) == f"{port}\n{port}\n"
    assert server.run(run)["changed_files"] == []


def test_a_failed_setup_stops_the_run_with_its_log_and_a_retry_tries_it_again(server):
    task = new_task(server, setup="echo 'no such package' >&2\ntest -e mended\necho never")

    run = server.ended(server.prompt(task, ["say", "Hi"]))

    assert (run["status"], run["started_at"]) == ("failed", None)
    assert run["error"].endswith("It exited with code 1.\n\nno such package")
    assert "no such package" in server.http.get(f"/task/{task['id']}").text
    Path(run["cwd"], "mended").touch()
    assert server.ended(server.post(f"/runs/{run['id']}/retry"))["status"] == "succeeded"


def test_a_setup_can_be_stopped_with_all_that_it_started_and_skipped(server, tmp_path):
    task = new_task(server, setup=f"(trap '' TERM; exec setsid sleep 600) & echo $! > '{tmp_path}/pid'; echo up; wait")
    run = server.prompt(task, ["say", "Hi"])
    eventually(lambda: last_process(server, task)["log"])

    server.json("process", "stop", last_process(server, task)["id"])

    assert "It was stopped" in server.ended(run)["error"]
    assert not is_running(int((tmp_path / "pid").read_text()))
    again = server.prompt(task, ["say", "Hi"])
    server.json("worktree", "setup", task["id"], run["worktree_id"], "--skip")
    assert server.ended(again)["status"] == "succeeded"


def test_a_flood_of_output_keeps_its_end(server):
    task = new_task(server, setup="seq 2000000")

    server.ended(server.prompt(task, ["say", "Hi"]))

    log = last_process(server, task)["log"]
    assert (log[:6], log[-9:], len(log) < 201_000) == ("1\n2\n3\n", "\n2000000\n", True)
    assert "[… 14,688,896 characters left out …]" in log


def test_the_teardown_runs_in_the_folder_and_a_restore_sets_it_up_again(server, tmp_path):
    notes = tmp_path / "notes"
    task = new_task(
        server, setup=f"echo up >> '{notes}'", teardown=f"cat draft.txt >> '{notes}'; touch dump.sql; exit 3"
    )
    run = server.ended(server.prompt(task, ["write", "draft.txt", "down\n"]))

    server.cli("worktree", "remove", task["id"], run["worktree_id"])
    eventually(lambda: not Path(run["cwd"]).exists())

    assert last_process(server, task)["exit_code"] == 3
    server.json("checkpoint", "restore", server.json("checkpoint", "list", task["id"])[0]["id"])
    eventually(lambda: notes.read_text() == "up\ndown\nup\n")
    assert {"draft.txt", "dump.sql"} <= {each.name for each in Path(run["cwd"]).iterdir()}


def test_a_restore_from_the_trash_does_not_run_the_setup_over_a_local_database(server):
    task = new_task(server, setup="echo fresh > .env")
    server.ended(server.prompt(task, ["shell", "echo edited > .env; echo ok"]))
    server.call("DELETE", f"/tasks/{task['id']}")

    server.post(f"/tasks/{task['id']}/restore")

    assert server.said(server.ended(server.prompt(task, ["shell", "cat .env"]))) == "edited\n"
