import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from agents.worktrees.folders import empty_trash
from agents.worktrees.models import Worktree
from tests.factories import RunFactory
from tests.support.repositories import commit, git, make_repository


@pytest.fixture
def worktree(api, task):
    return api.post(f"/tasks/{task['id']}/worktrees").json()


@pytest.fixture
def folder(worktree):
    return Path(worktree["path"])


def remove(api, worktree):
    return api.delete(f"/tasks/{worktree['task_id']}/worktrees/{worktree['id']}")


def restore_latest(api, task):
    return api.post(f"/checkpoints/{api.get(f'/tasks/{task}/checkpoints').json()[0]['id']}/restore")


def leave_work_in(folder):
    commit(folder, {"committed.txt": "committed"})
    (folder / "app.py").write_text("staged")
    git(folder, "add", "app.py")
    (folder / "app.py").write_text("staged, then changed")
    (folder / "README.md").unlink()
    (folder / "new idée.txt").write_text("untracked")
    (folder / "run.sh").touch(0o755)
    (folder / "link").symlink_to("app.py")
    (folder / ".env").write_text("ignored")
    make_repository(folder / "vendor" / "inner")
    git(folder, "init", "no commit yet")
    (folder / "no commit yet" / "draft").write_text("draft")


def everything_in(folder):
    files = {
        str(path.relative_to(folder)): (path.read_bytes(), path.lstat().st_mode & 0o170100)
        for path in folder.rglob("*")
        if path.is_file() and ".git" not in path.relative_to(folder).parts
    }
    return files, git(folder, "status", "--short", "--branch"), git(folder, "diff", "--cached"), git(folder, "log")


def test_a_worktree_is_a_checkout_of_a_new_branch_named_after_the_task(api, task, checkout, worktree, folder):
    assert worktree["branch"] == f"agentic/{task['id']}-fix-the-cafes-menu" == git(folder, "branch", "--show-current")
    assert (folder / "app.py").exists()
    assert git(checkout, "branch", "--show-current") == "main"
    assert worktree["editor_url"].startswith("vscode://file/")
    assert "work%20tr%C3%A9es" in worktree["editor_url"]
    assert api.post(f"/tasks/{task['id']}/worktrees").json()["id"] == worktree["id"]


def test_it_starts_from_a_chosen_base_or_takes_an_existing_branch(api, task, checkout):
    git(checkout, "switch", "-c", "release")
    release = commit(checkout, {"release.txt": "1"})
    git(checkout, "switch", "main")

    based = api.post(f"/tasks/{task['id']}/worktrees", branch="hotfix", base="release").json()
    existing = api.post(f"/tasks/{task['id']}/worktrees", branch="release").json()

    assert git(based["path"], "rev-parse", "HEAD") == git(existing["path"], "rev-parse", "HEAD") == release


def test_a_branch_that_someone_else_named_alike_is_not_taken_over(api, task, checkout):
    git(checkout, "branch", f"agentic/{task['id']}-fix-the-cafes-menu")

    assert api.post(f"/tasks/{task['id']}/worktrees").json()["branch"].endswith("menu-2")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"branch": "two words"}, "cannot be a branch name"),
        ({"branch": "--force"}, "cannot be a branch name"),
        ({"base": "--all"}, "has no branch or commit “--all”"),
        ({"branch": "main"}, "is checked out in"),
        ({"branch": "main/below"}, "beside the branch main"),
        ({"branch": "filtered"}, "“picky” failed on app.py (the filter says no)"),
    ],
)
def test_a_refused_worktree_leaves_nothing_behind(api, task, checkout, tmp_path, body, cause):
    (checkout / ".git/info/attributes").write_text("app.py filter=picky")
    git(checkout, "config", "filter.picky.smudge", "echo the filter says no >&2; false")
    git(checkout, "config", "filter.picky.required", "true")

    assert cause in api.post(f"/tasks/{task['id']}/worktrees", **body).json()["detail"]

    assert git(checkout, "branch", "--format=%(refname:short)") == "main"
    assert len(git(checkout, "worktree", "list").splitlines()) == 1
    assert not Worktree.objects.exists()
    assert not list(tmp_path.glob("work trées/*"))


def test_a_task_without_a_repository_or_with_a_moved_one_is_told_so(api, task, checkout):
    bare = api.post("/tasks", title="No repository").json()
    assert "has no repository" in api.post(f"/tasks/{bare['id']}/worktrees").json()["detail"]

    shutil.rmtree(checkout)
    assert "no longer a git repository" in api.post(f"/tasks/{task['id']}/worktrees").json()["detail"]


def test_a_removed_worktree_comes_back_whole(api, task, checkout, worktree, folder):
    leave_work_in(folder)
    before = everything_in(folder)

    assert remove(api, worktree).status_code == 204
    assert not folder.exists()
    assert worktree["branch"] in git(checkout, "branch")
    assert len(git(checkout, "worktree", "list").splitlines()) == 1
    git(checkout, "gc", "--prune=now")

    assert restore_latest(api, task["id"]).json()["worktree"]["status"] == "active"
    assert everything_in(folder) == before
    assert git(folder / "vendor/inner", "log", "--format=%s") == "Start"


def test_it_comes_back_after_its_branch_was_deleted_and_the_trash_emptied(api, task, checkout, worktree, folder):
    head = commit(folder, {"committed.txt": "committed"})
    (folder / "untracked.txt").write_text("untracked")
    remove(api, worktree)
    git(checkout, "branch", "-D", worktree["branch"])
    trash = Path(Worktree.objects.get().trash_path)

    empty_trash()
    assert trash.exists()
    Worktree.objects.update(removed_at=timezone.now() - timedelta(days=15))
    empty_trash()
    assert not trash.exists()

    restore_latest(api, task["id"])
    assert git(checkout, "rev-parse", worktree["branch"]) == head
    assert (folder / "untracked.txt").read_text() == "untracked"


def test_a_checkpoint_touches_nothing_of_the_user_s(api, checkout, worktree, folder):
    (checkout / "app.py").write_text("the user's own edit")
    (checkout / ".git/hooks/reference-transaction").write_text(f"#!/bin/sh\ntouch '{checkout}/hook ran'")
    (checkout / ".git/hooks/reference-transaction").chmod(0o755)
    (folder / "app.py").write_text("changed")

    def state():
        files = [(checkout / ".git" / name).read_bytes() for name in ("index", "config")]
        return files, git(checkout, "for-each-ref", "refs/heads", "refs/stash"), sorted(checkout.iterdir())

    before = state()
    remove(api, worktree)

    assert state() == before
    assert not git(checkout, "for-each-ref", "refs/agentic")
    assert api.get(f"/tasks/{worktree['task_id']}/checkpoints").json()


def test_a_worktree_in_the_middle_of_a_conflict_is_saved(api, task, checkout, worktree, folder):
    commit(checkout, {"app.py": "theirs"})
    commit(folder, {"app.py": "ours"})
    git(folder, "merge", "main", check=False)
    conflicted = (folder / "app.py").read_text()

    remove(api, worktree)
    restore_latest(api, task["id"])

    assert "<<<<<<<" in conflicted
    assert (folder / "app.py").read_text() == conflicted


@pytest.mark.parametrize("impostor", ["folder", "link", "worktree"])
def test_a_folder_that_the_app_did_not_make_is_never_deleted(api, task, checkout, worktree, folder, impostor):
    git(checkout, "worktree", "remove", str(folder))
    if impostor == "folder":
        folder.mkdir()
    elif impostor == "link":
        folder.symlink_to(checkout)
    else:
        git(checkout, "worktree", "add", str(folder), worktree["branch"])
    (folder / "precious").write_text("mine")

    assert "left alone" in remove(api, worktree).json()["detail"]
    assert api.delete(f"/tasks/{task['id']}").status_code == 409
    assert (folder / "precious").read_text() == "mine"


def test_a_worktree_whose_folder_was_deleted_by_hand_can_be_removed_and_made_again(api, task, worktree, folder):
    shutil.rmtree(folder)

    assert remove(api, worktree).status_code == 204
    assert api.post(f"/tasks/{task['id']}/worktrees").json()["branch"] == worktree["branch"]


def test_a_worktree_is_not_removed_under_a_working_agent(api, worktree, folder):
    RunFactory(session__worktree_id=worktree["id"], session__checkout=worktree["path"])

    assert "stop it first" in remove(api, worktree).json()["detail"]
    assert folder.exists()


def test_deleting_a_task_saves_its_work_and_restoring_it_brings_that_back(api, task, folder):
    leave_work_in(folder)
    before = everything_in(folder)

    api.delete(f"/tasks/{task['id']}")
    assert not folder.exists()

    api.post(f"/tasks/{task['id']}/restore")
    assert everything_in(folder) == before


def advance(checkout, branch):
    git(checkout, "switch", branch)
    tip = commit(checkout, {"later.txt": "later"})
    git(checkout, "switch", "main")
    return tip


def test_undoing_a_removal_never_rewinds_a_branch_that_has_moved_on(api, task, checkout, worktree, folder):
    (folder / "draft.txt").write_text("draft")
    remove(api, worktree)
    tip = advance(checkout, worktree["branch"])

    restored = restore_latest(api, task["id"]).json()["worktree"]

    assert git(checkout, "rev-parse", worktree["branch"]) == tip
    assert restored["branch"] == git(folder, "branch", "--show-current") == f"{worktree['branch']}-restored"
    assert (folder / "draft.txt").read_text() == "draft"


def test_a_clean_worktree_comes_back_on_its_branch_as_that_is_now(api, task, checkout, worktree, folder):
    remove(api, worktree)
    tip = advance(checkout, worktree["branch"])

    restore_latest(api, task["id"])

    assert (git(folder, "rev-parse", "HEAD"), git(folder, "branch", "--show-current")) == (tip, worktree["branch"])
    assert git(folder, "status", "--short") == ""


def test_a_removed_worktree_comes_back_beside_a_newer_one_on_its_branch(api, task, worktree, folder):
    (folder / "draft.txt").write_text("draft")
    remove(api, worktree)
    newer = api.post(f"/tasks/{task['id']}/worktrees").json()

    restored = restore_latest(api, task["id"]).json()["worktree"]

    assert (folder / "draft.txt").exists()
    assert restored["port"] != newer["port"]
    assert git(newer["path"], "branch", "--show-current") == worktree["branch"]


def test_a_folder_deleted_by_hand_is_reported_and_not_handed_out_again(api, task, worktree, folder):
    shutil.rmtree(folder)

    assert "is gone" in api.post(f"/tasks/{task['id']}/worktrees").json()["detail"]
    assert api.get(f"/tasks/{task['id']}/worktrees/{worktree['id']}").json()["state"]["is_missing"]


def test_a_moved_repository_is_named_as_the_cause_and_can_be_followed(api, repository, checkout, worktree, folder):
    moved = checkout.rename(checkout.with_name("moved"))
    assert "set its new path" in remove(api, worktree).json()["detail"]

    api.patch(f"/repositories/{repository['id']}", path=str(moved))

    assert remove(api, worktree).status_code == 204


def test_the_state_is_git_s_own(api, task, checkout, worktree, folder):
    commit(checkout, {"app.py": "theirs"})
    commit(folder, {"app.py": "ours"})
    commit(folder, {"big": "x" * 3_000_000})
    git(folder, "merge", "main", check=False)
    for name in ("README.md", "new", "staged"):
        (folder / name).write_text("changed")
    git(folder, "add", "staged")

    state = api.get(f"/tasks/{task['id']}/worktrees/{worktree['id']}").json()["state"]

    counts = {"ahead": 2, "behind": 1, "staged": 1, "modified": 1, "untracked": 1, "conflicted": 1}
    assert state.items() >= {**counts, "operation": "merge", "branch": worktree["branch"]}.items()
    assert 0 < state["size_bytes"] < 4_000_000
