"""A repository that was moved or deleted is named as the cause, and the work in its worktrees is kept."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from agents.worktrees.checkpoints.services import restore_worktree
from agents.worktrees.models import Worktree
from agents.worktrees.services import tidy_up
from tests.support.repositories import git, make_repository, write


def said_by_every_action(server, project, task):
    path = f"/tasks/{task['id']}"
    return [
        *(project.refusal(action, task) for action in ("verify", "land", "worktrees")),
        project.refusal("runs", task, prompt="Go on"),
        server.http.get(f"/api{path}/diff").json()["detail"],
        server.get(f"{path}/worktrees/{task['worktree']['id']}")["state"]["error"],
    ]


def test_a_moved_one_is_named_and_followed_with_its_submodules(server, shaped):
    project = shaped("start ../up; start; vendor ../up lib")
    task = project.task({"new.txt": "New"}, ["test -e lib/a.txt"])
    project.checkout = project.checkout.rename(project.checkout.with_name("renamed"))

    said = said_by_every_action(server, project, task)
    said += [each.json()["detail"] for each in (project.remove(task), server.http.delete(f"/api/tasks/{task['id']}"))]

    assert all("was moved" in each and "set its new path" in each for each in said), said
    assert str(project.checkout) in said[0]
    server.patch(f"/repositories/{project.id}", path=str(project.checkout))
    assert project.sh("git status --short", task) == "?? new.txt"
    project.landed(task)


def test_a_deleted_one_is_named_and_its_task_can_be_deleted(server, shaped):
    project = shaped("start")
    task = project.task({"new.txt": "New"}, ["true"])
    shutil.rmtree(project.checkout)

    said = said_by_every_action(server, project, task)

    assert all("was moved or deleted" in each for each in said), said
    server.call("DELETE", f"/tasks/{task['id']}")
    server.call("DELETE", f"/repositories/{project.id}")
    [kept] = task["path"].parents[1].glob(f".trash/{task['id']}-*/files/new.txt")
    assert kept.read_text() == "New"


@pytest.fixture
def worktree(api, task):
    worktree = Worktree.objects.get(pk=api.post(f"/tasks/{task['id']}/worktrees").json()["id"])
    write(Path(worktree.path), {"draft.txt": "Draft", ".env": "Ignored"})
    return worktree


def test_what_was_removed_meanwhile_outlasts_the_trash_and_comes_back(api, repository, checkout, worktree, tmp_path):
    away = checkout.rename(tmp_path / "far away")
    assert api.delete(f"/tasks/{worktree.task_id}/worktrees/{worktree.pk}").status_code == 204
    Worktree.objects.update(removed_at=timezone.now() - timedelta(days=99))
    tidy_up()
    api.patch(f"/repositories/{repository['id']}", path=str(away))

    restore_worktree(Worktree.objects.get())

    assert git(worktree.path, "status", "--short", "--ignored") == "?? draft.txt\n!! .env"
    assert Worktree.objects.active().get().trash_path == ""


def test_a_new_clone_in_its_place_is_told_apart(api, owner, checkout, worktree):
    shutil.rmtree(checkout)
    make_repository(checkout)
    path = f"/tasks/{worktree.task_id}"

    assert "no longer knows the worktree" in api.get(f"{path}/diff").json()["detail"]

    api.delete(f"{path}/worktrees/{worktree.pk}")
    assert "its files are in" in owner.post(f"/worktree/{worktree.pk}/restore", follow=True).text
    assert Path(Worktree.objects.get().trash_path, "files/draft.txt").exists()
    assert api.post(f"{path}/worktrees").status_code == 201
