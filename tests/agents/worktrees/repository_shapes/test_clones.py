"""Whatever the clone's layout and its branches' names, a worktree is made and lands."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.agents.worktrees.repository_shapes.shaped import Shaped, made_by
from tests.support.repositories import write
from tests.support.server import Server

UPSTREAM = "start ../up; (cd ../up; echo two > b.txt; save; git config uploadpack.allowFilter true); up=$PWD/../up; "
BARE_ROOT = UPSTREAM + "git clone -q --bare ../up .bare; echo 'gitdir: ./.bare' > .git; git worktree add -q main main"
# The script, the folder that is added, the branch that is landed on, and the folder that follows it.
SHAPES = {
    "bare root": (BARE_ROOT, ".", "main", "main"),
    "bare, worktree config": (
        UPSTREAM + "git clone -q --bare ../up .; git config extensions.worktreeConfig true",
        ".",
        "main",
        None,
    ),
    "bare": (UPSTREAM + "git clone -q --bare ../up .; git branch -m trunk; git branch master", ".", "trunk", None),
    "linked worktree": ("start; git worktree add -q ../linked", "../linked", "main", "."),
    "submodule": (UPSTREAM + "start; vendor ../up lib", "lib", "main", "lib"),
    "git folder": ("start", ".git", "main", "."),
    "separate git dir": ("start . --separate-git-dir ../store", ".", "main", "."),
    "core.worktree": (
        'start; mkdir ../files; mv a.txt x y ../files; git config core.worktree "$PWD/../files"',
        *(".", "main", "../files"),
    ),
    "shallow": (UPSTREAM + 'git clone -q --depth 1 "file://$up" .', ".", "main", "."),
    "partial": (UPSTREAM + 'git clone -q --filter=blob:none --sparse "file://$up" .', ".", "main", "."),
    "single branch": (
        UPSTREAM + "git -C ../up branch dev; git clone -q --single-branch -b dev ../up .",
        *(".", "dev", "."),
    ),
    "sha256": ("start . --object-format=sha256", ".", "main", "."),
    "detached": ("start . -b trunk; git switch -q --detach", ".", "trunk", None),
    "unborn": ("start; git switch -q --orphan fresh", ".", "main", None),
    "branch agentic": ("start; git branch agentic", ".", "main", "."),
    "tag like the base": ("start; git tag main; echo two > b.txt; save", ".", "main", "."),
    "only on origin": (UPSTREAM + "git clone -q ../up .; git switch -qc mine; git branch -D main", ".", "main", None),
    "other remote": (
        UPSTREAM
        + "git -C ../up branch -m trunk; git clone -q -o hub ../up .; git switch -qc mine; git branch -D trunk",
        *(".", "trunk", None),
    ),
    "slashes and accents": ("start . -b équipe/主線", ".", "équipe/主線", "."),
}


EVERY_RUN = ("bare root", "submodule", "branch agentic", "tag like the base", "other remote")


@pytest.mark.parametrize(
    "shape", [pytest.param(each, marks=[pytest.mark.slow] * (each not in EVERY_RUN)) for each in SHAPES]
)
def test_work_is_verified_and_lands(server, shaped, shape):
    script, given, branch, follower = SHAPES[shape]
    project = shaped(script, given)
    before = project.sh(f"git rev-parse -q --verify refs/heads/{branch} || git -C ../up rev-parse HEAD")
    config = project.sh("git config --local --list")

    task = project.task({"new.txt": "New"}, ["test -e new.txt -a -e a.txt"])

    assert (project.repository["default_branch"], task["worktree"]["warning"]) == (branch, "")
    assert project.sh("git rev-parse HEAD", task) == before
    state = server.get(f"/tasks/{task['id']}/worktrees/{task['worktree']['id']}")["state"]
    assert (state["ahead"], state["behind"], state["untracked"]) == (0, 0, 1)
    assert project.verify(task)["status"] == "succeeded"
    project.landed(task)
    assert project.sh(f"git diff-tree -r --name-status {before} refs/heads/{branch}") == "A\tnew.txt"
    assert project.sh("git config --local --list") == config
    if follower:
        assert (project.folder / follower / "new.txt").read_text() == "New"
    assert (project.task()["path"] / "new.txt").exists()


@pytest.mark.parametrize(
    "sparse",
    [
        "git sparse-checkout set --sparse-index x",
        pytest.param("git sparse-checkout set --no-cone /x/", marks=pytest.mark.slow),
        pytest.param(
            "git config core.sparseCheckout true; echo /x/ > .git/info/sparse-checkout; git read-tree -mu @",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_landing_checks_every_file_although_the_checkout_is_sparse(shaped, sparse):
    project = shaped(f"start; {sparse}")
    task = project.task({"x/new": "New"}, ["test ! -e y/b"])
    assert not (task["path"] / "y").exists()

    assert "it fails" in project.land(task)["error"]

    project.landed(project.task({"x/new": "New"}, ["test -e y/b"]), method="merge")
    assert project.sh("ls x y 2>/dev/null | xargs; git status --short") == "x: a new"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("touch .git/index.lock", "index.lock; if no git command is running, delete that file."),
        ("touch .git/refs/heads/main.lock", "main.lock; if no git command is running, delete that file."),
    ],
)
def test_a_stale_lock_is_named_and_the_branch_stays(shaped, script, cause):
    project = shaped(f"start; {script}")
    task = project.task({"new.txt": "New"})

    assert cause in project.land(task)["error"]
    assert project.log() == ["Start"]

    project.sh("find .git -name '*.lock' -delete")
    project.landed(task)


@pytest.mark.parametrize(
    ("script", "later", "cause"),
    [
        ("start; git switch -q --detach; git branch -D main", "", "has no branch to land on"),
        (UPSTREAM + "git init -q; git remote add origin ../up; git fetch -q", "", "run “git switch main” there first"),
        (
            UPSTREAM + 'git clone -q --depth 1 "file://$up" .',
            "(cd ../up; echo 3 > b.txt; save); git fetch -q --depth 1; git reset -q --hard origin/main",
            "run “git fetch --unshallow”",
        ),
    ],
)
def test_what_cannot_land_is_told_why(shaped, script, later, cause):
    project = shaped(script)
    task = project.task({"new.txt": "New"})
    project.sh(later)

    assert cause in project.refusal("land", task)


def test_a_partial_clone_that_cannot_reach_its_remote_says_so(shaped):
    project = shaped(UPSTREAM + 'git clone -q --filter=blob:none --no-checkout "file://$up" .; rm -rf ../up')

    assert "This partial clone lacks files" in project.worktree_refusal()
    assert project.sh("git branch --format='%(refname)'; git worktree list | wc -l").split() == ["refs/heads/main", "1"]


def test_a_branch_of_any_remote_is_checked_out_as_it_is(server, shaped):
    project = shaped(UPSTREAM + "git -C ../up branch für/dich HEAD~; git clone -q -o hub ../up .")
    task = server.post("/tasks", title="Theirs", repository_ids=[project.id])

    worktree = server.post(f"/tasks/{task['id']}/worktrees", branch="für/dich")

    assert not Path(worktree["path"], "b.txt").exists()
    assert project.repository["remote_url"].endswith("/up")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_repository_of_another_user_is_named_as_that(server, shaped):
    project = shaped("start")
    task = project.task({"new.txt": "New"})
    other = made_by(server, "start; chown -R 12345 .")
    project.sh("chown -R 12345 .")

    said = [
        server.http.post("/api/repositories", json={"path": str(other)}).json()["detail"],
        project.worktree_refusal(),
        project.refusal("land", task),
    ]

    assert all("belongs to another user" in each and "--add safe.directory '/" in each for each in said), said


def git_with_reftable():
    """The folder of a git that is 2.45 or newer."""
    for folder in (*os.get_exec_path(), Path(__file__).parents[4] / ".tools/git/bin"):
        if os.access(program := Path(folder, "git"), os.X_OK):
            version = re.search(r"(\d+)\.(\d+)", subprocess.check_output([program, "version"], text=True))
            if tuple(map(int, version.groups())) >= (2, 45):
                return folder
    return pytest.skip("needs git 2.45 or newer, which Debian 12 lacks (see docs/development.md)")


def test_reftable_with_a_submodule_lands(tmp_path):
    env = {"PATH": f"{git_with_reftable()}{os.pathsep}{os.environ['PATH']}", "GIT_DEFAULT_REF_FORMAT": "reftable"}
    with Server(tmp_path, env) as server:
        project = Shaped(server.start(), "start ../up; start; vendor ../up lib; test -d .git/modules/lib/reftable")
        task = project.task({"new.txt": "New"}, ["test -e lib/a.txt"])
        write(task["path"], {"lib/a.txt": "edited"})
        assert "lib is a repository of its own" in project.refusal("land", task)
        project.sh("cd lib; save; git push -q origin HEAD:refs/heads/newer", task)

        project.sh("echo two > b.txt; save; git revert --no-commit HEAD")
        assert "in the middle of a revert" in project.refusal("land", task)
        project.sh("git revert --abort")

        project.landed(task)
        assert project.sh("git status --short; cat new.txt lib/a.txt") == "Newedited"
