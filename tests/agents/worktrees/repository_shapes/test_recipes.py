"""A repository's files to copy, hooks and settings hold for every shape."""

import pytest

from tests.agents.worktrees.repository_shapes.test_clones import BARE_ROOT, SHAPES


def test_a_bare_root_s_files_and_hooks_are_those_of_the_user_s_worktree(server, shaped):
    project = shaped(
        f"{BARE_ROOT}; cd main; echo .env > .gitignore; save; echo KEY > .env; "
        "git config core.hooksPath .hooks; hook .hooks/pre-commit false"
    )
    server.patch(f"/repositories/{project.id}/recipe", copy_files=".env")
    task = project.task({"new.txt": "New"})

    assert (task["path"] / ".env").read_text() == "KEY\n"
    assert "hooks" in project.land(task)["error"]


@pytest.mark.parametrize("shape", ["bare", "only on origin"])
def test_it_is_prepared_and_gets_a_worktree_with_nothing_to_copy(server, shaped, shape):
    project = shaped(SHAPES[shape][0])
    server.patch(f"/repositories/{project.id}/recipe", copy_files=".env")

    assert server.cli("repository", "prepare", project.id, "--dry-run").returncode == 0
    assert (project.task()["path"] / "a.txt").exists()


def test_one_submodule_is_merged_in_place_of_another_although_git_recurses(shaped):
    project = shaped("start ../up; start; vendor ../up lib; git config submodule.recurse true")
    task = project.task(checks=["test -e new/a.txt"])
    project.sh(f'vendor "{project.folder}/../up" new; git rm -q lib; save', task)

    project.landed(task, method="merge")


def test_a_task_that_was_deleted_while_its_repository_was_away_comes_back_with_its_work(server, shaped):
    project = shaped("start")
    task = project.task({"new.txt": "New"})
    away = project.checkout.rename(server.home / "away")
    server.call("DELETE", f"/tasks/{task['id']}")
    away.rename(project.checkout)

    server.post(f"/tasks/{task['id']}/restore")

    assert project.sh("git status --short", task) == "?? new.txt"
