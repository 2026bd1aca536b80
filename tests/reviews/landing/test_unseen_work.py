"""What lands is what the diff showed and the checks ran on, and all of it."""

from pathlib import Path

import pytest

from tests.support.projects import Project
from tests.support.repositories import commit, git, make_repository, write
from tests.support.server import eventually

LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def with_submodule(project, tmp_path):
    git(project.checkout, *LOCAL, "submodule", "add", make_repository(tmp_path / "library"), "lib")
    commit(project.checkout, {})
    return project.task({"new.py": "New"}, ["grep -q hi lib/app.py"])


def test_a_rebase_drops_nothing_that_was_changed_in_a_merge(project):
    task = project.task()
    commit(task["path"], {"a.py": "A"})
    commit(project.checkout, {"b.py": "B"})
    git(task["path"], "merge", "--no-commit", "main")
    commit(task["path"], {"fix.py": "Important"})

    assert "A rebase would drop" in project.land(task, method="rebase")["error"]
    project.landed(task)
    assert (project.checkout / "fix.py").exists()


def test_commits_that_the_diff_does_not_show_do_not_go_along(project):
    task = project.task()
    git(task["path"], "update-ref", "refs/remotes/origin/main", commit(task["path"], {"colleague.py": "Theirs"}))
    write(task["path"], {"fix.py": "Mine"})
    commit(project.checkout, {"own.py": "Not pushed"})  # Else the landing would bring main up to date by itself.

    assert "commits that main lacks (1)" in project.refusal("land", task)
    git(project.checkout, "merge", "--no-edit", "origin/main")
    project.landed(task)
    assert git(project.checkout, "show", "--name-only", "--format=", "main") == "fix.py"


def test_an_edit_inside_a_submodule_is_told_makes_a_pass_stale_and_does_not_land(server, project, with_submodule):
    task = with_submodule
    assert project.verify(task)["status"] == "succeeded"

    write(task["path"], {"lib/app.py": "broken"})

    eventually(lambda: not project.checks(task)[0]["met"])
    said = [
        server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["notice"],
        project.verify(task)["error"],
        project.refusal("land", task),
    ]
    assert all("lib is a repository of its own" in each for each in said), said


def test_a_submodule_s_commit_lands_once_it_is_pushed_and_the_checks_see_its_files(project, with_submodule):
    task = with_submodule
    commit(task["path"] / "lib", {"app.py": "hi there"})

    assert "only this worktree has" in project.refusal("land", task)
    git(task["path"] / "lib", "push", "origin", "HEAD:refs/heads/newer")
    project.landed(task)


@pytest.mark.parametrize("has_commit", [False, True])
def test_a_folder_with_its_own_git_does_not_land_empty(project, has_commit):
    task = project.task({"frontend/index.html": "Hi"})
    git(task["path"] / "frontend", "init")
    if has_commit:
        commit(task["path"] / "frontend", {})

    assert "frontend is a repository of its own" in project.refusal("land", task)


def test_work_in_a_second_worktree_is_not_left_behind_unasked(server, project):
    task = project.task({"first.py": "First"})
    second = server.post(f"/tasks/{task['id']}/worktrees", branch="second")
    write(Path(second["path"]), {"second.py": "Second"})

    assert "has work too" in project.refusal("land", task)
    project.landed(task, worktree_id=second["id"])


def test_a_stacked_task_lands_where_the_one_below_it_did(server, project):
    below = project.task()
    commit(below["path"], {"a.py": "A"})
    above = server.post("/tasks", title="Above", repository_ids=[project.id])
    write(Path(server.post(f"/tasks/{above['id']}/worktrees", base=below["worktree"]["branch"])["path"]), {"b.py": "B"})

    project.landed(below)
    project.landed(above)

    assert git(project.checkout, "show", "--name-only", "--format=%s", "main").split() == ["Above", "b.py"]


def test_the_checks_find_what_the_setup_installed_although_only_the_work_ignores_it(server, project):
    server.patch(f"/repositories/{project.id}/recipe", setup="mkdir -p modules; touch modules/a")
    task = project.task({".gitignore": "modules/\n"}, ["test -e modules/a"])
    project.verify(task)

    project.landed(task)


def test_a_sparse_checkout_s_new_files_are_shown_and_land(server):
    project = Project(server, {"x/a": "A", "y/b": "B"})
    git(project.checkout, "sparse-checkout", "set", "x")
    task = project.task({"z/new": "New"})

    project.landed(task)

    assert git(project.checkout, "show", "--name-status", "--format=", "main") == "A\tz/new"


@pytest.mark.slow
def test_a_revert_takes_a_message_and_landing_again_blames_nobody(server, project):
    project.hook("commit-msg", "grep -qE '^(feat|revert): ' \"$1\"")
    task = project.task()
    server.ended(server.prompt(task, ["write", "a.py", "A"], ["spend", 1]))
    commit(project.checkout, {"other": "Meanwhile"}, "feat: other")
    project.landed(task, message="feat: a")

    assert server.cli("task", "revert", task["id"]).returncode == 1
    server.json("task", "revert", task["id"], "-m", "revert: a")
    project.landed(task, message="feat: a")

    again = next(each for each in project.changes(task) if each["status"] == "accepted")
    assert (again["interventions"], again["harness"]) == ([], "Scripted")


@pytest.mark.parametrize("case", ["ignored", "folder", "filtered"])
def test_discard_refuses_what_undo_could_not_bring_back(api, branch_off, checkout, case):
    git(checkout, "config", "filter.strip.clean", "grep -v secret")
    commit(checkout, {"config": "key\n", ".gitattributes": "config filter=strip" * (case == "filtered")})
    folder = (task := branch_off())["path"]
    git(folder, "rm", "--quiet", "config")
    kept = {
        "ignored": {"config": "mine\n", ".gitignore": "config\n"},
        "folder": {"config/main.py": "", "config/.env": "mine\n"},
        "filtered": {"config": "mine\nsecret\n"},
    }[case]
    write(folder, kept)

    assert "could not be brought back" in api.post(f"/tasks/{task['id']}/diff/discard", path="config").json()["detail"]
    assert {name: (folder / name).read_text() for name in kept} == kept


def test_undoing_a_discard_leaves_later_edits_to_other_files(api, owner, branch_off):
    folder = (task := branch_off())["path"]
    git(folder, "mv", "app.py", "moved.py")
    undo = api.post(f"/tasks/{task['id']}/diff/discard", path="moved.py").json()["checkpoint_id"]
    write(folder, {"README.md": "Later"})

    owner.post(f"/checkpoint/{undo}/take-back")

    assert sorted(each.name for each in folder.glob("*.py")) == ["moved.py"]
    assert (folder / "README.md").read_text() == "Later"
