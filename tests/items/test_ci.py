import pytest

from items.forges.github_logs import excerpt
from items.forges.registry import forge_of
from items.models import Item
from items.news import news_of
from tasks.models import Task
from tests.support.outside.github import user
from tests.support.outside.http import Answer


@pytest.fixture
def github(outside):
    return outside.github


@pytest.fixture
def pull(github):
    return github.pull()


@pytest.fixture
def fetch(items, pull):
    return lambda: items.refresh(items.add(pull["html_url"]))["metadata_json"]


@pytest.fixture
def explain(fetch):
    def explain():
        job = fetch()["ci"]["jobs"][0]
        return forge_of(item := Item.objects.get()).explain_failure(item, job)

    return explain


@pytest.mark.parametrize(
    ("conclusions", "state"),
    [
        ([], ""),
        (["success", "skipped", "neutral"], "passed"),
        (["success", None], "pending"),
        (["cancelled", None, "timed_out"], "failed"),
        *((["success", each], "unknown") for each in ("cancelled", "stale", "action_required")),
    ],
)
def test_ci_passes_only_if_every_job_did(github, pull, fetch, conclusions, state):
    for number, conclusion in enumerate(conclusions):
        github.check_run(pull, f"job {number}", conclusion)

    ci = fetch()["ci"]

    assert (ci["state"], "“job 1”" in ci["error"]) == (state, state == "unknown")


@pytest.mark.parametrize("route", ["check-runs", "check-suites", "status"])
@pytest.mark.parametrize(("result", "state"), [("success", "unknown"), ("failure", "failed")])
def test_ci_that_is_partly_unreadable_has_not_passed(github, pull, fetch, route, result, state):
    github.check_run(pull, "tests", result)
    github.status(pull, "deploy", result)
    github.forbidden = {route}

    ci = fetch()["ci"]

    assert (ci["state"], "403 Forbidden. Resource not accessible" in ci["error"]) == (state, state == "unknown")


@pytest.mark.parametrize(
    ("suite", "state"),
    [
        ({"conclusion": "action_required"}, "unknown"),
        ({"conclusion": "cancelled"}, "unknown"),
        ({"conclusion": "startup_failure"}, "failed"),
        ({"status": "queued"}, "pending"),
        ({"status": "in_progress", "runs": 1}, "pending"),
        ({"status": "queued", "app": "never-runs"}, "passed"),
        ({"conclusion": "success", "runs": 1}, "passed"),
    ],
)
def test_a_workflow_counts_before_it_has_a_job(github, pull, fetch, suite, state):
    github.check_run(pull, "licence", "success")
    github.check_suite(pull, **suite)

    assert fetch()["ci"]["state"] == state


def test_a_cancelled_job_that_ran_again_in_another_suite_does_not_count(github, pull, fetch):
    cancelled = github.check_run(pull, "tests", "cancelled")
    github.check_run(pull, "tests", "success")
    github.check_runs[pull["head"]["sha"]].append(cancelled)
    github.check_suite(pull, conclusion="cancelled")
    github.check_suite(pull, conclusion="success", runs=1)

    assert fetch()["ci"]["state"] == "passed"


def test_a_failed_job_is_kept_among_hundreds(github, pull, fetch):
    for number in range(250):
        github.check_run(pull, f"job {number}", "failure" if number == 249 else "success")

    assert [each["name"] for each in fetch()["ci"]["jobs"] if each["state"] == "failed"] == ["job 249"]


def test_unknown_ci_is_not_announced_as_passed(items, github, pull, make):
    item = items.add(pull["html_url"], task := make())
    github.forbidden = {"check-runs"}

    items.refresh(item)

    assert news_of(Task.objects.get(pk=task)) == ["CI unknown"]


def test_a_verdict_has_its_review_its_commit_and_whether_a_member_gave_it(github, pull, fetch):
    changes = github.review(pull, "ben", "CHANGES_REQUESTED")
    pull["head"] |= {"sha": "b" * 40, "repo": None}
    github.review(pull, "ben", "COMMENTED", "Still")
    approval = github.review(pull, "eve", "APPROVED", association="NONE")
    pull["requested_reviewers"] = [user("dee")]

    facts = fetch()

    assert [
        [each[name] for name in ("login", "state", "review_id", "commit", "is_member")] for each in facts["reviewers"]
    ] == [
        ["ben", "changes requested", f"review-{changes['id']}", "a" * 40, True],
        ["eve", "approved", f"review-{approval['id']}", "b" * 40, False],
        ["dee", "requested", "", "", False],
    ]
    assert facts["head_project"] == ""


def test_answers_that_an_earlier_version_stored_are_not_reused(github, pull, fetch):
    fetch()
    pages = Item.objects.get().sync["pages"]
    del pages["/repos/acme/shop/pulls/1"]["data"]["has_conflict"]
    Item.objects.update(
        sync={"pages": pages}, metadata={"host": "github.com", "owner": "acme", "repo": "shop", "number": 1}
    )

    assert fetch()["has_conflict"] is False


def test_a_huge_log_gives_what_led_to_the_error_and_its_host_gets_no_token(outside, github, pull, explain):
    log = f"{'Installing ' * 10}\n" * 100_000 + "\x1b[31mFAILED test_total\x1b[0m\n##[error]Exit code 1.\n"
    log += "Uploading\n" * 2000 + "Post job cleanup.\n##[error]No cache\n"
    github.check_run(pull, "tests", "failure", log=log, annotations=[("totals.py", 7, "Off by one")])

    said = explain()

    assert said.startswith("Annotations:\ntotals.py:7: Off by one\n\nLog:\n[…")
    assert said.endswith("Installing \nFAILED test_total\n##[error]Exit code 1.")
    assert [each.headers.get("authorization") for each in outside.web.requests] == [None]


def test_an_explanation_is_short_and_has_the_first_error_and_the_last(github, pull, explain):
    log = "x" * 50_000 + "\nCause\n##[error]First\n" + "Noise\n" * 5000 + "##[error]Last"
    github.check_run(pull, "tests", "failure", log=log, annotations=[("a.py", 1, "y" * 5000)] * 150)

    said = explain()

    assert ("Cause\n##[error]First" in said, said.endswith("##[error]Last"), len(said) < 12_000) == (True, True, True)


def test_a_log_without_an_error_line_ends_before_the_clean_up():
    assert excerpt("Testing\r\nKilled\r\nPost job cleanup.\r\nRemoving") == "Testing\nKilled"


@pytest.mark.parametrize("status", [410, 403, 429, 502])
def test_a_log_that_cannot_be_read_says_why_beside_the_annotations(github, pull, explain, status):
    github.check_run(pull, "tests", "failure", log="Lost", annotations=[("totals.py", 7, "Off by one")])
    github.once(Answer(status=status), lambda request: request.path.endswith("/logs"))

    said = explain()

    assert "Off by one\n\nLog:\nNot readable. GitHub" in said
    assert ("is limiting" if status == 429 else str(status)) in said


def test_a_check_of_another_app_has_no_log_to_ask_for(github, pull, explain):
    github.check_run(pull, "tests", "failure")

    assert explain() == "GitHub has no annotations and no log for this check."
