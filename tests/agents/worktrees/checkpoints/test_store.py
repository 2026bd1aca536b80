"""Checkpoints are in Agentic's own store: they never leak, outlast the repository's gc, and take bounded room."""

import hashlib
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from agents.monitor.changes import changes_in
from agents.worktrees import sides
from agents.worktrees.checkpoints import retention
from agents.worktrees.checkpoints.extras import BIG_FILE
from agents.worktrees.folders import empty_trash
from agents.worktrees.models import Checkpoint, Worktree
from reviews.landing.obstacles import require_no_overlap
from reviews.verification.staleness import _read
from tasks.lib.errors import Refused
from tasks.models import Task
from tests.agents.worktrees.checkpoints.places import Place, age, big, files_in, prune, size_of
from tests.support.programs import require_program
from tests.support.repositories import commit, git, make_repository

LONG_AGO = timezone.now() - timedelta(days=31)


def has(repository, text):
    blob = hashlib.sha1(f"blob {len(text) + 1}\0{text}\n".encode()).hexdigest()
    return bool(git(repository, "cat-file", "-t", blob, check=False))


def mirror_of(checkout):
    git(checkout.parent, "init", "--bare", mirror := checkout.with_name("mirror.git"))
    git(checkout, "push", "--mirror", mirror)
    return mirror


def lose_the_trash():
    Worktree.objects.exclude(removed_at=None).update(removed_at=LONG_AGO)
    empty_trash()


def test_nothing_of_a_checkpoint_leaves_by_a_push(api, tree, checkout):
    tree.turn("echo password > creds.json")
    tree.turn("rm creds.json")
    api.delete(f"/tasks/{tree.task['id']}")

    assert (has(checkout, "password"), has(mirror_of(checkout), "password")) == (False, False)
    assert git(checkout, "for-each-ref", "refs/agentic") == ""


def test_reading_and_saving_write_nothing_to_the_repository(api, tree, own, checkout):
    git(checkout, "config", "core.splitIndex", "true")
    head = commit(checkout, {"app.py": "theirs"})
    for place in (tree, own):
        place.sh("echo ours > app.py; mkdir new; echo untracked > new/file")
    before, task = files_in(checkout / ".git"), f"/tasks/{tree.task['id']}"

    assert len(api.get(f"{task}/diff").json()["worktrees"][0]["files"]) == 2
    assert api.get("/conflicts").json()[0]["files"] == ["app.py"]
    assert api.get(f"{task}/test-changes").status_code == 200
    assert api.get(f"{task}/worktrees/{tree.worktree['id']}").json()["state"]["untracked"] == 1
    assert "+untracked" in changes_in(str(checkout)).patch
    assert _read(Worktree.objects.get())[0]
    with pytest.raises(Refused, match="overlap"):
        require_no_overlap(str(checkout), head, f"{head}^")
    assert tree.preview(tree.turn("echo more > new/more").before_id)["file_count"] == 1

    assert files_in(checkout / ".git") == before


def test_a_saved_ignored_file_is_in_no_git_object_and_no_answer(api, agent_api, tree, data):
    tree.sh("echo SECRET=1 > .env")
    run = tree.turn("echo SECRET=2 > .env")
    task = f"/tasks/{tree.task['id']}"

    paths = (f"/runs/{run.pk}", f"{task}/checkpoints", f"{task}/diff?scope=run:{run.pk}")
    assert not any("SECRET" in api.get(path).text for path in (*paths, f"/checkpoints/{run.before_id}/restore"))
    assert not any(has(data / "checkpoints/sha1", text) for text in ("SECRET=1", "SECRET=2"))
    assert agent_api.get(f"/checkpoints/{run.before_id}/restore").status_code == 403
    assert (data / "checkpoints").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("has_remote", [False, True])
def test_gc_loses_no_checkpoint_even_after_its_branches_are_gone(api, task, checkout, has_remote):
    commit(checkout, {"second": "second"})
    if has_remote:
        git(checkout, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(checkout, {"local": "never pushed"})
    tree = Place.new_worktree(api, task)
    tree.turn("for n in 1 2; do echo $n > app.py; git commit -qam $n; done")
    tree.sh("echo staged > staged; git add staged; echo untracked > staged; echo secret > .env")
    before = tree.state(), tree.sh("git log -p; git diff --cached")
    saved = tree.remove()
    lose_the_trash()

    git(checkout, "branch", "-D", tree.worktree["branch"])
    git(checkout, "reset", "--hard", "HEAD^")
    prune(checkout)
    tree.restore(saved)

    assert (tree.state(), tree.sh("git log -p; git diff --cached")) == before
    git(checkout, "fsck", "--full")


def test_the_files_come_back_after_even_the_published_history_was_replaced(api, task, checkout):
    git(checkout, "update-ref", "refs/remotes/origin/main", commit(checkout, {"second": "second"}))
    tree = Place.new_worktree(api, task)
    tree.sh("echo draft > draft")
    before, saved = files_in(tree.path), tree.remove()

    git(checkout, "switch", "--orphan", "anew")
    git(checkout, "update-ref", "refs/remotes/origin/main", commit(checkout, {"other": "other"}))
    git(checkout, "branch", "-D", "main", tree.worktree["branch"])
    prune(checkout)
    tree.restore(saved)

    assert files_in(tree.path) == before


def test_a_changing_big_file_is_saved_once_and_then_named(api, tree, data):
    tree.sh(big("dump"))
    runs = [tree.turn(big("dump", letter)) for letter in "bcd"]
    diff = api.get(f"/tasks/{tree.task['id']}/diff").json()["worktrees"][0]

    assert BIG_FILE < size_of(data) < BIG_FILE + 100_000
    assert [(run.changed_files[0]["kind"], run.changed_files[0]["can_come_back"]) for run in runs[:2]] == [
        ("big", True),
        ("big", False),
    ]
    assert "dump" in runs[1].events.get(type="warning").text
    assert api.get(f"/tasks/{tree.task['id']}/checkpoints").json()[0]["left_out"] == ["dump"]
    assert (diff["files"], "dump has over 10 MB" in diff["notice"]) == ([], True)
    assert "dump has over 10 MB" in api.post(f"/tasks/{tree.task['id']}/land").json()["detail"]

    assert tree.preview(runs[1].before_id)["unsaved_files"] == ["dump"]
    tree.restore(runs[1].before_id)
    assert tree.sh("head -1 dump") == "d"
    undo = tree.restore(runs[0].before_id)
    assert tree.sh("head -1 dump") == "a"
    tree.restore(undo)
    assert tree.sh("head -1 dump") == "d"


def test_a_big_file_outlasts_its_worktree_and_the_trash(tree):
    tree.turn(big("dump"))
    tree.turn(big("dump", "b"))
    before, saved = tree.state(), tree.remove()
    lose_the_trash()

    tree.restore(saved)

    assert tree.state() == before


def test_a_tracked_file_that_a_turn_made_big_goes_back_and_counts_once_it_is_staged(api, tree):
    before = tree.state()
    run = tree.turn(big("app.py"))
    assert [(each["path"], each["change"]) for each in run.changed_files] == [("app.py", "modified")]

    undo = tree.restore(run.before_id)
    assert tree.state() == before
    tree.restore(undo)
    tree.sh("git add app.py")

    diff = api.get(f"/tasks/{tree.task['id']}/diff").json()["worktrees"][0]
    assert ([each["path"] for each in diff["files"]], diff["notice"]) == (["app.py"], "")


def test_a_landing_sees_the_user_s_edit_of_a_big_file_and_copies_none(own, data):
    old, new = git(own.path, "rev-parse", "HEAD"), commit(own.path, {"app.py": "landing"})
    own.sh(f"git reset -q --hard HEAD^; {big('app.py')}; echo unrelated > unrelated")

    with pytest.raises(Refused, match=r"overlap it \(app.py\)"):
        require_no_overlap(str(own.path), old, new)

    assert (size_of(data) < 2000, has(data / "checkpoints/sha1", "unrelated")) == (True, False)


def test_unstaged_lfs_content_stays_out_of_the_repository_and_comes_back(own, data):
    require_program("git-lfs")
    own.sh("git lfs install --local; git lfs track '*.bin'; git add -A; git commit -qm LFS; echo first > a.bin")
    run = own.turn("echo second > a.bin")
    assert not files_in(own.path / ".git/lfs/objects")

    age(data, 15)
    retention.tidy_up()
    own.restore(run.before_id)

    assert own.read("a.bin") == "first"


def test_a_task_that_was_closed_long_ago_keeps_only_its_last_checkpoints(api, repository, tree, data):
    open_one = Place.new_worktree(api, api.post("/tasks", title="Open", repository_ids=[repository["id"]]).json())
    still_open = open_one.turn("echo open > draft; echo open > .env; git add draft; git commit -qm Open")
    open_one.turn("git reset -q --hard HEAD^; rm .env")
    tree.turn("echo early > draft; echo early > .env")
    tree.turn("echo last > draft; echo last > .env")
    before, saved = tree.state(), tree.remove()
    lose_the_trash()
    api.patch(f"/tasks/{tree.task['id']}", status="cancelled")
    Checkpoint.objects.update(created_at=LONG_AGO)
    age(data, 31)
    retention.tidy_up()
    assert Checkpoint.objects.filter(task=tree.task["id"]).count() == 5

    Task.objects.update(updated_at=LONG_AGO)
    retention.tidy_up()

    assert api.ids(f"/tasks/{tree.task['id']}/checkpoints") == [saved]
    assert (has(data / "checkpoints/sha1", "early"), b"early\n" in files_in(data).values()) == (False, False)
    prune(open_one.path)
    tree.restore(saved)
    open_one.restore(still_open.after_id)
    assert tree.state() == before
    assert open_one.sh("git log --format=%s; cat draft .env") == "Open\nStart\nopen\nopen"


def test_a_copy_of_the_store_s_files_restores_and_the_housekeeping_moves_none(api, task, checkout, data):
    commit(checkout, {f"many/{number}": str(number) for number in range(600)})
    git(checkout, "update-ref", "refs/remotes/origin/main", "HEAD")
    tree = Place.new_worktree(api, task)
    run = tree.turn("echo draft > draft; git add draft; git commit -qm Draft; echo secret > .env")
    before, listed = tree.state(), list(files_in(data / "checkpoints"))
    age(data, 15)
    retention.tidy_up()
    files = files_in(data / "checkpoints")
    assert any(name.endswith(".pack") for name in listed)

    shutil.rmtree(data / "checkpoints")
    for name in listed:
        (data / "checkpoints" / name).parent.mkdir(parents=True, exist_ok=True)
        (data / "checkpoints" / name).write_bytes(files[name])
    (data / "checkpoints/sha1/refs/agentic/checkpoints/saved-while-it-was-copied").write_text(f"{'1' * 40}\n")
    retention.tidy_up()
    tree.sh("git reset -q --hard HEAD^; rm .env")
    prune(checkout)
    tree.restore(run.after_id)

    assert tree.state() == before


def test_a_released_checkpoint_restores_and_is_moved_out_of_the_repository(tree, checkout):
    tree.sh("echo password > creds.json")
    before = tree.state()
    released = tree.sh(
        "staged=$(git commit-tree -p HEAD -m Index HEAD^{tree}); git add -A; files=$(git write-tree); git reset -q; "
        'git commit-tree -p HEAD -p "$staged" -m Checkpoint "$files"; rm creds.json'
    )
    facts = {"task_id": tree.task["id"], "worktree_id": tree.worktree["id"], "branch": tree.worktree["branch"]}
    checkpoint = Checkpoint.objects.create(path=tree.path, reason="after_turn", commit=released, **facts)
    for ref in (checkpoint.ref, f"refs/agentic/agreed/{tree.worktree['id']}"):
        git(checkout, "update-ref", ref, released)
    git(checkout, "update-ref", "refs/agentic/checkpoints/of-another-data-folder", "HEAD")
    tree.restore(tree.restore(checkpoint.pk))

    retention.tidy_up()

    assert git(checkout, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/agentic") == "of-another-data-folder"
    assert not has(mirror_of(checkout), "password")
    prune(checkout)
    tree.restore(checkpoint.pk)
    assert tree.state() == before


def test_repositories_with_either_hash_have_checkpoints_side_by_side(api, make, own, tmp_path, data, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    other = Place(api, {"id": make()}, make_repository(tmp_path / "other"))
    runs = {place: place.turn("rm app.py") for place in (own, other)}
    age(data, 15)
    retention.tidy_up()

    for place, run in runs.items():
        place.restore(run.before_id)
        assert place.sh("git status --short") == ""
    assert len(runs[other].before.commit) == 64


def test_a_parallel_branch_has_the_uncommitted_files_and_no_push_sends_them(api, task, checkout):
    own = Worktree.objects.get(pk=api.post(f"/tasks/{task['id']}/worktrees").json()["id"])
    Path(own.path, "creds.json").write_text("secret")

    side = sides.side_worktree(own, sides.fork_point(own), "docs")

    assert Path(side.path, "creds.json").read_text() == "secret"
    assert "creds.json" not in git(checkout, "rev-list", "--all", "--objects")
