"""The trash deletes no only copy, and a restore says what it could not bring back."""

import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from agents.worktrees.folders import empty_trash
from agents.worktrees.models import Worktree
from tasks.models import Event
from tests.agents.worktrees.test_worktrees import remove, restore_latest
from tests.support.repositories import commit, git, make_repository

SAVE = "git -c user.name=A -c user.email=a@example.com"
CLONE = 'git clone -q "$ORIGIN" inner; cd inner'
MINE = f"echo mine > mine.txt; git add mine.txt; {SAVE} commit -qm Mine"
# How it is made, and a command that prints the work.
ONLY_COPIES = {
    "a commit": (f"git init -q inner; cd inner; {MINE}", "git -C inner show HEAD:mine.txt"),
    "a branch of a clone": (f"{CLONE}; git switch -qc b; {MINE}; git switch -q -", "git -C inner show b:mine.txt"),
    "a stash": (f"{CLONE}; echo mine > app.py; {SAVE} stash -q", "git -C inner show stash:app.py"),
    "an edit": (f"{CLONE}; echo mine > app.py", "cat inner/app.py"),
    "no commit yet": ("git init -q inner; echo mine > inner/draft", "cat inner/draft"),
    "in an ignored folder": (f"git init -q .env/a; cd .env/a; {MINE}", "git -C .env/a show HEAD:mine.txt"),
    "among tracked files": (
        f"mkdir src; echo a > src/a; git add src; cd src; git init -q; {MINE}",
        "git --git-dir src/.git show HEAD:mine.txt",
    ),
}


@pytest.fixture
def worktree(api, task):
    return api.post(f"/tasks/{task['id']}/worktrees").json()


@pytest.fixture
def sh(tmp_path):
    origin = make_repository(tmp_path / "origin")

    def sh(folder, script):
        command = ["bash", "-ec", f"ORIGIN='{origin}'; {script}"]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()

    return sh


def remove_and_wait(api, worktree):
    assert remove(api, worktree).status_code == 204
    Worktree.objects.update(removed_at=timezone.now() - timedelta(days=15))
    trash = Path(Worktree.objects.get().trash_path)
    empty_trash()
    empty_trash()
    return trash


@pytest.mark.parametrize("case", ONLY_COPIES)
def test_the_only_copy_of_work_in_an_inner_repository_outlasts_the_trash(api, task, worktree, sh, case):
    make, show = ONLY_COPIES[case]
    sh(worktree["path"], make)

    trash = remove_and_wait(api, worktree)

    assert str(trash) in Event.objects.get(type="trash_kept").message
    assert restore_latest(api, task["id"]).json()["worktree"]["warning"] == ""
    assert (sh(worktree["path"], show), trash.exists()) == ("mine", False)


@pytest.mark.parametrize(("work", "is_kept"), [("true", False), (MINE, True), ("echo mine > app.py", True)])
def test_a_submodule_is_kept_only_for_work_that_the_user_s_own_lacks(api, task, checkout, sh, work, is_kept):
    sh(checkout, f'git -c protocol.file.allow=always submodule add -q "$ORIGIN" lib; {SAVE} commit -qm Lib')
    git(checkout / "lib", "switch", "-c", "unpushed")
    commit(checkout / "lib", {"theirs.txt": "The user's own"})
    worktree = api.post(f"/tasks/{task['id']}/worktrees").json()
    sh(worktree["path"], f"cd lib; {work}")

    assert remove_and_wait(api, worktree).exists() == is_kept


def test_a_restore_names_what_the_trash_no_longer_had(api, task, worktree, sh):
    sh(worktree["path"], f"mkdir .env; head -c 20000000 /dev/zero > .env/big; {CLONE}")

    assert not remove_and_wait(api, worktree).exists()

    warning = restore_latest(api, task["id"]).json()["worktree"]["warning"]
    assert warning == "inner, .env did not come back, as the trash has been emptied since."


def test_a_restore_of_a_folder_that_was_deleted_by_hand_says_what_may_be_missing(api, owner, task, worktree):
    remove(api, worktree)
    restore_latest(api, task["id"])
    shutil.rmtree(worktree["path"])

    page = owner.post(f"/worktree/{worktree['id']}/restore", headers={"HX-Request": "true"})

    assert "repositories inside it did not come back" in page.headers["HX-Trigger"]
