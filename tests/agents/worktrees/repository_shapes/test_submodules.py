"""Submodules are filled from the user's checkout, and nothing that is written in one is dropped unsaid."""

import shutil
from pathlib import Path

import pytest

from agents.worktrees import sides
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tests.support.repositories import commit, git, make_repository, write

ONE = "start ../up; start; vendor ../up lib"
NESTED = "start ../deep; start ../up; (cd ../up; vendor ../deep inner); start; vendor ../up lib"
FILLED = f"{NESTED}; submodule update --init --recursive"
PUSH = "cd lib; echo two > a.txt; save; git push -q origin HEAD:refs/heads/newer"
BUMP = "(cd lib; echo two > a.txt; save); save Bump"


@pytest.mark.parametrize(
    "more",
    [
        "rm -rf ../up ../deep; git config submodule.recurse true",
        "git clone -q --bare . ../bare; find . -mindepth 1 -delete; mv ../bare .bare; "
        "echo 'gitdir: ./.bare' > .git; git config remote.origin.url \"$PWD\"; git worktree add -q main; "
        "cd main; submodule update --init --recursive",
    ],
    ids=["unreachable", "bare root"],
)
def test_nested_ones_are_filled_with_no_network_and_checked_on_landing(shaped, more):
    project = shaped(f"{FILLED}; {more}")
    config = project.sh("git config --local --list")

    task = project.task({"new.txt": "New"}, ["test -e lib/a.txt -a -e lib/inner/a.txt"])

    assert task["worktree"]["warning"] == ""
    assert project.sh("git status --short; git submodule status --recursive | cut -c1 | xargs", task) == "?? new.txt"
    assert project.verify(task)["status"] == "succeeded"
    project.landed(task)
    assert project.sh("git config --local --list") == config


@pytest.mark.slow
def test_a_shallow_one_is_filled_at_a_commit_that_no_branch_has(shaped):
    project = shaped(
        'start ../up; (cd ../up; echo two > a.txt; save); start; vendor --depth 1 "file://$PWD/../up" lib; '
        "(cd lib; git switch -q --detach; echo three > a.txt; save); save; git -C lib switch -q main"
    )
    task = project.task({"new.txt": "New"}, ["grep three lib/a.txt && git -C lib log"])

    assert project.verify(task)["status"] == "succeeded"
    project.landed(task)


@pytest.mark.parametrize(
    ("script", "empty"),
    [(NESTED, "lib/inner"), ("start ../a; (cd ../a; start ../up; vendor ../up lib); git clone -q ../a .", "lib")],
)
def test_one_that_the_user_lacks_stays_empty_and_files_in_it_stop_the_landing(server, shaped, script, empty):
    project = shaped(script)
    task = project.task({"new.txt": "New", f"{empty}/src/mine.py": "Mine"}, ["true"])
    assert f"The submodule {empty} was left empty" in task["worktree"]["warning"]

    said = [
        server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["notice"],
        project.verify(task)["error"],
        project.refusal("land", task),
    ]

    assert all(f"{empty} is a submodule that is not checked out" in each for each in said), said
    project.remove(task)
    project.restore(task)
    (task["path"] / empty / "src/mine.py").unlink()
    project.landed(task)


@pytest.mark.slow
def test_ignored_files_in_an_empty_one_stop_nothing(shaped):
    project = shaped(
        "start ../a; (cd ../a; start ../up; echo '*.log' > .gitignore; save; vendor ../up lib); git clone ../a ."
    )

    project.landed(project.task({"new.txt": "New", "lib/build.log": "Noise"}))


def test_a_landing_moves_the_user_s_submodule_and_the_next_worktree_has_it(shaped):
    project = shaped(f"{ONE}; git config submodule.recurse true")
    task = project.task(checks=["grep two lib/a.txt"])
    project.sh(PUSH, task)
    project.sh("rm -rf ../up; echo mine > lib/x/a")

    project.landed(task)

    assert project.sh("cat lib/a.txt lib/x/a; git -C lib log --format=%s main").split() == ["two", "mine", "Start"]
    assert project.sh("git status --short --ignore-submodules=dirty; git -C lib fsck 2>&1") == ""
    assert (project.task()["path"] / "lib/a.txt").read_text() == "two\n"


@pytest.mark.slow
def test_a_nested_one_must_be_pushed_too_and_follows(shaped):
    project = shaped(FILLED)
    task = project.task()
    project.sh(f"(cd lib/inner; echo two > a.txt; save); {PUSH}", task)

    assert "lib/inner is at a commit that only this worktree has" in project.refusal("land", task)

    project.sh("git -C lib/inner push -q origin HEAD:refs/heads/newer", task)
    project.landed(task)
    assert project.sh("git status --short; cat lib/inner/a.txt") == "two"


@pytest.mark.slow
def test_the_user_s_edits_in_a_moved_submodule_stay(shaped):
    project = shaped(ONE)
    task = project.task()
    project.sh(PUSH, task)
    project.sh("echo mine > lib/a.txt")

    project.landed(task)

    assert project.sh("cat lib/a.txt; git -C lib branch --show-current").split() == ["mine", "main"]


def test_a_base_that_moved_a_submodule_is_not_moved_back(shaped):
    project = shaped(ONE)
    plain, merged = (project.task({f"{name}.txt": "New"}, ["grep two lib/a.txt"]) for name in ("plain", "merged"))
    project.sh(BUMP)
    project.sh("git merge -q main", merged)

    assert "lib is still at a commit that the branch has moved on from" in project.refusal("land", merged)

    project.landed(plain)
    assert (
        project.sh("git status --short; cat lib/a.txt", plain)
        == project.sh("git status --short; cat lib/a.txt")
        == "two"
    )


def test_a_removed_worktree_comes_back_with_the_work_in_its_submodules(shaped):
    project = shaped(FILLED)
    task = project.task()
    project.sh("cd lib/inner; echo two > a.txt; save Mine; echo three > a.txt", task)

    assert project.remove(task).status_code == 204
    project.sh(f"git worktree add -q --detach ../{task['path'].name}")  # It takes the name of git's record.
    project.restore(task)

    assert project.sh("cd lib/inner; git log -1 --format=%s; git status --short", task) == "Mine\n M a.txt"


def test_they_are_filled_again_when_the_trash_is_gone(shaped):
    project = shaped(FILLED)
    task = project.task({"new.txt": "New"})
    project.remove(task)
    shutil.rmtree(task["path"].parents[1] / ".trash")

    assert project.restore(task)["warning"] == ""
    assert project.sh("git status --short; cat lib/inner/a.txt", task) == "?? new.txt\none"


def test_undoing_a_turn_moves_a_submodule_back(server, shaped):
    project = shaped(ONE)
    task = project.task()
    server.ended(server.prompt(task, ["write", "new.txt", "New"]))
    project.sh(PUSH, task)

    project.restore(task)

    assert project.sh("git status --short; cat lib/a.txt", task) == "?? new.txt\none"


def test_a_parallel_branch_s_work_in_a_submodule_is_joined_or_named(api, task, checkout, tmp_path):
    git(checkout, "-c", "protocol.file.allow=always", "submodule", "add", make_repository(tmp_path / "up"), "lib")
    commit(checkout, {})
    git(checkout, "branch", "agentic")
    own = Worktree.objects.get(pk=api.post(f"/tasks/{task['id']}/worktrees").json()["id"])
    side = sides.side_worktree(own, fork := sides.fork_point(own), "docs")
    assert sides.side_worktree(own, fork, "docs") == side
    write(Path(side.path), {"lib/app.py": "Changed"})

    with pytest.raises(Refused, match="lib is a repository of its own"):
        sides.combine(own, {"docs": side}, fork)

    commit(Path(side.path, "lib"), {})
    sides.bring_in(own, sides.combine(own, {"docs": side}, fork))
    later = sides.side_worktree(own, sides.fork_point(own), "later")
    assert [Path(each.path, "lib/app.py").read_text() for each in (own, later)] == ["Changed", "Changed"]


@pytest.mark.slow
def test_one_outside_a_sparse_checkout_is_left_out_without_a_warning(shaped):
    project = shaped(
        "start ../up; start; vendor ../up y/lib; vendor ../up x/lib; git sparse-checkout set --no-cone /x/"
    )
    task = project.task()
    write(task["path"], {"x/new": "New"})

    assert (task["worktree"]["warning"], project.sh("ls . x/lib | xargs", task)) == ("", ".: x x/lib: a.txt x y")
    project.landed(task)
