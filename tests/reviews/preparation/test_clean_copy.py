"""The checks hold for the commit that lands, and Verify gives the answer that Land gives."""

import pytest

from tests.support.projects import Project
from tests.support.repositories import commit, git, write
from tests.support.server import eventually

INSTALL = "mkdir -p node_modules; cp package-lock.json node_modules/installed"


def set_up(project, setup, files=None):
    project.server.patch(f"/repositories/{project.id}/recipe", setup=setup)
    task = project.task()
    eventually(lambda: not project.server.get(f"/tasks/{task['id']}/worktrees")[0]["needs_setup"])
    write(task["path"], files or {})
    return task


def setups_of(server, task):
    return [each["status"] for each in server.get(f"/processes?task_id={task['id']}&kind=setup")]


@pytest.mark.parametrize(
    "files",
    [{".gitignore": "helper\n", "helper": ""}, {"build/helper": ""}, {"node_modules/installed": "helper"}],
    ids=["newly ignored", "in an ignored folder", "in what was installed"],
)
@pytest.mark.slow_but_for_the_first
def test_a_pass_that_rests_on_an_ignored_file_is_no_pass(server, files):
    project = Project(server, {"package-lock.json": "1"})
    task = set_up(project, INSTALL, files | {"notes.txt": ""})
    server.post(
        f"/tasks/{task['id']}/checks", command="test -e helper -o -e build/helper || grep helper node_modules/installed"
    )

    verification = project.verify(task)

    assert [verification["fault"], project.land(task)["fault"]] == ["work", "work"]
    assert "without what only the worktree has in ignored files" in verification["error"]


def test_with_nothing_but_the_setup_s_files_and_caches_the_checks_run_in_place(server):
    project = Project(server, {"package-lock.json": "1", ".gitignore": "build\n__pycache__\n"}, ["pwd"])
    task = set_up(project, INSTALL, {"shop/__pycache__/a.pyc": "", "shop/a.py": ""})

    assert [each["output"] for each in project.verify(task)["steps"]] == [f"{task['path']}\n"]


def test_what_a_formatter_changes_in_the_clean_copy_reaches_the_worktree(server):
    project = Project(server, checks=["echo tidy > app.py"])
    task = project.task({"build/stray": ""})

    assert project.verify(task)["status"] == "succeeded"
    assert ((task["path"] / "app.py").read_text(), project.checks(task)[0]["met"]) == ("tidy\n", True)


def test_a_sparse_checkout_hides_no_file_from_the_checks(server):
    project = Project(server, {"web/a.txt": "one", "api/a.txt": "one"}, ["! grep -rx one api || grep -rx one web"])
    git(project.checkout, "sparse-checkout", "set", "web")
    task = project.task({"web/a.txt": "two"})

    assert [project.verify(task)["status"], project.land(task)["status"]] == ["failed", "failed"]


def test_a_landing_s_check_that_changes_a_tracked_file_does_not_pass(server):
    project = Project(server, {"source": "1", "made": "1"}, ["cp source made; cmp source made; touch report.xml"])
    task = project.task({"source": "2"})

    landing = project.land(task)

    assert (landing["fault"], "it changes made, so it did not test the commit" in landing["error"]) == ("work", True)
    write(task["path"], {"made": "2"})
    project.landed(task)


def test_the_setup_runs_again_when_a_lockfile_has_changed_and_only_then(server):
    project = Project(
        server, {"package-lock.json": "1", "web/uv.lock": "1"}, ["cmp package-lock.json node_modules/installed"]
    )
    task = set_up(project, INSTALL, {"notes.txt": ""})
    server.ended(server.prompt(task, ["shell", "printf 2 > package-lock.json"]))
    assert setups_of(server, task) == ["succeeded"]

    assert project.verify(task)["status"] == "succeeded"
    assert (task["path"] / "node_modules/installed").read_text() == "2"
    commit(task["path"], {"web/uv.lock": "2"})
    server.ended(server.prompt(task, ["say", "Hello."]))
    server.ended(server.prompt(task, ["say", "Hello."]))

    assert setups_of(server, task) == ["succeeded"] * 3


def test_an_agent_that_has_broken_the_lockfile_is_asked_and_let_in_to_mend_it(server):
    project = Project(server, {"package-lock.json": "good"}, ["true"])
    task = set_up(project, "grep good package-lock.json", {"package-lock.json": "bad"})

    verification = project.verify(task)

    assert (verification["fault"], project.land(task)["fault"]) == ("work", "work")
    assert server.ended(server.json("verification", "fix", verification["id"]))["status"] == "succeeded"


def test_what_the_setup_built_from_the_source_is_built_again(server):
    project = Project(server, {"source": "old"}, ["grep new build/made"])
    task = set_up(project, "mkdir -p build; cp source build/made", {"source": "new"})

    assert project.verify(task)["status"] == "succeeded"


def test_a_package_that_the_lockfile_has_dropped_and_an_empty_folder_count_for_nothing(server):
    project = Project(server, {"requirements.txt": "six"})
    dropped = set_up(project, "mkdir -p .venv; xargs -I {} touch .venv/{} < requirements.txt", {"requirements.txt": ""})
    (empty := set_up(project, "true"))["path"].joinpath("uploads").mkdir()
    for task, path in ((dropped, ".venv/six"), (empty, "uploads")):
        server.post(f"/tasks/{task['id']}/checks", command=f"test -e {path}")

    assert [project.verify(each)["status"] for each in (dropped, empty)] == ["failed", "failed"]
