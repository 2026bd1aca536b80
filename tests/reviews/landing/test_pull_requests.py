import itertools

import pytest

from tests.support.outside.http import Answer
from tests.support.projects import Project
from tests.support.repositories import commit, git, write
from tests.support.server import eventually

NUMBERS = itertools.count()


@pytest.fixture
def project(connected, tmp_path):
    """Its origin is on GitHub by name, and pushes go to a folder."""
    project, name = Project(connected), f"acme/pulls-{next(NUMBERS)}"
    project.origin, project.github, project.name = tmp_path / "origin", connected.outside.github, name
    git(tmp_path, "clone", "--bare", project.checkout, "origin")
    git(project.checkout, "remote", "add", "origin", f"https://github.com/{name}.git")
    git(project.checkout, "config", f"url.{project.origin}.pushInsteadOf", f"https://github.com/{name}.git")
    return project


def pulls(project):
    return [each for (name, _number), each in project.github.issues.items() if name == project.name]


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
    assert [each["item"]["url"] for each in connected.get(f"/tasks/{task['id']}/items")] == [pull["html_url"]]
    assert (project.log(), project.changes(task)[0]["status"]) == (["Start"], "verified")

    write(task["path"], {"app.py": "better\n"})
    connected.json("task", "pr", task["id"], "-m", "Improve it")
    assert git(project.origin, "log", "--format=%s", branch).split("\n") == ["Improve it", "Fix the menu", "Start"]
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
    project.github.once(Answer({"message": "Resource not accessible"}, 403), lambda request: request.method == "POST")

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
def test_its_change_follows_it(project, merged_at, status):
    task = project.task({"app.py": "mine\n"})
    pull, refresh = opened(project, task)

    pull.update(state="closed", merged_at=merged_at)
    refresh()

    eventually(lambda: [each["status"] for each in project.changes(task)] == [status])


def test_without_github_there_is_no_pull_request(connected):
    project = Project(connected)

    assert "not on GitHub" in project.refusal("pull-request", project.task({"app.py": "mine\n"}))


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
    git(project.checkout, "update-ref", "refs/remotes/origin/main", "main")
    commit(project.checkout, {"private": "Not yet"})

    assert "commits that origin/main lacks" in project.refusal("pull-request", project.task({"app.py": "mine\n"}))
