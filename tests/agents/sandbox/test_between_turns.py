"""A sandbox that stays open from one turn to the next."""

from pathlib import Path

import pytest

from tests.support.repositories import commit, git
from tests.support.server import eventually, is_running

AS_DEV = "git -c user.name=Dev -c user.email=dev@example.com"


def turn(app, task, *steps):
    run = app.ended(app.prompt(task, *steps, ["say", "."], permissions="auto"))
    assert (run["status"], run["sandbox"]) == ("succeeded", "bubblewrap")
    return run


def agent_id(app, task):
    (agent,) = app.live_agents(task)
    return agent["id"]


def test_it_sees_the_base_move_and_its_commits_come_out_by_the_turn_s_end(app):
    task = app.new_task()
    folder = turn(app, task)["cwd"]
    before = agent_id(app, task)
    commit(task["checkout"], {"theirs.txt": "New"})

    turn(app, task, ["shell", f"{AS_DEV} merge -q main && {AS_DEV} commit -q --allow-empty -m Mine"])

    assert agent_id(app, task) == before
    assert Path(folder, "theirs.txt").exists()
    assert git(folder, "log", "-1", "--format=%s") == "Mine"


def test_a_commit_that_the_user_made_meanwhile_cannot_be_deleted(app):
    task = app.new_task()
    turn(app, task)
    commit(task["checkout"], {"theirs.txt": "New"})

    turn(app, task, ["run", 'rm -rf "$(git rev-parse --git-common-dir)"/objects/??'])

    assert git(task["checkout"], "show", "main:theirs.txt") == "New"


def test_refs_that_git_has_packed_meanwhile_get_a_new_sandbox(app):
    task = app.new_task()
    turn(app, task)
    git(task["checkout"], "tag", "v1")
    git(task["checkout"], "pack-refs", "--all")

    assert app.said(turn(app, task, ["shell", "git tag"])) == "v1\n."


def test_a_branch_that_the_user_switches_to_between_turns_stays(app):
    task = app.new_task()
    folder = turn(app, task)["cwd"]

    git(folder, "switch", "-q", "-c", "by-hand")
    eventually(lambda: not app.live_agents(task))

    assert git(folder, "branch", "--show-current") == "by-hand"


@pytest.mark.parametrize("is_in_background", [False, True])
def test_a_branch_that_the_sandbox_takes_does_not_stay(app, is_in_background):
    task = app.new_task()
    git(task["checkout"], "branch", "release")
    taking = "git symbolic-ref HEAD refs/heads/release"
    waiting = f"while [ ! -e go ]; do sleep 0.05; done; {taking}"

    folder = turn(app, task, ["background", waiting] if is_in_background else ["shell", taking])["cwd"]
    if is_in_background:
        Path(folder, "go").touch()
        eventually(lambda: not app.live_agents(task))

    assert git(folder, "branch", "--show-current") == app.get(f"/tasks/{task['id']}/worktrees")[0]["branch"]


def test_its_background_commands_are_listed_and_stopped(app):
    task = app.new_task()
    turn(app, task, ["background", "exec sleep 601"], ["shell", "sleep 602 > /dev/null 2>&1 &"])

    listed = app.live_agents(task)[0]["commands"]
    for each in listed:
        app.call("DELETE", f"/live-agents/{agent_id(app, task)}/commands/{each['pid']}")

    assert sorted("sleep 601" in each["command"] for each in listed) == [False, True]
    eventually(lambda: not any(is_running(each["pid"]) for each in listed))
