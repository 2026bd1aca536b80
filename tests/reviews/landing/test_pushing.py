"""Landings that push to a real bare remote, which a colleague pushes to as well."""

import random
import shlex

import pytest

from tests.support.projects import waiting_for
from tests.support.repositories import commit, git, write
from tests.support.server import eventually, kill_all
from tests.support.team import Team, with_line


@pytest.fixture
def team(server):
    return Team(server)


def hook_on_origin(team, name, script):
    (hook := team.origin / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def test_it_pushes_only_when_that_was_chosen(team):
    tasks = [team.task({f"{number}.txt": "1"}, title=f"Task {number}") for number in range(3)]

    landing = team.server.json("task", "land", tasks[0]["id"], "--push")
    team.server.json("repository", "checks", team.id, "--finish", "push")
    team.landed(tasks[1])
    team.server.json("task", "land", tasks[2]["id"], "--no-push")

    assert (landing["pushes"], team.status(tasks[0])) == (True, "done")
    assert (team.origin_log()[:2], team.log()[:3]) == (["Task 1", "Task 0"], ["Task 2", "Task 1", "Task 0"])
    assert git(team.checkout, "status", "--porcelain", "--branch") == "## main...origin/main [ahead 1]"


def test_a_rejected_push_is_combined_and_checked_again(team, tmp_path):
    seen = shlex.quote(str(tmp_path / "seen"))
    task = team.task({"mine.txt": "1"}, [f"ls *.txt | xargs >> {seen}; {waiting_for(tmp_path)}"])
    landing = team.start("land", task, push=True)
    eventually((tmp_path / "reached").exists)

    team.they_push({"theirs.txt": "1"})
    (tmp_path / "go").touch()

    assert team.ended(landing)["status"] == "succeeded"
    assert team.origin_log()[:2] == team.log()[:2] == ["Fix the menu", "Theirs"]
    assert (tmp_path / "seen").read_text().splitlines()[-1] == "lines.txt mine.txt theirs.txt"


def test_work_that_fails_on_the_newer_base_is_not_pushed(team, tmp_path):
    task = team.task({"mine.txt": "1"}, [f"{waiting_for(tmp_path)}; ! (test -e theirs.txt && test -e mine.txt)"])
    landing, before = team.start("land", task, push=True), team.log()
    eventually((tmp_path / "reached").exists)

    team.they_push({"theirs.txt": "1"})
    (tmp_path / "go").touch()

    assert (team.ended(landing)["fault"], team.origin_log()[0], team.log()) == ("work", "Theirs", before)


def test_a_protected_branch_is_named_and_nothing_moves(team):
    hook_on_origin(
        team, "pre-receive", "echo 'error: GH006: Protected branch update failed for refs/heads/main.'; exit 1"
    )
    task, before = team.task({"mine.txt": "1"}), team.log()

    landing = team.land(task, push=True)

    assert landing["error"].startswith("Push to origin: GH006: Protected branch update failed for refs/heads/main.")
    assert (landing["fault"], team.log(), team.status(task)) == ("environment", before, "open")


@pytest.mark.slow
def test_a_pre_push_hook_can_refuse(team):
    team.hook("pre-push", 'read ours commit theirs base; git cat-file -e "$commit:mine.txt" && exit 1; exit 0')

    assert "pre-push" in team.land(team.task({"mine.txt": "1"}), push=True)["error"]
    team.landed(team.task({"other.txt": "1"}), push=True)


def test_offline_nothing_lands(team):
    task, before = team.task({"mine.txt": "1"}), team.log()
    team.network("offline")

    assert "Could not resolve hostname" in team.land(task, push=True)["error"]
    assert team.log() == before


def test_commits_that_the_user_has_not_pushed_are_never_published(team):
    apart = team.task({"apart.txt": "1"})
    private = commit(team.checkout, {"private": "Not yet"})
    above = team.task({"above.txt": "1"})

    assert "commits that origin/main lacks" in team.refusal("land", above, push=True)
    landing = team.landed(apart, push=True)

    assert (team.on_origin("private"), team.on_origin("apart.txt")) == ("", "1")
    assert git(team.checkout, "rev-parse", "main") == private
    assert "Your own main was left where it was. main and origin/main have diverged" in landing["notice"]


def test_the_users_edits_keep_only_their_own_branch_from_following(team):
    task = team.task({"lines.txt": with_line(3, "mine")})
    write(team.checkout, {"lines.txt": "half done"})

    landing = team.landed(task, push=True)

    assert (team.origin_log()[0], (team.checkout / "lines.txt").read_text()) == ("Fix the menu", "half done")
    assert "Your own main was left where it was." in landing["notice"]


@pytest.mark.slow
def test_the_revert_of_a_pushed_landing_is_pushed(team):
    task = team.task({"mine.txt": "1"})
    team.landed(task, push=True)
    team.they_push({"theirs.txt": "1"})

    team.server.json("task", "revert", task["id"])

    assert (team.on_origin("mine.txt"), team.on_origin("theirs.txt"), team.log()) == ("", "1", team.origin_log())
    assert (task["path"] / "mine.txt").exists()


def test_without_a_remote_there_is_no_push(team):
    git(team.checkout, "remote", "remove", "origin")

    assert "has no remote to push to" in team.refusal("land", team.task({"mine.txt": "1"}), push=True)


def test_a_push_that_is_stopped_after_it_arrived_counts(team, tmp_path):
    hook_on_origin(team, "post-receive", waiting_for(tmp_path))
    landing = team.start("land", task := team.task({"mine.txt": "1"}), push=True)
    eventually((tmp_path / "reached").exists)

    team.server.post(f"/landings/{landing['id']}/stop")

    assert (team.ended(landing)["status"], team.status(task), team.log()[0]) == ("succeeded", "done", "Fix the menu")


@pytest.mark.slow
def test_a_kill_after_the_push_arrived_lands_it_once(own_server, tmp_path):
    team = Team(own_server.start())
    hook_on_origin(team, "post-receive", waiting_for(tmp_path))
    landing = team.start("land", task := team.task({"mine.txt": "1"}), push=True)
    eventually((tmp_path / "reached").exists)

    kill_all(own_server.processes())
    own_server.process.wait()
    (tmp_path / "go").touch()
    own_server.start()

    assert (team.ended(landing)["status"], team.status(task)) == ("succeeded", "done")
    assert team.origin_log().count("Fix the menu") == 1
    assert team.log() == team.origin_log()


@pytest.mark.slow
def test_thirty_landings_beside_a_colleague_who_pushes_at_random(server):
    """Each commit takes a ticket, and the check allows no ticket twice. So only a combination can fail."""
    check = 'test -z "$(cat tickets/* | sort | uniq -d)"'
    team, dice = Team(server, {"tickets/first": "0\n"}, [check], finish="push"), random.Random(20)
    # The colleague also pushes between our checks and our push, which is when the hook runs.
    race = shlex.quote(str(team.hub / "race"))
    team.hook("pre-push", f"if test -e {race}; then sh {race}; rm {race}; fi")
    theirs, outcomes, races = [], [], 0

    for number in range(1, 31):
        task = team.task({f"tickets/ours-{number}": f"{number}\n"}, title=f"Ours {number}")
        if dice.random() < 0.4:
            theirs.append(f"Before {number}")
            team.they_push({f"tickets/before-{number}": f"{number + 100}\n"}, theirs[-1])
        if dice.random() < 0.4:
            ticket, races = number if dice.random() < 0.4 else number + 200, races + 1
            theirs.append(f"During {number}")
            (team.hub / "race").write_text(
                f"cd {shlex.quote(str(team.theirs))} && git fetch -q && git checkout -q --detach origin/main && "
                f"echo {ticket} > tickets/during-{number} && git add -A && "
                f"git -c user.name=Them -c user.email=them@example.com commit -qm '{theirs[-1]}' && "
                "git push -q origin HEAD:main"
            )
        outcomes.append(team.land(task)["status"])
        assert (outcomes[-1] == "failed") == (team.on_origin(f"tickets/during-{number}") == str(number))

    log = team.origin_log()
    assert (set(theirs) <= set(log), races >= 8, 2 <= outcomes.count("failed") < races) == (True, True, True)
    ours = git(team.origin, "log", "--format=%H", "--grep=^Ours", "main").split()
    assert len(ours) == outcomes.count("succeeded")
    for each in ours:
        tickets = git(team.origin, "grep", "-h", ".", each, "--", "tickets").split()
        assert len(tickets) == len(set(tickets))
