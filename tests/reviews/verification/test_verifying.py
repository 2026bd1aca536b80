import json
import shutil

import pytest

from tests.support.projects import Project, waiting_for
from tests.support.repositories import commit, git, write
from tests.support.server import eventually, is_running


def test_a_pass_is_stored_with_its_output_and_tree_and_puts_the_task_in_review(server):
    project = Project(server, checks=["test -f README.md"])
    task = project.task({"menu.txt": "café\n"}, ["cat menu.txt"])

    steps = server.json("task", "verify", task["id"])["steps"]

    tree = git(task["path"], "rev-parse", commit(task["path"], {}) + "^{tree}")
    assert [(each["command"], each["exit_code"], each["output"], each["tree"]) for each in steps] == [
        ("test -f README.md", 0, "", tree),
        ("cat menu.txt", 0, "café\n", tree),
    ]
    assert project.status(task) == "in_review"
    assert server.json("task", "approve", task["id"])["status"] == "done"  # A commit changes no content.


@pytest.mark.parametrize(
    "command", ["echo broken; exit 3", "(echo broken; exit 3) | cat", "sh -c 'echo broken; exit 3'\ntrue"]
)
def test_a_failure_exits_1_and_the_other_checks_still_run(server, project, command):
    task = project.task(checks=[command, "true"])

    result = server.cli("task", "verify", task["id"])

    assert result.returncode == 1
    assert "1 of 2 checks failed" in result.stderr
    steps = json.loads(result.stdout)["steps"]
    assert [(each["exit_code"], each["output"]) for each in steps] == [(3, "broken\n"), (0, "")]
    assert [each["met"] for each in project.checks(task)] == [False, True]


def test_a_failure_goes_to_the_agent_s_session_once_with_its_output(server, project):
    task = project.task(checks=["echo 'expected 2, got 3'; false"])
    first = server.ended(server.prompt(task, ["say", "Done."]))
    failed = project.verify(task)

    assert project.needs(task) == ["failed_verification"]
    run = server.json("verification", "fix", failed["id"])
    assert project.needs(task) == []

    assert "expected 2, got 3" in run["prompt"]
    assert server.ended(run)["session_id"] == first["session_id"]
    assert server.json("verification", "fix", failed["id"])["id"] == run["id"]


@pytest.mark.parametrize(
    "change",
    [
        lambda path: write(path, {"app.py": "print('ho')\n"}),
        lambda path: write(path, {"new/file.py": ""}),
        lambda path: (path / "app.py").unlink(),
        lambda path: (path / "app.py").chmod(0o755),
        shutil.rmtree,
    ],
    ids=["edited", "untracked", "deleted", "mode", "gone"],
)
def test_any_change_of_content_makes_a_pass_stale_unasked(project, change):
    task = project.task(checks=["true"])
    project.verify(task)
    assert project.status(task) == "in_review"

    change(task["path"])

    eventually(lambda: project.status(task) != "in_review")
    assert project.checks(task)[0]["evidence"].startswith("Stale")


def test_approving_hashes_again_and_an_ignored_file_is_no_content(server, project):
    changed, built = project.task(checks=["true"]), project.task(checks=["true"])
    project.verify(changed), project.verify(built)

    write(changed["path"], {"app.py": "print('ho')\n"})
    assert "not met" in project.refusal("approve", changed)
    write(built["path"], {"build/out": "x"})
    assert project.start("approve", built)["status"] == "done"


def test_a_formatter_passes_on_what_it_left_and_a_check_that_never_settles_does_not(project):
    formats, churns = project.task(checks=["echo tidy > app.py"]), project.task(checks=["echo x >> run.log"])

    assert project.verify(formats)["status"] == "succeeded"
    assert "run.log" in project.verify(churns)["error"]
    assert [project.checks(each)[0]["met"] for each in (formats, churns)] == [True, False]


def test_an_edit_during_the_run_is_not_covered_by_its_pass(project, tmp_path):
    task = project.task(checks=[f"grep -q hi app.py; {waiting_for(tmp_path)}"])
    verification = project.start("verify", task)
    eventually((tmp_path / "reached").exists)

    write(task["path"], {"app.py": "broken\n"})
    (tmp_path / "go").touch()

    assert project.ended(verification)["status"] == "failed"
    assert not project.checks(task)[0]["met"]


def test_a_new_command_is_not_met_by_the_old_one_s_pass(server, project, tmp_path):
    task = project.task(checks=[waiting_for(tmp_path)])
    verification = project.start("verify", task)
    eventually((tmp_path / "reached").exists)

    server.json("check", "update", project.checks(task)[0]["id"], "--command", "false")
    (tmp_path / "go").touch()

    project.ended(verification)
    assert not project.checks(task)[0]["met"]


def test_stop_ends_the_command_and_asking_twice_runs_it_once(server, project, tmp_path):
    task = project.task(checks=[f'echo $$ > "{tmp_path}/pid"; {waiting_for(tmp_path)}'])
    verification = project.start("verify", task)
    eventually((tmp_path / "reached").exists)
    assert project.start("verify", task)["id"] == verification["id"]

    server.json("verification", "stop", verification["id"])

    assert project.ended(verification)["status"] == "cancelled"
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_default_checks_follow_the_repository_and_one_that_was_removed_stays_so(server):
    project = Project(server, checks=["make lint", "make test"])
    task = project.task()
    server.json("check", "list", task["id"])
    server.call("DELETE", f"/checks/{project.checks(task)[0]['id']}")

    server.json("repository", "checks", project.id, "--command", "make lint", "--command", "make all")

    assert [each["command"] for each in project.checks(task)] == ["make all"]


def test_each_check_runs_in_its_own_repository(server, project):
    other = Project(server, {"other.txt": ""}, ["test -f other.txt"])
    task = project.task(checks=["test ! -f other.txt"], repository_ids=[project.id, other.id])
    server.post(f"/tasks/{task['id']}/worktrees", repository_id=other.id)

    verification = project.verify(task)

    assert (verification["status"], len(verification["steps"])) == ("succeeded", 2)


def test_with_nothing_to_run_or_nowhere_to_run_it_the_cause_is_named(server, project):
    assert "nothing to run" in project.refusal("verify", project.task())
    assert "no worktree" in project.refusal("verify", server.new_task())


@pytest.mark.parametrize(("answer", "exit_code"), [("approve", "0"), ("reject", "1")])
def test_an_agent_s_request_waits_for_a_person(server, project, answer, exit_code):
    task = project.task(checks=["true"])
    run = server.prompt(task, ["shell", f"agentic task verify {task['id']} >/dev/null 2>&1; printf $?"])

    gate = server.gate(task)
    assert (gate["detail"]["command"], project.checks(task)[0]["met"]) == ("true", False)
    server.json("gate", answer, gate["id"])

    server.ended(run)
    assert (server.said(run), project.checks(task)[0]["met"]) == (exit_code, answer == "approve")


def test_an_agent_that_may_run_anything_verifies_at_once_but_only_its_own_task(server, project):
    task, other = project.task(checks=["true"]), project.task(checks=["true"])
    steps = [["shell", f"agentic task verify {each['id']} >/dev/null 2>&1; printf $?"] for each in (task, other)]

    run = server.ended(server.prompt(task, *steps, permissions="auto"))

    assert server.said(run) == "01"
