"""What follows a merge: the task closes, and the work above it goes on from a base that holds its own."""

import json

import pytest

from tests.support.repositories import git, write
from tests.support.server import eventually, script
from tests.support.team import with_line
from tests.support.workflows import agent

LOOKS = {"look": {"command": "test -e blocker.txt", "next": "done"}}


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.slow_but_for_the_first
def test_a_merge_closes_the_task_and_its_dependents_start_with_its_work(team, method):
    blocker = team.task({"blocker.txt": "1"})
    waiting, early = team.enrolled(LOOKS, before_ids=[blocker["id"]]), team.task(before_ids=[blocker["id"]])
    pull, before = team.propose(blocker), git(team.checkout, "rev-parse", "main")
    team.they_push({"theirs.txt": "1"})

    team.github.merge(pull, method)

    team.closed(blocker)
    eventually(lambda: team.path(waiting) == ["look:passed"])
    eventually((early["path"] / "blocker.txt").exists)
    assert (git(team.checkout, "rev-parse", "main"), team.needs(blocker)) == (before, ["remove_worktree_done_task"])
    shown = team.server.http.get(f"/task/{blocker['id']}?tab=diff").text
    scope = shown.partition("scope=landing%3A")[2].partition("&")[0]
    files = team.server.get(f"/tasks/{blocker['id']}/diff?scope=landing:{scope}")["worktrees"][0]["files"]
    assert ("Merged as" in shown, [each["path"] for each in files]) == (True, ["blocker.txt"])


@pytest.mark.slow
def test_a_dependent_parks_while_the_merged_work_cannot_be_fetched(team):
    blocker = team.task({"blocker.txt": "1"})
    dependent, pull = team.enrolled(LOOKS, before_ids=[blocker["id"]]), team.propose(blocker)
    team.network("offline")

    team.github.merge(pull)

    reason = eventually(lambda: (found := team.read(dependent))["status"] == "parked" and found["reason"])
    assert all(each in reason for each in (f"lacks the work of task {blocker['id']}", "Could not resolve hostname"))


def test_a_dependent_parks_when_its_blocker_is_closed_before_the_merge(team):
    blocker = team.task({"blocker.txt": "1"})
    dependent = team.enrolled(LOOKS, before_ids=[blocker["id"]])
    team.propose(blocker)

    team.server.patch(f"/tasks/{blocker['id']}", status="done")

    assert "is not merged yet" in eventually(
        lambda: (found := team.read(dependent))["status"] == "parked" and found["reason"]
    )


def test_a_task_that_was_made_from_an_issue_closes_with_it(team):
    issue = team.github.issue(repository=team.name)
    task = team.task({"app.py": "mine"}, github_url=issue["html_url"])

    team.github.merge(team.propose(task))

    team.closed(task)
    eventually(
        lambda: (
            {each["item"]["state"] for each in team.server.get(f"/tasks/{task['id']}/items")} == {"MERGED", "CLOSED"}
        )
    )


def test_merged_work_gets_no_second_pull_request(team):
    task = team.task({"app.py": "mine"})
    pull = team.propose(task)
    team.server.patch("/settings", pull_request_interval="3600")
    eventually(lambda: not team.server.get(f"/tasks/{task['id']}/items")[0]["item"]["is_fetching"])
    team.github.merge(pull)

    first = team.server.cli("task", "pr", task["id"])
    team.closed(task)

    assert "merged" in first.stderr
    assert "merged already" in team.refusal("pull-request", task)
    assert (len(team.pulls()), len(team.changes(task))) == (1, 1)


def test_a_turn_that_was_not_pushed_is_kept_and_makes_a_pull_request_of_its_own(team):
    task = team.task()
    team.turn(task, {"lines.txt": with_line(3, "first")})
    pull = team.propose(task, body="First")
    team.turn(task, {"lines.txt": with_line(3, "second")})

    team.github.merge(pull)

    team.closed(task)
    assert "lines.txt" in team.entry(task, "unlanded_work")["reason"]
    assert team.changes(task)[0]["interventions"] == []
    assert "update it from its base first" in team.refusal("pull-request", task)
    assert team.server.json("task", "sync", task["id"])[0]["conflicts"] == []
    team.github.merge(team.propose(task, body="Second"))
    assert team.on_origin("lines.txt") == with_line(3, "second").rstrip()


@pytest.mark.slow
def test_a_stacked_one_is_retargeted_and_keeps_only_its_own_change(team):
    below = team.task({"lines.txt": with_line(3, "below"), "below.txt": "1"})
    lower, above = team.propose(below), team.new()
    team.server.post(f"/tasks/{above['id']}/worktrees", base=below["worktree"]["branch"])
    write(team.folder(above), {"lines.txt": with_line(3, "above")})
    upper = team.propose(above)
    assert upper["base"]["ref"] == lower["head"]["ref"]

    team.github.merge(lower, "squash")

    team.entry(above, "pull_request_conflict")
    assert (upper["base"]["ref"], team.server.json("task", "conflicts", above["id"])) == ("main", [])
    for _before_and_after in range(2):
        assert [each["path"] for each in team.server.get(f"/tasks/{above['id']}/diff")["worktrees"][0]["files"]] == [
            "lines.txt"
        ]
        assert team.server.json("task", "sync", above["id"])[0]["conflicts"] == []
    assert team.entry(above, "pull_request_conflict")["actions"][0]["label"] == "Push the update"
    team.github.merge(team.propose(above))
    assert (team.on_origin("lines.txt"), team.on_origin("below.txt")) == (with_line(3, "above").rstrip(), "1")


def test_a_shipped_workflow_previews_and_opens_it_and_cleans_up_after_the_merge(team):
    team.rules(finish="pull_request", commands=["true"])
    draft = json.dumps({"title": "Open the menu", "body": "It was stuck."})
    steps = script(["when", "Text inside <material>", [["say", draft]]], ["write", "app.py", "mine"])
    task = team.new(workflow="quick-fix", harness_id=team.server.add_scripted_agent(default=steps))

    gate = team.server.gate(task)

    assert (gate["title"], team.pulls()) == (f"Open this pull request in {team.name} (main)?", [])
    assert gate["detail"]["pull_request"]["body"].startswith("It was stuck.\n\n## Checks")
    team.answer(task, "approve")
    team.rest(task, "done")
    (pull,) = team.pulls()
    assert (pull["title"], team.status(task), team.needs(task)) == ("Open the menu", "in_review", [])
    assert len(team.worktrees(task)) == 1

    team.github.merge(pull)

    team.closed(task)
    eventually(lambda: not team.worktrees(task))


def test_a_shipped_workflow_says_that_it_pushes(team):
    team.rules(finish="push")
    task = team.new(
        workflow="quick-fix", harness_id=team.server.add_scripted_agent(default=script(["write", "a", "1"]))
    )

    assert team.server.gate(task)["title"] == "Land this change, and push it to origin/main?"
    team.answer(task, "approve")

    team.closed(task)
    assert team.on_origin("a") == "1"


@pytest.mark.slow
def test_a_step_can_choose_its_way_and_proposes_no_work_that_fails_its_checks(team):
    steps = {
        "work": agent(["write", "a", "1"], next="ship"),
        "ship": {"tool": "land", "with": {"finish": "pull-request"}, "next": {"passed": "done"}},
    }
    good, bad = team.enrolled(steps, "true"), team.enrolled(steps, "test ! -e a")

    team.rest(good, "done"), team.rest(bad, "parked")

    assert [each["head"]["ref"] for each in team.pulls()] == [team.worktrees(good)[0]["branch"]]


@pytest.mark.slow
def test_the_autopilot_reports_a_pull_request_as_open_until_it_is_merged(team):
    def listed():
        report = team.server.get("/autopilot")
        return {name: row["why"] for name in ("waiting", "pull_requests", "landed", "ended") for row in report[name]}

    team.rules(finish="pull_request", commands=["true"])
    task = team.new(harness_id=team.server.add_scripted_agent(default=script(["write", "app.py", "mine"])))
    team.server.post("/autopilot/start", workflow="quick-fix", repository_id=team.id)
    team.answer(task, "approve")
    team.rest(task, "done")
    team.server.post("/autopilot/stop")
    (pull,) = team.pulls()
    assert listed() == {"pull_requests": f"It waits for the merge of {team.name}#{pull['number']}."}

    team.github.merge(pull)

    team.closed(task)
    assert list(listed()) == ["landed"]
