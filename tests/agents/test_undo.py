"""The checkpoints around each turn."""

import json
from pathlib import Path

from tests.support.repositories import IDENTITY, git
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
