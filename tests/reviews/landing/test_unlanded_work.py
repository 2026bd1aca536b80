"""Work that is not on its base is always shown and can be landed, and no clean-up takes it away."""

from pathlib import Path

import pytest

from tests.support.repositories import commit, git, write
from tests.support.server import eventually

MENU = {"menu.txt": "Tea\n"}


def changed(project, task):
    (worktree,) = project.server.get(f"/tasks/{task['id']}/diff")["worktrees"]
    return [file["path"] for file in worktree["files"]]


def on_main(project):
    return set(git(project.checkout, "ls-tree", "--name-only", "main").split()) - {"README.md", "app.py", ".gitignore"}


def remove(project, task):
    project.server.call("DELETE", f"/tasks/{task['id']}/worktrees/{task['worktree']['id']}")


def restore(project, task):
    project.server.post(f"/checkpoints/{project.server.get(f'''/tasks/{task['id']}/checkpoints''')[0]['id']}/restore")


def revert(project, task):
    assert project.ended(project.start("revert", task))["status"] == "succeeded"


def band(project, task):
    """The lines that the page loads later, and then its header, which has their button."""
    return "".join(
        project.server.http.get(f"/task/{task['id']}{part}").text.split("</header>\n<div id=")[0]
        for part in ("/conflicts", "")
    )


@pytest.mark.parametrize(
    "method", ["squash", *(pytest.param(each, marks=pytest.mark.slow) for each in ("merge", "rebase"))]
)
def test_work_that_was_reverted_after_its_worktree_was_removed_lands_again(project, method):
    task = project.task(MENU)
    project.landed(task, method=method)
    remove(project, task)
    commit(project.checkout, {"later.txt": "Later\n"})
    revert(project, task)
    assert "unlanded_work" in project.needs(task)
    assert "Restore the worktree" in band(project, task)

    restore(project, task)

    assert (changed(project, task), "Restore the worktree" in band(project, task)) == (["menu.txt"], False)
    project.landed(task, method=method)
    assert on_main(project) == {"menu.txt", "later.txt"}
    assert project.needs(task) == ["remove_worktree_done_task"]


@pytest.mark.slow
def test_a_new_worktree_on_the_branch_of_reverted_work_has_that_work(server, project):
    task = project.task(MENU)
    project.landed(task)
    remove(project, task)
    revert(project, task)

    server.post(f"/tasks/{task['id']}/worktrees")

    assert (changed(project, task), "unlanded_work" in project.needs(task)) == (["menu.txt"], False)


@pytest.mark.slow
def test_a_revert_gives_the_work_back_beside_later_edits_which_stay_uncommitted(project):
    task = project.task(MENU)
    project.landed(task)
    write(task["path"], {"menu.txt": "Tea\nCake\n", "prices.txt": "3\n"})

    revert(project, task)

    assert git(task["path"], "status", "--porcelain") == " M menu.txt\n?? prices.txt"
    project.landed(task)
    assert (on_main(project), (project.checkout / "menu.txt").read_text()) == (
        {"menu.txt", "prices.txt"},
        "Tea\nCake\n",
    )


@pytest.mark.slow
def test_reverted_work_that_cannot_be_given_back_stops_a_landing_of_only_the_rest(project):
    task = project.task(MENU)
    project.landed(task)
    commit(task["path"], {"app.py": "Ours\n"})
    commit(project.checkout, {"app.py": "Theirs\n"})
    revert(project, task)

    command = project.refusal("land", task).partition("“git ")[2].partition("”")[0]
    git(task["path"], *command.split(), check=False)
    commit(task["path"], {"app.py": "Both\n"})

    assert changed(project, task) == ["app.py", "menu.txt"]


@pytest.mark.parametrize(
    "way", ["approve", *(pytest.param(each, marks=pytest.mark.slow) for each in ("done", "cancelled"))]
)
def test_a_task_that_was_closed_with_uncommitted_work_shows_it_and_lands(server, project, way):
    task = project.task(MENU)
    if way == "approve":
        project.start("approve", task)
    else:
        server.patch(f"/tasks/{task['id']}", status=way)

    assert project.needs(task) == ["unlanded_work"]
    assert "has not landed" in band(project, task)
    project.landed(task)
    assert (on_main(project), project.status(task)) == ({"menu.txt"}, "done")
    assert "already closed" in project.refusal("land", task)


def test_a_turn_that_changes_files_reopens_a_landed_task_and_a_question_does_not(server, project):
    task = project.task(MENU)
    project.landed(task)

    server.ended(server.prompt(task, ["say", "It adds tea."]))
    assert (project.status(task), project.needs(task)) == ("done", ["remove_worktree_done_task"])

    server.ended(server.prompt(task, ["write", "prices.txt", "3"]))
    assert (project.status(task), project.needs(task)) == ("in_progress", ["finished_work"])
    assert changed(project, task) == ["prices.txt"]


def test_a_turn_does_not_reopen_a_task_that_was_cancelled_while_it_ran(server, project):
    task = project.task()
    run = server.prompt(task, ["write", "menu.txt", "Tea"], ["wait_for", str(task["path"] / "never")])
    eventually((task["path"] / "menu.txt").exists)

    server.patch(f"/tasks/{task['id']}", status="cancelled")
    server.post(f"/runs/{run['id']}/cancel")
    server.ended(run)

    assert (project.status(task), project.needs(task)) == ("cancelled", ["unlanded_work"])


def test_an_edit_by_hand_after_a_landing_is_shown_and_an_older_suggestion_no_longer_removes_it(server, project):
    task = project.task(MENU)
    project.landed(task)
    (entry,) = [each for each in server.get("/inbox")["suggestions"] if each["task_id"] == task["id"]]
    write(task["path"], {"prices.txt": "3\n"})

    path = f"/api/tasks/{task['id']}/worktrees/{task['worktree']['id']}"
    by_api = server.http.delete(path, params={"only_if_landed": True})
    by_command = server.cli("worktree", "remove", task["id"], task["worktree"]["id"], "--only-if-landed")

    assert (by_api.status_code, by_command.returncode, task["path"].exists()) == (409, 1, True)
    assert "prices.txt" in by_api.json()["detail"]
    assert "only_if_landed" in str(entry)
    assert project.needs(task) == ["unlanded_work"]
    assert "scope=base" in server.http.get(f"/task/{task['id']}?tab=diff").text.partition('class="diff-view"')[2]
    (task["path"] / "prices.txt").unlink()
    assert "has not landed" not in band(project, task)
    assert server.http.delete(path, params={"only_if_landed": True}).status_code == 204


@pytest.mark.slow
def test_the_other_worktree_of_a_landed_task_is_shown_and_lands(server, project):
    task = project.task(MENU)
    newer = server.post(f"/tasks/{task['id']}/worktrees", branch="second")
    write(Path(newer["path"]), {"prices.txt": "3\n"})
    project.landed(task, worktree_id=newer["id"])

    assert project.needs(task) == ["unlanded_work", "remove_worktree_done_task"]
    assert changed(project, task) == ["menu.txt"]
    project.landed(task)
    assert on_main(project) == {"menu.txt", "prices.txt"}


def kinds(api):
    return [each["kind"] for each in api.get("/inbox").json()["suggestions"]]


def test_work_that_was_merged_by_hand_counts_as_landed(api, checkout, branch_off):
    task = branch_off()
    commit(task["path"], MENU)
    commit(checkout, MENU, "Squashed by hand")
    api.patch(f"/tasks/{task['id']}", status="done")

    assert kinds(api) == ["remove_worktree_done_task"]


def test_work_that_git_cannot_show_is_not_offered_for_removal(api, checkout, branch_off):
    task = branch_off()
    git(task["path"], "init", "inner")
    write(task["path"], {"inner/only-copy.txt": "Mine\n"})
    api.patch(f"/tasks/{task['id']}", status="done")

    assert kinds(api) == ["unlanded_work"]


def test_the_inbox_button_and_the_admin_s_bulk_action_keep_unlanded_work(api, owner, branch_off):
    kept, empty = branch_off(), branch_off("Nothing")
    for task in (kept, empty):
        api.patch(f"/tasks/{task['id']}", status="cancelled")
    button = f"/worktree/{kept['worktree']['id']}/remove"
    form = owner.get("/inbox").text.partition(f'action="{button}"')[2].partition("</form>")[0]
    assert 'name="only_if_landed"' in form
    write(kept["path"], MENU)

    pressed = owner.post(button, {"only_if_landed": "true"}, headers={"HX-Request": "true"})
    ids = [each["worktree"]["id"] for each in (kept, empty)]
    owner.post("/admin/agents/worktree/", {"action": "remove", "_selected_action": ids})

    assert (pressed.status_code, kept["path"].exists(), empty["path"].exists()) == (409, True, False)


def test_a_dismissed_entry_comes_back_when_the_work_changes(api, owner, branch_off):
    task = branch_off()
    write(task["path"], MENU)
    api.patch(f"/tasks/{task['id']}", status="cancelled")
    (entry,) = api.get("/inbox").json()["suggestions"]

    api.post("/inbox/dismiss", kind="unlanded_work", object_id=entry["object_id"])
    assert kinds(api) == []
    write(task["path"], {"prices.txt": "3\n"})
    assert kinds(api) == ["unlanded_work"]


def test_a_workflow_s_cleanup_keeps_a_worktree_with_unlanded_work(server, project):
    server.post("/workflows", source="name: tidy\nstart: tidy\nsteps:\n  tidy:\n    tool: cleanup\n    next: done\n")
    kept, empty = project.task(MENU), project.task()

    for task in (kept, empty):
        server.post(f"/tasks/{task['id']}/workflow", name="tidy")
        eventually(lambda task=task: project.status(task) == "in_review")

    assert (kept["path"].exists(), empty["path"].exists()) == (True, False)
