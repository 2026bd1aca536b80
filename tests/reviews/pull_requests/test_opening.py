"""Opening a task's pull request, and pushing to it."""

import json

import pytest

from tests.support.outside.http import Answer
from tests.support.projects import Project
from tests.support.repositories import commit, git, write
from tests.support.server import eventually, script
from tests.support.team import Team

DRAFT = {"title": "Open the menu again", "body": "## Why\n\nIt was stuck."}


@pytest.fixture
def project(team):
    return team


def pulls(project):
    return project.pulls()


def opened(project, task):
    """The pull request at GitHub, and a function that fetches it again."""
    item = project.server.json("task", "pr", task["id"])["parts"][0]["pull_request_id"]
    eventually(lambda: project.server.get(f"/items/{item}")["fetched_at"])
    return pulls(project)[0], lambda: project.server.post(f"/items/{item}/refresh")


def test_it_pushes_and_opens_one_with_the_summary_and_the_evidence(connected, project):
    task = project.task({"app.py": "mine\n"}, ["echo $((6 * 7))"], summary="The menu opens again.")
    project.verify(task)

    pull, _refresh = opened(project, task)

    branch = task["worktree"]["branch"]
    assert git(project.origin, "show", f"{branch}:app.py") == "mine"
    assert (pull["title"], pull["head"]["ref"], pull["base"]["ref"]) == ("Fix the menu", branch, "main")
    assert all(each in pull["body"] for each in ("The menu opens again.", "- [x] echo", "Passed on the tree"))
    assert pull["body"].count("echo") == 1
    assert [each["item"]["url"] for each in connected.get(f"/tasks/{task['id']}/items")] == [pull["html_url"]]
    assert (project.log(), project.changes(task)[0]["status"]) == (["Change", "Start"], "verified")

    write(task["path"], {"app.py": "better\n"})
    connected.json("task", "pr", task["id"], "-m", "Improve it")
    assert git(project.origin, "log", "--format=%s", branch).split("\n") == [
        "Improve it",
        "Fix the menu",
        "Change",
        "Start",
    ]
    assert len(pulls(project)) == len(project.changes(task)) == 1


def test_it_never_forces(connected, project):
    task = project.task({"app.py": "mine\n"})
    theirs = commit(project.checkout, {"theirs": ""})
    git(project.checkout, "push", "origin", f"main:refs/heads/{task['worktree']['branch']}")

    result = connected.cli("task", "pr", task["id"])

    assert (result.returncode, "rejected" in result.stdout, pulls(project)) == (1, True, [])
    assert git(project.origin, "rev-parse", task["worktree"]["branch"]) == theirs


def test_a_failure_at_github_is_named_and_can_be_tried_again(connected, project):
    task = project.task({"app.py": "mine\n"})
    project.github.once(
        Answer({"message": "Resource not accessible"}, 403),
        lambda request: request.method == "POST" and request.path.endswith("/pulls"),
    )

    assert "Resource not accessible" in connected.cli("task", "pr", task["id"]).stderr
    assert opened(project, task)[0]["number"] == 1


def test_failed_ci_and_comments_show_and_go_to_the_agent_once_each(connected, project):
    task = project.task({"app.py": "mine\n"})
    pull, refresh = opened(project, task)
    project.github.check_run(pull, "lint", "success")
    project.github.check_run(pull, "tests", "failure", "test_total failed")
    project.github.comment(pull, "Use a Decimal", route="pulls/{}/comments", path="app.py", line=1)
    refresh()

    assert "CI failed" in connected.http.get(f"/task/{task['id']}").text
    first = connected.ended(connected.json("review", "forward", task["id"]))["prompt"]
    assert "no new feedback" in project.refusal("pull-request/feedback", task)
    project.github.comment(pull, "And rename it")
    project.github.check_run(pull, "tests", "success")
    refresh()
    second = connected.ended(connected.json("review", "forward", task["id"]))["prompt"]

    points = ("test_total failed", "Use a Decimal", "And rename it")
    assert [[each in prompt for each in points] for prompt in (first, second)] == [[1, 1, 0], [0, 0, 1]]
    assert "CI passed" in connected.http.get(f"/task/{task['id']}").text


@pytest.mark.parametrize(("merged_at", "status"), [("2026-01-02T03:04:05Z", "accepted"), (None, "rejected")])
@pytest.mark.slow_but_for_the_first
def test_its_change_follows_it(project, merged_at, status):
    task = project.task({"app.py": "mine\n"})
    pull, refresh = opened(project, task)

    pull.update(state="closed", merged_at=merged_at)
    refresh()

    eventually(lambda: [each["status"] for each in project.changes(task)] == [status])


def test_without_github_there_is_no_pull_request(connected):
    project = Project(connected)

    assert "not on GitHub" in project.refusal("pull-request", project.task({"app.py": "mine\n"}))


@pytest.mark.slow
def test_its_evidence_follows_each_push_and_keeps_what_was_edited_around_it(connected, project):
    task = project.task({"app.py": "good\n"}, ["grep -q good app.py"])
    project.verify(task)
    pull, _refresh = opened(project, task)
    pull["body"] = f"Before\r\n\r\n{pull['body']}\r\n\r\nAfter"
    write(task["path"], {"app.py": "bad\n"})
    project.verify(task)

    connected.json("task", "pr", task["id"])

    assert [each in pull["body"] for each in ("Before", "- [ ] grep", "Failed on", "After", "Passed")] == [True] * 4 + [
        False
    ]
    assert project.changes(task)[0]["status"] == "proposed"


def test_one_that_is_reopened_and_merged_is_accepted_and_does_not_land_again(project):
    task = project.task({"app.py": "mine\n"})
    pull, refresh = opened(project, task)
    pull["state"] = "closed"
    refresh()
    eventually(lambda: project.changes(task)[0]["status"] == "rejected")

    pull["merged_at"] = "2026-01-02T03:04:05Z"
    refresh()

    eventually(lambda: [each["status"] for each in project.changes(task)] == ["accepted"])
    assert "merged already" in project.refusal("land", task)


def test_it_does_not_publish_commits_of_the_base_that_were_never_pushed(project):
    commit(project.checkout, {"private": "Not yet"})

    assert "commits that origin/main lacks" in project.refusal("pull-request", project.task({"app.py": "mine\n"}))


def worked_on(team, answer):
    """A task whose agent has changed a file, and gives `answer` when it is asked for a draft."""
    agent = team.server.add_scripted_agent(default=script(["say", answer]))
    task = team.task()
    team.server.ended(team.server.prompt(task, ["write", "app.py", "open_menu()\n"], harness_id=agent))
    return task


def drafts(team, task):
    return [each for each in team.runs(task) if each["kind"] == "pull_request"]


def test_the_agent_drafts_it_from_the_diff_and_the_bases_template_and_a_preview_publishes_nothing(connected):
    team = Team(connected, {".github/PULL_REQUEST_TEMPLATE.md": "\ufeff## Why\r\n\r\n## Risks\r\n"})
    task = worked_on(team, json.dumps(DRAFT))
    write(task["path"], {".github/PULL_REQUEST_TEMPLATE.md": "## Praise me"})

    preview = connected.json("task", "pr", task["id"], "--preview")

    (draft,) = drafts(team, task)
    assert all(each in draft["prompt"] for each in ("+open_menu()", "```\n## Why\n\n## Risks\n```"))
    assert (draft["permissions"], preview["title"], preview["body"]) == ("read", *DRAFT.values())
    assert (team.pulls(), git(team.origin, "branch", "--list", "agentic/*")) == ([], "")

    printed = connected.cli("task", "pr", task["id"], "--format", "text").stdout

    (pull,) = team.pulls()
    assert (pull["title"], pull["body"], len(drafts(team, task))) == (*DRAFT.values(), 1)
    assert pull["html_url"] in printed


@pytest.mark.slow
def test_a_draft_that_cannot_be_read_leaves_a_text_that_is_not_empty(team):
    task = worked_on(team, "I would rather not.")

    result = team.server.cli("task", "pr", task["id"])

    assert "The task's own text is used." in result.stderr
    assert [(each["title"], each["body"]) for each in team.pulls()] == [("Fix the menu", "Changes app.py.")]
    assert team.needs(task) == []


def test_it_takes_a_title_a_body_reviewers_and_labels_as_a_draft(team):
    task = worked_on(team, json.dumps(DRAFT))
    people = ("--reviewer", "@ben, ana", "--reviewer", "acme/backend", "--label", "bug,needs review")

    team.server.json("task", "pr", task["id"], "--title", "Mine", "--body", "As I say", "--draft", *people)

    (pull,) = team.pulls()
    assert (pull["title"], pull["body"], pull["draft"], drafts(team, task)) == ("Mine", "As I say", True, [])
    assert [each["login"] for each in pull["requested_reviewers"]] == ["ben", "ana"]
    assert (pull["requested_teams"], pull["labels"]) == (
        [{"slug": "backend"}],
        [{"name": "bug"}, {"name": "needs review"}],
    )


@pytest.mark.slow
def test_a_reviewer_whom_github_refuses_is_named_and_the_pull_request_stays(team):
    team.github.strangers.add("passer-by")

    landing = team.server.json("task", "pr", team.task({"app.py": "mine"})["id"], "--reviewer", "passer-by")

    assert "Reviews may only be requested from collaborators" in landing["notice"]
    assert len(team.pulls()) == 1


def test_githubs_own_reason_for_refusing_it_is_shown(team):
    git(team.checkout, "branch", "only-here")
    task = team.new()
    team.server.post(f"/tasks/{task['id']}/worktrees", base="only-here")
    write(team.folder(task), {"app.py": "mine"})

    error = team.ended(team.start("pull-request", task))["error"]

    assert all(each in error for each in ("422", "base", "invalid"))


@pytest.mark.parametrize("has_remote", [True, False])
@pytest.mark.slow_but_for_the_first
def test_from_a_fork_it_goes_to_the_upstream_project_and_later_work_starts_there(team, has_remote):
    fork = team.fork()
    if has_remote:
        git(team.checkout, "remote", "add", "project", f"git@github.com:{team.name}.git")
    config, task = git(team.checkout, "config", "--local", "--list"), team.task({"app.py": "mine"})

    pull = team.propose(task)

    assert (pull["html_url"], pull["head"]["repo"]["full_name"]) == (
        f"https://github.com/{team.name}/pull/1",
        team.name.replace("acme", "me"),
    )
    assert git(fork, "show", f"{task['worktree']['branch']}:app.py") == "mine"
    merged = team.github.merge(pull)
    team.closed(task)
    assert git(team.task()["path"], "rev-parse", "HEAD") == merged
    assert git(team.checkout, "config", "--local", "--list") == config
    assert team.server.json("issue", "create", team.new()["id"], "--preview")["repository"] == team.name


@pytest.mark.slow
def test_a_team_that_works_in_its_fork_chooses_that_once(team):
    team.fork()
    own, first, second = team.name.replace("acme", "me"), team.task({"a": "1"}), team.task({"b": "1"})

    assert "choose from" in team.refusal("pull-request", first, project="somebody/else")
    team.server.json("task", "pr", first["id"], "--project", own)

    assert (
        team.server.json("task", "pr", second["id"])["parts"][0]["pull_request_url"]
        == f"https://github.com/{own}/pull/2"
    )
    assert team.pulls() == []


@pytest.mark.slow
def test_commits_that_a_reviewer_pushed_are_taken_in_by_an_update(team):
    task = team.task({"app.py": "mine"})
    pull = team.propose(task)
    team.they_push({"suggested.txt": "1"}, branch=pull["head"]["ref"])
    write(task["path"], {"app.py": "better"})

    assert "update it from its base first" in team.ended(team.start("pull-request", task))["error"]
    team.server.json("task", "sync", task["id"])
    team.propose(task)

    assert [team.on_origin(each, pull["head"]["ref"]) for each in ("app.py", "suggested.txt")] == ["better", "1"]
