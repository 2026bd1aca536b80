"""A real disk fills during a landing or a revert."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from reviews.landing.periodic import bring_worktrees_along
from tests.support.disks import PAGE, mounted_disk
from tests.support.repositories import commit, git, make_repository, write
from tests.support.workers import work_off

# Fills a disk before the first call of git that writes and matches a pattern, which can ask for its number.
GIT = """#!/bin/sh
case " $* " in
  *" add "*|*" write-tree "*|*" commit"*|*" update-"*|*" read-tree "*|*" merge-tree "*|*" reset "*|*" checkout "*) ;;
  *) exec {git} "$@";;
esac
if [ -e "{folder}/trap" ]; then
  {{ read -r pattern; read -r disk; read -r leaving; }} < "{folder}/trap"
  echo "$1" >> "{folder}/calls"
  case "#$(wc -l < "{folder}/calls") $*" in $pattern)
    rm "{folder}/trap"
    mount -o "remount,size=$(($(df --output=used -B1 "$disk" | tail -1) + leaving))" "$disk";;
  esac
fi
exec {git} "$@"
"""
BASE = {"gone.txt": "Old\n" * 3000, "was-a-file": "File\n", "was-a-folder/inner.txt": "Inner\n", "mine.txt": "Base\n"}
WORK = {"app.py": "print('new')\n" * 2000, "was-a-file/inner.txt": "Inner\n", "was-a-folder": "File\n"}
# It takes little room in git, and much in a checkout.
WORK["assets/big.bin"] = b"x" * 3_000_000


def files_in(folder):
    inside = [each.relative_to(folder) for each in folder.rglob("*")]
    return {
        str(each): os.readlink(path) if path.is_symlink() else path.is_dir() or (path.read_bytes(), path.stat().st_mode)
        for each in inside
        if each.parts[0] != ".git" and (path := folder / each)
    }


def state_of(folder):
    """All that its user can see, and whatever would be in git's way."""
    git_dir = Path(git(folder, "rev-parse", "--absolute-git-dir"))
    litter = [*git_dir.rglob("*.lock"), *git_dir.glob("*agentic-move*"), *folder.parent.glob("*agentic-move*")]
    return files_in(folder), git(folder, "ls-files", "--stage"), git(folder, "rev-parse", "HEAD"), litter


class Scene:
    """A repository on one disk, with edits of the user's own, and the worktrees on another."""

    def __init__(self, api, folder, repositories, worktrees):
        self.api, self.folder, self.repositories, self.worktrees = api, folder, repositories, worktrees
        self.checkout = make_repository(repositories.path / "café")
        git(self.checkout, "config", "user.name", "Dev")
        git(self.checkout, "config", "user.email", "dev@example.com")
        commit(self.checkout, BASE)
        write(self.checkout, {"mine.txt": "Staged\n"})
        git(self.checkout, "add", "mine.txt")
        write(self.checkout, {"mine.txt": "Edited\n", "notes.txt": "Untracked\n"})
        repository = api.post("/repositories", path=str(self.checkout)).json()
        self.task = api.post("/tasks", title="Add the assets", repository_ids=[repository["id"]]).json()["id"]
        self.path = Path(api.post(f"/tasks/{self.task}/worktrees").json()["path"])
        git(self.path, "rm", "-r", "gone.txt", "was-a-file", "was-a-folder")
        write(self.path, WORK)
        (self.path / "link").symlink_to("app.py")

    def trap(self, disk, pattern, leaving=0):
        write(self.folder, {"trap": f"{pattern}\n{disk.path}\n{leaving}\n", "calls": ""})

    def free(self):
        """Says whether the trap was sprung."""
        is_set = (self.folder / "trap").exists()
        (self.folder / "trap").unlink(missing_ok=True)
        self.repositories.free()
        self.worktrees.free()
        return not is_set

    def do(self, action):
        """Returns why it failed, if it did."""
        answer, self.landing = self.api.post(f"/tasks/{self.task}/{action}"), {}
        if answer.status_code >= 400:
            return answer.json()["detail"]
        work_off()
        self.landing = self.api.get(f"/landings/{answer.json()['id']}").json()
        assert self.landing["status"] == ("failed" if self.landing["error"] else "succeeded")
        return self.landing["error"]

    @property
    def status(self):
        return self.api.task(self.task)["status"]

    def require_landed(self):
        assert self.status == "done"
        assert (self.checkout / "assets/big.bin").stat().st_size == 3_000_000
        assert git(self.checkout, "status", "--porcelain") == "MM mine.txt\n?? notes.txt"
        assert git(self.path, "status", "--porcelain") == ""
        assert git(self.path, "diff", "main") == ""
        assert state_of(self.checkout)[-1] == state_of(self.path)[-1] == []

    def require_reverted(self):
        assert self.status != "done"
        assert not (self.checkout / "assets").exists()
        assert git(self.checkout, "status", "--porcelain") == "MM mine.txt\n?? notes.txt"
        assert "assets/big.bin" in git(self.path, "diff", "--name-only", "main...")
        assert state_of(self.checkout)[-1] == state_of(self.path)[-1] == []


@pytest.fixture
def scene(committing_db, api, settings, tmp_path, monkeypatch):
    write(tmp_path, {"bin/git": GIT.format(folder=tmp_path, git=shutil.which("git"))})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    with ExitStack() as stack:
        disks = [stack.enter_context(mounted_disk(tmp_path / name)) for name in ("repositories", "worktrees")]
        settings.ENVIRONMENT["AGENTIC_WORKTREE_ROOT"] = str(disks[1].path)
        api.raise_request_exception = False  # The handler for a 500 names the disk too.
        yield Scene(api, tmp_path, *disks)


def names(disk, cause):
    return f"The disk at {disk.path} is full" in cause


def test_a_file_that_does_not_fit_leaves_the_checkout_as_it_was_and_lands_once_there_is_room(scene):
    before = state_of(scene.checkout)

    with scene.repositories.full(leaving=1_000_000):
        cause = scene.do("land")
        assert state_of(scene.checkout) == before

    assert names(scene.repositories, cause), cause
    assert (scene.status, scene.landing["fault"]) == ("open", "")
    assert scene.do("land") == ""
    scene.require_landed()


def test_a_disk_that_fills_after_the_files_were_written_takes_them_back(scene):
    before = state_of(scene.checkout)
    scene.trap(scene.repositories, "*update-ref -m agentic: land*")

    cause = scene.do("land")

    assert state_of(scene.checkout) == before
    assert names(scene.repositories, cause), cause


@pytest.mark.slow
def test_a_revert_that_does_not_fit_leaves_the_task_done_and_works_once_there_is_room(scene):
    assert scene.do("land") == ""
    before = state_of(scene.checkout)
    scene.trap(scene.repositories, "*read-tree --no-recurse*")

    cause = scene.do("revert")

    assert state_of(scene.checkout) == before
    assert names(scene.repositories, cause), cause
    scene.free()
    scene.require_landed()
    assert scene.do("revert") == ""
    scene.require_reverted()


@pytest.mark.slow
def test_a_worktree_that_cannot_follow_stays_whole_and_follows_by_itself_once_there_is_room(scene):
    git(scene.checkout, "stash")
    write(scene.checkout, {"newer.bin": b"y" * 2_000_000})
    git(scene.checkout, "add", "newer.bin")
    git(scene.checkout, "commit", "-m", "Meanwhile")
    git(scene.checkout, "stash", "pop", "--index")
    before = state_of(scene.path)
    with scene.worktrees.full(leaving=1_000_000):
        assert names(scene.worktrees, scene.do("land"))  # The scratch worktree does not fit.
    scene.trap(scene.worktrees, "* -C *read-tree --no-recurse*", 1_000_000)

    assert scene.do("land") == ""

    assert (state_of(scene.path), scene.status) == (before, "done")
    assert any(names(scene.worktrees, each["message"]) for each in scene.api.task(scene.task)["timeline"])
    assert scene.free()
    bring_worktrees_along()
    work_off()
    scene.require_landed()
    assert (scene.path / "newer.bin").stat().st_size == 2_000_000


@pytest.mark.slow
@pytest.mark.parametrize(("which", "leaving"), [("repositories", 0), ("repositories", 3 * PAGE), ("worktrees", 0)])
def test_a_disk_that_fills_at_any_write_of_git_leaves_everything_before_or_after(scene, which, leaving):
    disk, checks = getattr(scene, which), {"land": scene.require_landed, "revert": scene.require_reverted}
    calls, unswept = dict.fromkeys(checks, 0), set(checks)
    while unswept:
        action = "revert" if scene.status == "done" else "land"
        before, status = state_of(scene.checkout), scene.status
        own_files, calls[action] = files_in(scene.path), calls[action] + 1
        scene.trap(disk, f"#{calls[action]} *", leaving)

        cause, where = scene.do(action), (action, calls[action])

        assert files_in(scene.path) == own_files, where
        if cause:
            assert names(disk, cause), (where, cause)
            assert (state_of(scene.checkout), scene.status) == (before, status), where
            assert scene.landing.get("fault") != "work", where
        if not scene.free():
            unswept.discard(action)
        if not cause:
            bring_worktrees_along()
            work_off()
            checks[action]()
