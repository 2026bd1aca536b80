"""Accepting the proposals, and proving them on the base."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.programs import require_program
from tests.support.projects import Project, waiting_for
from tests.support.repositories import commit, git, write
from tests.support.server import eventually

PASSES = "python3 -B app.py"


def makefile(**targets):
    return {"Makefile": "".join(f"{name}:\n\t{command}\n" for name, command in targets.items())}


def results(preparation):
    return [
        (each["value"], each["outcome"], each["can_fail"], each["is_switched_on"]) for each in preparation["findings"]
    ]


def settings_of(project):
    recipe, rules = (project.server.get(f"/repositories/{project.id}/{each}") for each in ("recipe", "rules"))
    return recipe["setup"], recipe["copy_files"], rules["commands"]


def test_only_checks_that_pass_leave_the_files_alone_and_can_fail_are_switched_on(app):
    targets = {"setup": "test -f .env", "test": "exit 1", "tests": "echo >> app.py", "check": PASSES, "lint": "true"}
    project = Project(app, makefile(**targets, typecheck="no-such-checker"))
    write(project.checkout, {".env": "KEY=1"})
    before = project.state()

    preparation = app.json("repository", "prepare", project.id)

    assert results(preparation) == [
        ("make setup", "passed", None, True),
        ("make test", "failed", None, False),
        ("make tests", "changes_files", None, False),
        ("make check", "passed", True, True),
        ("make lint", "cannot_fail", False, False),
        ("make typecheck", "failed", None, False),
        ("/.env", "not_run", None, True),
    ]
    notes = [each["note"] for each in preparation["findings"]]
    assert ("not looking at this tree" in notes[4], notes[5]) == (True, "“no-such-checker” is not installed.")
    assert all(each["seconds"] is not None for each in preparation["findings"][:6])
    assert (settings_of(project), project.state()) == (("make setup", "/.env", ["make check"]), before)
    ran = [app.get(f"/processes/{each['process_id']}") for each in preparation["findings"][:6]]
    assert {each["sandbox"] for each in ran} == {"bubblewrap"}


def test_a_check_that_runs_the_user_s_checkout_is_named(server):
    project = Project(server, checks=['python3 -B "$AGENTIC_REPOSITORY/app.py"'])

    (finding,) = server.json("repository", "prepare", project.id)["findings"]

    assert (finding["outcome"], finding["source"]) == ("cannot_fail", "")


def test_nothing_runs_until_a_person_accepts(server, tmp_path):
    project = Project(server, makefile(setup=f"touch '{tmp_path}/ran'", test=PASSES))

    assert "preparation" not in server.json("repository", "add", project.checkout)
    shown = server.cli("repository", "prepare", project.id, "--dry-run", "--format", "text").stdout
    run = server.prompt(project.task(), ["shell", f"agentic repository prepare {project.id}"], permissions="auto")

    assert ("make setup  Makefile" in shown, server.ended(run)["status"]) == (True, "succeeded")
    assert (server.get(f"/repositories/{project.id}/preparations"), (tmp_path / "ran").exists()) == ([], False)


@pytest.mark.parametrize(("answer", "checks"), [("y", ["make test"]), ("", [])])
def test_adding_one_on_a_terminal_asks(server, answer, checks):
    project = Project(server, makefile(test=PASSES))
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())

    subprocess.run(
        [server.program, "repository", "add", project.checkout], env=server.env, stdin=theirs, stdout=theirs, check=True
    )

    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert ("make test  Makefile" in shown, "[y/N]" in shown, settings_of(project)[2]) == (True, True, checks)


def test_a_failed_setup_exits_1_with_its_output_and_is_not_kept(server):
    project = Project(server, makefile(setup="echo No database; false", test=PASSES))

    result = server.cli("repository", "add", project.checkout, "--prepare", "--format", "text")

    assert (result.returncode, "No database" in result.stdout, settings_of(project)) == (1, True, ("", "", []))
    assert "The setup failed: make setup." in result.stderr
    assert "failed_preparation" in [each["kind"] for each in server.get("/inbox")["suggestions"]]


def test_preparing_again_follows_the_files_and_never_overwrites_what_the_owner_set(server):
    project = Project(server, makefile(setup="true", test=PASSES))
    server.json("repository", "prepare", project.id)
    commit(project.checkout, makefile(deps="true", test="false", lint=PASSES))

    server.json("repository", "prepare", project.id)
    assert settings_of(project) == ("make deps", "", ["make test", "make lint"])

    server.json("repository", "recipe", project.id, "--setup", "echo Mine", "--copy", "*.pem")
    server.json("repository", "checks", project.id, "--command", "make lint", "--retries", 2)
    write(project.checkout, {".env": "KEY=1"})
    commit(project.checkout, makefile(deps="true", test=PASSES, lint=PASSES))
    again = server.json("repository", "prepare", project.id)

    assert settings_of(project) == ("echo Mine", "*.pem", ["make lint"])
    assert server.get(f"/repositories/{project.id}/rules")["checks"][0]["retries"] == 2
    assert [each["value"] for each in again["findings"] if each["outcome"] == "passed"] == ["echo Mine", "make lint"]


def test_a_proposal_can_be_left_out_and_ones_that_have_changed_since_are_refused(server):
    project = Project(server, makefile(test=PASSES))
    seen = server.get(f"/repositories/{project.id}/proposals")["fingerprint"]
    commit(project.checkout, makefile(test=PASSES, lint=PASSES))

    assert server.http.post(f"/api/repositories/{project.id}/prepare", json={"expected": seen}).status_code == 412
    assert "not among the proposals" in server.cli("repository", "prepare", project.id, "--without", "lint").stderr
    server.json("repository", "prepare", project.id, "--without", "make lint")
    assert settings_of(project)[2] == ["make test"]


def test_work_does_not_land_unchecked_meanwhile_and_stopping_leaves_nothing(server, tmp_path):
    project = Project(server, makefile(setup=waiting_for(tmp_path), test=PASSES))
    task = project.task({"notes.txt": "Hello"})
    preparation = server.json("repository", "prepare", project.id, "--no-wait")
    eventually((tmp_path / "reached").exists)

    assert "is being prepared" in project.refusal("land", task)
    server.post(f"/preparations/{preparation['id']}/stop")

    assert (
        eventually(lambda: (each := server.get(f"/preparations/{preparation['id']}"))["ended_at"] and each)["status"]
        == "cancelled"
    )
    assert (settings_of(project), len(git(project.checkout, "worktree", "list").splitlines())) == (("", "", []), 2)


def test_a_worktree_from_before_gets_the_setup_and_installed_files_stay_out_of_the_work(server):
    project = Project(
        server, makefile(setup="mkdir -p node_modules; touch node_modules/a", test=f"ls node_modules; {PASSES}")
    )
    task = project.task({"notes.txt": "Hello"})
    server.json("repository", "prepare", project.id)

    verification = json.loads(server.cli("task", "verify", task["id"]).stdout)

    assert (verification["status"], (task["path"] / "node_modules/a").exists()) == ("succeeded", True)
    assert git(task["path"], "status", "--short") == "?? notes.txt"


@pytest.mark.slow
def test_a_bare_repository_s_root_is_prepared_from_the_user_s_worktree_and_lands_in_the_sandbox(app):
    (root := app.home / "code/bare").mkdir(parents=True)
    git(root, "clone", "--bare", Project(app, makefile(test=f"test -f .env && {PASSES}")).checkout, ".bare")
    write(root, {".git": "gitdir: ./.bare\n"})
    git(root, "worktree", "add", "main", "main")
    write(root / "main", {".env": "KEY=1"})
    repository = app.json("repository", "add", root, "--prepare")
    task = app.post("/tasks", title="Add notes", repository_ids=[repository["id"]])

    app.ended(app.prompt(task, ["write", "notes.txt", "Hello"], permissions="auto"))

    assert [each["label"] for each in app.json("task", "land", task["id"])["steps"]][1:] == ["make test"]
    assert (root / "main/notes.txt").read_text() == "Hello"


def test_a_check_that_runs_no_test_is_not_switched_on(server):
    project = Project(server, makefile(test=f"{PASSES}; echo Ran 0 tests in 0.000s"))

    assert results(server.json("repository", "prepare", project.id)) == [("make test", "cannot_fail", None, False)]


@pytest.mark.slow
def test_preparing_again_renews_the_paths_and_a_setup_that_fails_once_is_kept(server, tmp_path):
    require_program("npm")
    scripts = {"test": "node a.js", "postinstall": f"test ! -e '{tmp_path}/offline'"}
    web = {"web/package.json": json.dumps({"scripts": scripts}), "web/a.js": "", "api/requirements.txt": ""}
    project = Project(server, web | {".gitignore": ".venv\nnode_modules\n"})
    without = ("--without", server.get(f"/repositories/{project.id}/proposals")["proposals"][0]["value"])
    server.json("repository", "prepare", project.id, *without)
    before = settings_of(project)
    assert server.get(f"/repositories/{project.id}/rules")["checks"][0]["paths"] == ["!api/"]
    commit(project.checkout, {"web/client.json": '"../api/schema.json"'})
    (tmp_path / "offline").touch()

    again = json.loads(server.cli("repository", "prepare", project.id, *without).stdout)

    assert (settings_of(project), [each["is_switched_on"] for each in again["findings"]]) == (before, [True, True])
    assert (again["status"], server.get(f"/repositories/{project.id}/rules")["checks"][0]["paths"]) == ("failed", [])
