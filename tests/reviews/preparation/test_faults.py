"""Whose fault a failure is, and a check's paths and retries."""

import shlex
import sys

import pytest

from tests.support.projects import Project
from tests.support.repositories import commit, write
from tests.support.server import eventually
from tests.support.workflows import Flows, agent

PYTEST = f"{shlex.quote(sys.executable)} -B -m pytest -p no:cacheprovider -p no:django"
RED = {
    "test_shop.py": "def test_total(tmp_path):\n    assert tmp_path is object()\n\n\ndef test_tax():\n    import app\n"
}
LOOP = {
    "fix": agent(["shell", "echo x >> notes.txt"], next="verify", max_visits=2),
    "verify": {"tool": "verify", "next": {"passed": "done", "failed": "fix"}},
}


def page_of(server, task):
    return server.http.get(f"/task/{task['id']}").text


@pytest.mark.parametrize("command", ["jest", "make test", "python3 -m jest", "env jest"])
def test_a_missing_program_is_the_environment_s_and_the_page_offers_the_remedy(server, command):
    project = Project(server, {"Makefile": "test:\n\tjest\n"})
    task = project.task({"notes.txt": ""}, [command])

    verification = project.verify(task)

    assert (verification["fault"], verification["steps"][0]["fault"]) == ("environment", "program")
    assert "“jest” is not installed. That is not the work’s fault" in verification["error"]
    page = page_of(server, task)
    assert ("Prepare the repository" in page, "Ask the agent to fix it" in page) == (True, False)
    assert "no failure that an agent could fix" in server.cli("verification", "fix", verification["id"]).stderr


def test_a_program_or_script_that_only_the_work_misses_is_the_work_s(server):
    project = Project(server, {"Makefile": "test:\n\ttrue\n"})
    task = project.task({"Makefile": "test:\n\tjest\n"}, ["make test", "./to-be-written.sh", "python3 -m shop", "menu"])

    assert [each["fault"] for each in project.verify(task)["steps"]] == [""] * 4


@pytest.mark.slow
def test_a_default_check_that_fails_as_on_the_base_is_the_environment_s_until_the_work_breaks_more(server):
    project = Project(server, RED, [PYTEST])
    task = project.task(
        {"test_more.py": "def test_error_page():\n    pass\n", "test_shop.py": "\n\n" + RED["test_shop.py"]}
    )

    assert [project.verify(task)["fault"], (landing := project.land(task))["fault"]] == ["environment"] * 2
    assert "fails in the same way on the base" in landing["error"]
    assert "Have this task mend it" in page_of(server, task)
    write(task["path"], {"app.py": "raise ValueError\n"})
    assert project.verify(task)["fault"] == "work"


@pytest.mark.slow
def test_a_task_s_own_check_and_a_task_that_is_to_mend_the_base_go_to_the_agent(server):
    own = (project := Project(server, RED)).task({"notes.txt": ""}, [PYTEST])
    assert project.verify(own)["fault"] == "work"

    server.patch(f"/repositories/{project.id}/rules", commands=[PYTEST])
    assert project.verify(project.task({"notes.txt": ""}, title="Make test_total pass"))["fault"] == "work"


@pytest.mark.slow
def test_a_workflow_parks_on_a_red_base_and_resuming_hands_it_to_the_agent(server):
    flows = Flows(server, checks=["echo 'error: no database'; false"])
    task = flows.enrolled(LOOP)

    assert "not the work’s fault" in flows.rest(task, "parked")["reason"]
    assert len(flows.runs(task)) == 1
    flows.act(task, "resume")
    eventually(lambda: len(flows.runs(task)) == 2)


@pytest.mark.slow
def test_a_landing_whose_setup_fails_parks_its_workflow_without_another_turn(server, flows):
    server.patch(f"/repositories/{flows.id}/recipe", setup='test "$(git branch --show-current)"')
    steps = {
        "fix": LOOP["fix"] | {"next": "land"},
        "land": {"tool": "land", "next": {"passed": "done", "failed": "fix"}},
    }

    task = flows.enrolled(steps, "true")

    assert "mend the setup" in flows.rest(task, "parked")["reason"]
    assert len(flows.runs(task)) == 1


def test_a_hook_that_refuses_the_message_is_not_the_work_s_fault_and_one_that_refuses_its_files_is(server):
    project = Project(server)
    project.hook("commit-msg", 'grep -q "^fix: " "$1" || { echo "error: the type is missing"; exit 1; }')
    project.hook("pre-commit", "! git diff --cached | grep TODO")
    task = project.task({"notes.txt": "Hello"})

    landing = project.land(task)
    assert (landing["fault"], "change the message" in landing["error"]) == ("environment", True)
    write(task["path"], {"notes.txt": "TODO"})
    assert project.land(task, message="fix: the menu")["fault"] == "work"


def test_a_pass_on_a_retry_is_flaky_wherever_its_evidence_is(server, tmp_path):
    project = Project(server)
    every_other = f'rm "{tmp_path}/failed" || {{ touch "{tmp_path}/failed"; false; }}'
    task = project.task({"notes.txt": ""})
    check = server.json("check", "add", task["id"], "--command", every_other)
    assert (check["retries"], project.verify(task)["status"]) == (0, "failed")
    (tmp_path / "failed").unlink()
    server.json("check", "update", check["id"], "--retries", 1)

    assert "flaky" in server.cli("task", "verify", task["id"], "--format", "text").stdout
    assert (project.checks(task)[0]["is_flaky"], "on try 2: it is flaky" in project.checks(task)[0]["evidence"]) == (
        True,
        True,
    )
    assert project.landed(task)["steps"][-1]["is_flaky"]
    assert "Flaky: " in page_of(server, task)
    assert (
        sum("Flaky, passed on a retry" in each["message"] for each in server.get(f"/tasks/{task['id']}/timeline")) == 2
    )


def test_a_check_with_paths_runs_only_when_the_work_touches_them(server):
    project = Project(server, {"web/a.js": "", "api/a.py": ""})
    options = {"echo web": "./web/, *.ts", "echo api": "api/**/*.py", "echo rest": "!web", "echo typo": "wbe/"}
    words = [word for command, paths in options.items() for word in ("--command", command, "--paths", paths)]
    server.json("repository", "checks", project.id, *words)
    task = project.task({"web/a.js": "new"})

    assert [each["output"] for each in project.verify(task)["steps"]] == ["web\n", "typo\n"]
    assert [(each["met"], each["is_skipped"]) for each in project.checks(task)][:2] == [(True, False), (True, True)]
    (task["path"] / "api/a.py").unlink()
    eventually(lambda: not project.checks(task)[1]["met"])
    commit(task["path"], {"web/a.js": ""})
    assert [each["output"] for each in project.landed(task)["steps"][1:]] == ["api\n", "rest\n", "typo\n"]
    assert [each["is_skipped"] for each in project.checks(task)] == [True, False, False, False]


def test_work_that_no_check_covers_does_not_land_by_itself(server):
    flows = Flows(server, {"web/a.js": ""})
    server.patch(f"/repositories/{flows.id}/rules", checks=[{"command": "false", "paths": ["web/"]}])

    task = flows.enrolled(
        {"fix": LOOP["fix"] | {"next": "land"}, "land": {"tool": "land", "next": {"passed": "done", "failed": "fix"}}}
    )

    assert "No check covers the paths" in flows.rest(task, "parked")["reason"]


@pytest.mark.parametrize("fields", [{"paths": ["../other"]}, {"paths": [":(icase)x"]}, {"retries": 6}, {"retries": -1}])
def test_bad_paths_and_retries_are_refused(api, task, repository, fields):
    check = {"command": "true", **fields}

    assert api.post(f"/tasks/{task['id']}/checks", **check).status_code == 400
    assert api.patch(f"/repositories/{repository['id']}/rules", checks=[check]).status_code == 400


def test_the_dialogs_store_paths_and_retries(owner, api, task, repository):
    pk = api.post(f"/tasks/{task['id']}/checks", command="true").json()["id"]
    options = {"command": "true", "paths": "web/, *.ts", "retries": "2"}

    owner.post(f"/check/{pk}", {**options, "shown_command": "true"})
    owner.post(f"/repository/{repository['id']}/rules", {**options, "checks": "true\nfalse"})

    stored = [
        api.get(f"/tasks/{task['id']}/checks").json()[0],
        *api.get(f"/repositories/{repository['id']}/rules").json()["checks"],
    ]
    assert [(each["paths"], each["retries"]) for each in stored] == [(["web/", "*.ts"], 2)] * 2 + [([], 0)]
