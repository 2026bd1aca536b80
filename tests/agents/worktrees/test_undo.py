"""The checkpoints around each turn."""

import json
from pathlib import Path

import pytest

from tests.support.repositories import IDENTITY, commit, git
from tests.support.server import eventually

COMMIT = f"git {' '.join(IDENTITY)} commit -qam Agent"


def state_of(folder):
    files = {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).glob("[!.]*") if path.is_file()}
    return files, git(folder, "status", "--short", "--branch"), git(folder, "rev-parse", "HEAD")


def test_a_turn_lists_its_files_and_can_be_undone_and_redone(server):
    task = server.new_task()
    folder = Path(server.post(f"/tasks/{task['id']}/worktrees")["path"])
    (folder / "mine.txt").write_text("staged by the user\n")
    git(folder, "add", "mine.txt")
    before = state_of(folder)
    work = f"printf 'a\\nb\\n' > app.py; rm README.md; {COMMIT}; printf '\\0' > 'a\tb é.bin'; echo x > .env"

    run = server.ended(server.prompt(task, ["shell", work], ["say", "Done"]))
    after = state_of(folder)

    assert [tuple(each[key] for key in ("path", "change", "added", "removed")) for each in run["changed_files"]] == [
        ("README.md", "deleted", 0, 1),
        ("a\tb é.bin", "added", None, None),
        ("app.py", "modified", 2, 1),
    ]
    undo = server.json("checkpoint", "restore", run["before_checkpoint_id"])["undo_checkpoint_id"]
    assert state_of(folder) == before
    server.json("checkpoint", "restore", undo)
    assert state_of(folder) == after
    told = json.loads(server.said(server.ended(server.prompt(task, ["recall"]))))["prompts"][-1]
    assert told.startswith("The user restored an earlier state")


def test_a_turn_in_the_user_s_own_checkout_can_be_undone_too(server):
    task = server.new_task()
    before = state_of(task["checkout"])

    run = server.ended(server.prompt(task, ["write", "app.py", "broken"], cwd=str(task["checkout"])))
    server.post(f"/checkpoints/{run['before_checkpoint_id']}/restore")

    assert (run["changed_count"], run["worktree_id"], state_of(task["checkout"])) == (1, None, before)
    assert git(task["checkout"], "stash", "list") == ""


def test_a_turn_outside_git_says_that_it_cannot_be_undone(server, tmp_path):
    run = server.ended(server.prompt(server.new_task(), ["say", "Hi"], cwd=str(tmp_path)))

    assert (run["status"], run["before_checkpoint_id"]) == ("succeeded", None)
    assert "cannot be undone" in server.events(run)[1]["text"]
    assert not (tmp_path / ".git").exists()


def test_a_stopped_turn_has_its_checkpoints_and_nothing_is_restored_under_a_working_agent(server, tmp_path):
    run = server.prompt(server.new_task(), ["write", "a.txt", "a"], ["wait_for", str(tmp_path / "never")])
    eventually(lambda: Path(run["cwd"], "a.txt").exists())

    refused = server.cli("checkpoint", "restore", server.run(run)["before_checkpoint_id"])
    server.post(f"/runs/{run['id']}/cancel")

    assert "stop it first" in refused.stderr
    assert server.ended(run)["changed_count"] == 1


def test_no_agent_starts_where_no_checkpoint_can_be_saved(server):
    task = server.new_task()
    folder = Path(server.post(f"/tasks/{task['id']}/worktrees")["path"])
    Path(git(folder, "rev-parse", "--absolute-git-dir"), "index").write_text("corrupt")

    run = server.ended(server.prompt(task, ["write", "a.txt", "a"]))

    assert "no checkpoint could be saved" in run["error"]
    assert not (folder / "a.txt").exists()


def turn(server, task, command, **fields):
    return server.ended(server.prompt(task, ["shell", command], ["say", "Done"], **fields))


def restore(server, checkpoint_id):
    return server.post(f"/checkpoints/{checkpoint_id}/restore")["undo_checkpoint_id"]


def test_a_file_that_a_turn_began_to_ignore_survives_a_restore_and_its_undo(server):
    task = server.new_task()
    folder = Path(turn(server, task, "echo v1 > dev.db")["cwd"])
    run = turn(server, task, "echo '*.db' >> .gitignore; echo made > local.db")
    (folder / "dev.db").write_text("v2")

    undo = server.json("checkpoint", "restore", run["before_checkpoint_id"], "--all")["undo_checkpoint_id"]
    assert (folder / "dev.db").read_text() == "v1\n"
    restore(server, undo)

    assert [(folder / name).read_text() for name in ("dev.db", "local.db")] == ["v2", "made\n"]
    assert [each["path"] for each in run["changed_files"]] == [".gitignore"]


def test_a_file_that_a_turn_stopped_ignoring_is_not_taken_for_its_work(server):
    task = server.new_task()
    (task["checkout"] / ".env").write_text("secret")
    run = turn(server, task, "echo other > .gitignore; mkdir -p a/b; touch a/b/new", cwd=str(task["checkout"]))

    restore(server, run["before_checkpoint_id"])

    assert (task["checkout"] / ".env").read_text() == "secret"
    assert not (task["checkout"] / "a").exists()


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_saved_too(server, flag):
    task = server.new_task()
    run = turn(server, task, f"git update-index {flag} app.py; echo mine > app.py")
    restore(server, turn(server, task, "echo theirs > app.py")["before_checkpoint_id"])
    assert Path(run["cwd"], "app.py").read_text() == "mine\n"

    server.call("DELETE", f"/tasks/{task['id']}")
    server.post(f"/tasks/{task['id']}/restore")

    assert Path(run["cwd"], "app.py").read_text() == "mine\n"


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_a_restore_ends_what_the_turn_left_half_done(server, command):
    task = server.new_task()
    folder = turn(server, task, f"echo ours > app.py; {COMMIT}")["cwd"]
    commit(task["checkout"], {"app.py": "theirs"})
    before = git(folder, "status")
    run = turn(server, task, f"git {' '.join(IDENTITY)} {command} main")

    undo = restore(server, run["before_checkpoint_id"])

    assert git(folder, "status") == before
    restore(server, undo)
    assert bool(git(folder, "rev-parse", "-q", "--verify", "MERGE_HEAD", check=False)) == (command == "merge")


def test_a_file_and_a_folder_can_trade_places(server):
    task = server.new_task()
    folder = Path(turn(server, task, "mkdir d; echo in > d/file; echo plain > build")["cwd"])
    run = turn(server, task, "rm -r d build; ln -s /tmp d; mkdir build; echo ignored > build/out")

    undo = restore(server, run["before_checkpoint_id"])
    assert [(folder / name).read_text() for name in ("d/file", "build")] == ["in\n", "plain\n"]
    restore(server, undo)

    assert ((folder / "d").is_symlink(), (folder / "build/out").read_text()) == (True, "ignored\n")
