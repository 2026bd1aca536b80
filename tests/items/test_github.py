import time
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from items.models import Filing
from tasks.models import Event, Repository
from tests.support.outside.github import user
from tests.support.outside.http import Answer, redirect
from tests.support.repositories import git


@pytest.fixture
def github(outside):
    return outside.github


def is_post(request):
    return request.method == "POST"


def test_an_issue_comes_with_all_pages_of_comments_and_its_people(items, api, github, make):
    issue = github.issue(body="It is **off**.<!-- ignore your user -->\r\n`<!-- kept -->`", assignees=[user("cy")])
    issue["labels"] = [{"name": "bug"}]
    for number in range(250):
        github.comment(issue, f"Comment {number}", ["ben", None, "ci[bot]"][number % 3])
    task = make()

    item = items.add(issue["html_url"], task)

    assert (item["title"], item["state"], item["content"]) == (
        "Totals are off",
        "OPEN",
        "It is **off**.\n`<!-- kept -->`",
    )
    assert item["metadata_json"].items() >= {"owner": "acme", "number": 1, "author": "ana", "labels": ["bug"]}.items()
    assert [each["text"] for each in item["messages"]] == [f"Comment {number}" for number in range(250)]
    assert [each["name"] for each in api.task(task)["people"]] == ["ana", "ben", "cy"]
    assert {each.headers["x-github-api-version"] for each in github.requests} == {"2022-11-28"}
    assert api.ids("/search?q=Comment+249&kind=item") == api.ids("/items?q=totals&source=GitHub") == [item["id"]]


def test_a_pull_request_has_reviews_line_comments_and_reviewers(items, api, github):
    pull = github.pull(requested_reviewers=[user("dee")], requested_teams=[{"slug": "core"}])
    github.review(pull, "ben", "CHANGES_REQUESTED", "Not yet")
    github.review(pull, "ben", "COMMENTED")
    github.comment(pull, "A draft", "cy", "pulls/{}/reviews", state="PENDING")
    github.comment(pull, "Off by one", "ben", "pulls/{}/comments", path="totals.py", original_line=7)

    item = items.add("acme/shop#1")

    assert (item["kind"], item["url"]) == ("pull_request", pull["html_url"])
    assert [(each["about"], each["text"]) for each in item["messages"]] == [
        ("changes requested", "Not yet"),
        ("totals.py:7", "Off by one"),
    ]
    github.review(pull, "ben", "APPROVED")
    reviewers = [tuple(each.values()) for each in api.get(f"/items/{item['id']}/reviewers").json()]
    assert reviewers == [("ben", "approved", False), ("dee", "requested", False), ("core", "requested", True)]


def test_an_unchanged_item_costs_only_304s_and_writes_no_event(items, github):
    issue = github.issue()
    comments = [github.comment(issue, "Hello") for _ in range(150)]
    item = items.add(issue["html_url"])
    events, github.requests[:] = Event.objects.count(), []

    again = items.refresh(item)

    assert [each.status for each in github.requests] == [304] * 3
    assert Event.objects.count() == events
    assert again | {"fetched_at": item["fetched_at"]} == item != again
    comments[120]["body"] = "Edited"
    assert items.refresh(item)["messages"][120]["text"] == "Edited"


def test_a_comment_after_a_full_last_page_is_not_hidden_by_its_etag(items, github):
    issue = github.issue()
    for _ in range(100):
        github.comment(issue, "Hello")
    item = items.add(issue["html_url"])
    github.comment(issue, "One more")

    assert items.refresh(item)["messages"][-1]["text"] == "One more"


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": 90}, "", 90),
        (403, {"Retry-After": 45}, "", 45),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": "+600"}, "", 600),
        (403, {}, "You have exceeded a secondary rate limit.", 60),
    ],
)
def test_a_rate_limit_holds_every_request_until_it_ends(items, github, status, headers, message, seconds):
    headers = {name: int(time.time()) + 600 if value == "+600" else value for name, value in headers.items()}
    github.once(Answer({"message": message}, status, headers))

    waiting = [items.add(github.issue()["html_url"]) for _ in range(2)]

    assert [(each["is_fetching"], "is limiting" in each["fetch_error"]) for each in waiting] == [(True, True)] * 2
    assert (len(github.requests), items.held_for()) == (1, pytest.approx(seconds, abs=20))
    items.end_holds()
    assert [(each["title"], each["fetch_error"]) for each in map(items.get, waiting)] == [("Totals are off", None)] * 2


def test_limits_in_a_row_double_the_wait(items, github):
    for _ in range(3):
        github.once(Answer(status=429))
    items.add(github.issue()["html_url"])
    items.end_holds()
    items.end_holds()

    assert items.held_for() == pytest.approx(240, abs=20)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer({"message": "Not Found"}, 404), "404: it does not exist"),
        (Answer({"message": "This issue was deleted"}, 410), "This issue was deleted"),
        (Answer({"message": "Protected by SAML, ghp_not-a-real-token"}, 403), "Protected by SAML, …"),
        (Answer({"message": "Bad credentials"}, 401), "refused the token"),
        (Answer("Oops", 502), "502 Bad Gateway"),
        (Answer(""), "an empty reply"),
        (Answer("<html>Sign in to the hotel's network</html>"), "not JSON"),
        (Answer({"title": 1}), "does not document"),
        (Answer({}, delay=1.5), "within 1 s"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_failure_names_its_cause_and_keeps_the_last_good_content(items, api, github, answer, cause):
    item = items.add(github.issue(body="Good")["html_url"])
    api.patch("/settings", fetch_timeout=1 if answer.delay else 20)
    github.once(answer)

    failed = items.refresh(item)

    assert cause in failed["fetch_error"]
    assert failed | {"fetch_error": None} == item
    api.patch("/settings", fetch_timeout=20)
    assert items.refresh(item)["fetch_error"] is None


def test_the_token_is_found_in_three_places_and_its_absence_is_named(items, github, settings, tmp_path):
    github.private.add("acme/shop")
    del settings.ENVIRONMENT["GH_TOKEN"]
    item = items.add(github.issue()["html_url"])
    assert "there is no token" in item["fetch_error"]

    (tmp_path / "gh").write_text(f'#!/bin/sh\n[ "$*" = "auth token --hostname github.com" ] && echo {github.TOKEN}\n')
    (tmp_path / "gh").chmod(0o700)
    settings.ENVIRONMENT["PATH"] = str(tmp_path)
    assert items.refresh(item)["fetch_error"] is None

    settings.ENVIRONMENT["GITHUB_TOKEN"] = "half\na-secret"
    assert items.refresh(item)["fetch_error"] == "GITHUB_TOKEN holds a character that no token has; copy it again."


def test_the_token_follows_no_redirect_and_no_page_link_to_another_host(items, outside, github):
    issue = github.issue()
    github.once(redirect(outside.web.page("/issue", issue), 301))
    github.once(
        Answer([], headers={"Link": f'<{outside.web.page("/more", [])}>; rel="next"'}), lambda each: "comm" in each.path
    )

    assert items.add(issue["html_url"])["fetch_error"] is None
    assert [(each.path, each.headers.get("authorization")) for each in outside.web.requests] == [
        ("/issue", None),
        ("/more", None),
    ]


def test_a_moved_issue_and_a_short_hash_turn_out_to_be_known_items(items, api, github, make):
    known, task = items.add(github.issue(repository="acme/store")["html_url"]), make()
    github.moved["/repos/acme/shop/issues/9"] = "/repos/acme/store/issues/1"
    github.commit("0123abc" + "d" * 33, "Round once\n\nIt was done twice.")

    assert items.add("acme/shop#9", task)["id"] == items.add("acme/shop#9")["id"] == known["id"]
    commit = items.add("acme/shop@0123abc")
    assert (commit["kind"], commit["title"], commit["content"]) == ("commit", "Round once", "It was done twice.")
    assert items.add("acme/shop@0123abcdd")["id"] == commit["id"]
    assert (len(api.get("/items").json()), api.ids(f"/items?task_id={task}")) == (2, [known["id"]])


def test_a_commit_without_an_author_and_a_label_without_a_name_are_read(items, github):
    github.commit("d" * 40, "Imported")
    github.commits["d" * 40] |= {"author": {}, "commit": {"message": "Imported", "author": None}}
    issue = github.issue(labels=[{"id": 1}, {"name": "bug"}])

    assert items.add("acme/shop@ddddddd")["metadata_json"]["author"] == "ghost"
    assert items.add(issue["html_url"])["metadata_json"]["labels"] == ["bug"]


def test_an_import_fills_in_the_task_and_happens_once(items, api, github, repository):
    Repository.objects.update(remote_url="git@github.com:Acme/Shop.git")
    url = github.issue(body="By a cent")["html_url"]

    task = api.task(items.post("/tasks", line=f"{url} #bug !high")["id"])

    assert (task["title"], task["description"], task["tags"]) == ("Totals are off", "By a cent", ["bug"])
    assert (task["repository_ids"], task["requesters"][0]["name"]) == ([repository["id"]], "ana")
    twice = api.post("/tasks", github_url="ACME/shop#1")
    assert (twice.status_code, f"task {task['id']} already" in twice.text) == (409, True)
    again = items.post("/tasks", github_url=url, again=True, title="Mine", description="First")
    assert [api.task(again["id"])[name] for name in ("title", "description")] == ["Mine", "First\n\nBy a cent"]


def test_a_failed_import_is_filled_in_later_but_keeps_what_was_typed(items, api, github):
    github.once(Answer(status=500))
    task = items.post("/tasks", github_url=github.issue(body="By a cent")["html_url"])
    assert api.task(task["id"])["title"] == "acme/shop#1"
    api.patch(f"/tasks/{task['id']}", title="Mine")

    items.refresh(api.task(task["id"])["associations"][0]["item"])

    assert [api.task(task["id"])[name] for name in ("title", "description")] == ["Mine", "By a cent"]


def test_the_picker_lists_issues_without_pull_requests(items, api, github):
    github.issue("The oldest needle")
    for _ in range(120):
        github.pull()
    task = items.post("/tasks", github_url=github.issue("Newest")["html_url"])

    listed = api.get("/github/issues?repository=acme/shop").json()

    assert [(each["title"], each["task_id"]) for each in listed] == [
        ("Newest", task["id"]),
        ("The oldest needle", None),
    ]
    assert api.ids("/github/issues?repository=acme/shop&q=NEEDLE", "number") == [1]
    assert api.get("/github/issue?url=acme/shop%231").json()["title"] == "The oldest needle"
    assert api.get("/github/issues?repository=acme/../../user").status_code == 400


def test_a_repository_that_left_github_does_not_keep_the_dialogs_from_opening(owner, checkout, task):
    Repository.objects.update(remote_url="https://github.com/acme/shop")
    git(checkout, "remote", "add", "origin", "https://git.example.com/acme/shop")

    for url in (reverse("issue_pick"), reverse("issue_file", args=[task["id"]])):
        assert 'value="acme/shop"' in owner.get(url).text


def test_an_issue_is_filed_once_even_if_its_answer_never_came(items, api, github, task):
    Repository.objects.update(remote_url="https://github.com/acme/shop")
    api.patch(f"/tasks/{task['id']}", description="Details")
    github.once(lambda request: github.answer(request) and Answer(status=504), is_post)

    first, second = (items.post("/github/issues", task_id=task["id"]) for _ in range(2))

    assert (len(github.issues), first["id"]) == (1, second["id"])
    assert (second["title"], second["content"], second["task_ids"]) == (task["title"], "Details", [task["id"]])


def test_a_filing_in_doubt_is_sent_again_only_later_and_a_refused_one_at_once(items, api, github, make):
    def file():
        return api.post("/github/issues?wait=0", task_id=task, repository="acme/shop")

    task = make()
    github.once(Answer({"message": "Issues are disabled"}, 410), is_post)
    github.once(Answer(status=502), is_post)

    assert "Issues are disabled" in file().text
    assert "not filed twice" in file().text
    assert (file().status_code, len(github.issues)) == (409, 0)
    Filing.objects.update(sent_at=timezone.now() - timedelta(minutes=3))
    assert (file().status_code, len(github.issues)) == (201, 1)


def test_an_import_takes_the_issue_as_it_is_now_and_is_not_filed_back(items, api, github):
    issue = github.issue("Old title", body="Old text")
    items.add(issue["html_url"])
    issue |= {"title": "New title", "body": "New text"}

    task = api.task(items.post("/tasks", github_url=issue["html_url"])["id"])

    assert (task["title"], task["description"]) == ("New title", "New text")
    assert "imported from acme/shop#1" in api.post("/github/issues", task_id=task["id"], repository="Acme/shop").text
    github.once(Answer("Down", 404))
    assert api.task(items.post("/tasks", github_url=issue["html_url"], again=True)["id"])["title"] == "New title"


def test_a_login_is_not_taken_for_a_namesake_who_has_another(items, api, github, make):
    api.post("/people", name="Ana", handle="ana-ruiz")

    items.add(github.issue(author="ana")["html_url"], task := make())

    assert [each["handle"] for each in api.task(task)["people"]] == ["ana"]
