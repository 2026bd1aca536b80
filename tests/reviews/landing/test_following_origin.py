"""Worktrees, the radar and local landings follow a remote that a colleague pushes to."""

import pytest

from tests.support.repositories import commit, git, write
from tests.support.server import eventually
from tests.support.team import LINES, Team, with_line


@pytest.fixture
def team(server):
    return Team(server)


def standing(team, task):
    return team.server.get(f"/tasks/{task['id']}/sync")[0]


def test_a_new_worktree_starts_from_the_remote_and_nothing_of_the_users_moves(team):
    theirs = team.they_push({"theirs.txt": "new"})
    git(team.theirs, "push", "origin", "HEAD:refs/tags/v1", "HEAD:refs/heads/other")
    git(team.checkout, "config", "--add", "remote.origin.fetch", "+refs/heads/main:refs/heads/mirrored")
    write(team.checkout, {"app.py": "half done"})
    before = git(team.checkout, "status", "--porcelain"), git(team.checkout, "rev-parse", "main")

    task = team.task()

    assert git(task["path"], "rev-parse", "HEAD") == theirs
    assert (git(team.checkout, "status", "--porcelain"), git(team.checkout, "rev-parse", "main")) == before
    refs = git(team.checkout, "for-each-ref", "--format=%(refname:short)").split()
    assert refs == [task["worktree"]["branch"], "main", "origin/main"]
    assert team.server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["files"] == []


def test_a_colleagues_new_branch_can_be_the_base(team):
    theirs = team.they_push({"theirs.txt": "new"}, branch="feature")
    task = team.new()

    worktree = team.server.post(f"/tasks/{task['id']}/worktrees", base="feature")

    assert git(worktree["path"], "rev-parse", "HEAD") == theirs


def test_a_local_branch_that_is_ahead_is_the_base_unless_work_is_pushed(team):
    pushed, mine = git(team.checkout, "rev-parse", "main"), commit(team.checkout, {"private": "Not yet"})
    local = team.task()
    team.rules(finish="pull-request")

    remote = team.task()

    assert [git(each["path"], "rev-parse", "HEAD") for each in (local, remote)] == [mine, pushed]
    assert "commits that you have not pushed (1), so work builds on origin/main" in standing(team, remote)["notice"]


def test_a_newer_commit_on_the_same_line_stops_the_landing_and_shows_on_the_radar(team):
    task = team.task({"lines.txt": with_line(3, "mine")})
    team.they_push({"lines.txt": with_line(3, "theirs")})
    before = team.state()

    landing = team.land(task)

    assert landing["error"] == "It conflicts with origin/main in lines.txt."
    assert (team.state()[1:], team.status(task)) == (before[1:], "open")
    conflicts = team.server.json("task", "conflicts", task["id"])
    assert [(each["branch"], each["files"]) for each in conflicts] == [("origin/main", ["lines.txt"])]
    assert "`git merge origin/main`" in team.server.ended(team.server.post(f"/landings/{landing['id']}/fix"))["prompt"]


@pytest.mark.parametrize("base", ["main", "origin/main"])
@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_landing_builds_on_the_remote_so_that_the_users_push_is_accepted(team, base, method):
    team.they_push({"first.txt": "1"})
    task = team.new("test -e second.txt")
    path = team.server.post(f"/tasks/{task['id']}/worktrees", base=base)["path"]
    write(team.folder(task), {"lines.txt": with_line(3, "mine")})
    team.they_push({"second.txt": "2", "lines.txt": with_line(15, "theirs")})
    before = team.origin_log()

    team.landed(task, method=method)

    assert team.origin_log() == before
    assert (team.checkout / "lines.txt").read_text() == with_line(3, "mine", with_line(15, "theirs"))
    assert git(team.checkout, "status", "--porcelain") == git(path, "status", "--porcelain") == ""
    git(team.checkout, "push", "origin", "main")


def test_a_diverged_base_is_explained_and_takes_only_work_that_suits_both_sides(team):
    commit(team.checkout, {"local.txt": "1"})
    clashing, other = team.task({"lines.txt": with_line(3, "mine")}), team.task({"other.txt": "1"})
    team.they_push({"lines.txt": with_line(3, "theirs")})

    refused, landed = team.land(clashing), team.landed(other)

    explained = "main and origin/main have diverged: each has commits that the other lacks (1 and 1)."
    assert refused["error"].startswith(f"It conflicts with origin/main in lines.txt. {explained}")
    assert explained in landed["notice"]
    assert "git pull --rebase" in team.server.http.get(f"/task/{clashing['id']}/conflicts").text
    assert [each["branch"] for each in team.server.json("task", "conflicts", clashing["id"])] == ["origin/main"]


@pytest.mark.parametrize(
    ("mode", "cause"), [("offline", "Could not resolve hostname"), ("asking", "Permission denied (publickey)")]
)
def test_with_no_remote_at_hand_the_work_goes_on_and_says_how_old_its_view_is(team, mode, cause):
    team.task()
    team.network(mode)

    task = team.task({"app.py": "mine"})

    notice = standing(team, task)["notice"]
    assert notice.startswith("origin/main could not be fetched, so this is as it was 0\xa0minutes ago")
    assert cause in notice
    assert cause in team.landed(task)["notice"]


def test_a_remote_that_does_not_answer_is_left_to_the_background(team):
    team.network("silent")

    task = team.task()

    assert "It did not answer in time." in standing(team, task)["notice"]
    hanging = eventually(lambda: [each for each in team.server.processes() if each.info["name"] == "sleep"])
    team.network("")
    hanging[0].kill()


@pytest.mark.slow
def test_open_work_has_its_base_fetched_at_an_interval_unless_that_is_off(own_server):
    own_server.env["AGENTIC_FETCH_INTERVAL"] = "1"
    team = Team(own_server.start())
    task = team.task({"app.py": "mine"})

    team.they_push({"a": "1"})
    team.they_push({"b": "1"})

    eventually(lambda: standing(team, task)["behind"] == 2)
    assert "2 commits behind origin/main" in own_server.http.get(f"/task/{task['id']}/conflicts").text
    own_server.json("settings", "set", "--fetch-interval", "0")
    quiet = Team(own_server)
    calls = quiet.calls()
    quiet.landed(quiet.task({"app.py": "mine"}))
    assert quiet.calls() == calls


def test_an_update_keeps_what_was_committed_staged_and_loose_and_is_undone(team):
    task = team.task()
    path, head = task["path"], commit(task["path"], {"committed.txt": "1"})
    write(path, {"staged.txt": "1", "build/forced.txt": "1"})
    git(path, "add", "--force", "staged.txt", "build/forced.txt")
    write(path, {"loose.txt": "1", "lines.txt": with_line(3, "mine"), ".env": "secret"})
    before = git(path, "status", "--porcelain")
    theirs = team.they_push({"theirs.txt": "1", "lines.txt": with_line(15, "theirs")})

    (update,) = team.server.json("task", "sync", task["id"])

    assert (update["commits"], update["message"]) == (1, "Updated it from origin/main.")
    assert git(path, "log", "-1", "--format=%P").split() == [head, theirs]
    assert (path / "lines.txt").read_text() == with_line(3, "mine", with_line(15, "theirs"))
    assert (git(path, "status", "--porcelain"), standing(team, task)["behind"]) == (before, 0)
    assert team.server.json("task", "sync", task["id"])[0]["message"] == "It is up to date with origin/main."

    team.server.json("checkpoint", "restore", update["checkpoint_id"])

    assert (git(path, "rev-parse", "HEAD"), git(path, "status", "--porcelain")) == (head, before)
    assert [(path / each).exists() for each in ("theirs.txt", ".env")] == [False, True]


def test_an_update_that_conflicts_changes_nothing_and_goes_to_the_agent(team):
    task = team.task({"lines.txt": with_line(3, "mine")})
    team.they_push({"lines.txt": with_line(3, "theirs"), "theirs.txt": "1"})

    (update,) = team.server.json("task", "sync", task["id"])

    run = team.server.ended({"id": update["run_id"]})
    assert (update["conflicts"], update["checkpoint_id"]) == (["lines.txt"], None)
    assert all(each in run["prompt"] for each in ("`git merge origin/main`", "lines.txt"))
    assert ((task["path"] / "lines.txt").read_text(), (task["path"] / "theirs.txt").exists()) == (
        with_line(3, "mine"),
        False,
    )


def test_an_update_writes_over_no_ignored_file(team):
    task = team.task({".env": "mine"})
    team.they_push({".gitignore": "", ".env": "theirs"})

    assert ".env is in the way" in team.refusal("sync", task)
    assert ((task["path"] / ".env").read_text(), (task["path"] / "lines.txt").read_text()) == ("mine", LINES)
