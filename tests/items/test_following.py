from datetime import timedelta

import pytest
from django.db.models import F

from items.models import Hold, Item
from items.refresh.following import refresh_changed
from tests.support.outside.http import Answer


@pytest.fixture
def github(outside):
    outside.github.busy = True
    return outside.github


@pytest.fixture
def look(items):
    def look(after=30):
        """Let seconds pass, follow every item, and return the numbers of those that were fetched."""
        time = timedelta(seconds=after)
        Item.objects.update(fetched_at=F("fetched_at") - time, failed_at=F("failed_at") - time)
        Hold.objects.update(until=F("until") - time)
        refresh_changed(Item.objects.all())
        wanted = sorted(Item.takeable().values_list("metadata__number", flat=True))
        items.work()
        return wanted

    return look


@pytest.fixture
def pull(items, github, look):
    """The first of two that are followed."""
    pulls = [github.pull(head={"ref": each, "sha": each * 40}) for each in "ab"]
    for each in pulls:
        items.add(each["html_url"])
    look()
    return pulls[0]


def stored():
    return Item.objects.get(metadata__number=1)


def queries(github):
    return [each for each in github.requests if each.path.endswith("/graphql")]


CHANGES = {
    "closed": lambda github, pull: pull.update(state="closed"),
    "merged": lambda github, pull: github.merge(pull),
    "pushed": lambda github, pull: pull["head"].update(sha="c" * 40),
    "retargeted": lambda github, pull: pull["base"].update(ref="next"),
    "conflict": lambda github, pull: pull.update(mergeable=False),
    "comment": lambda github, pull: github.comment(pull, "Hello"),
    "review": lambda github, pull: github.review(pull, "ben", "APPROVED"),
    "check run": lambda github, pull: github.check_run(pull, "tests", "failure"),
    "status": lambda github, pull: github.status(pull, "tests", "success"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_what_changed_is_fetched_and_only_once(github, look, pull, change):
    assert look() == []

    CHANGES[change](github, pull)

    assert [look(), look()] == [[1], []]


def test_an_issue_is_followed_beside_one_that_was_deleted(items, github, look, pull):
    items.add((issue := github.issue())["html_url"])
    look()
    del github.issues["acme/shop", 1]
    issue["state"] = "closed"

    assert [look(), look(), look(120), look(120)] == [[3], [], [1], []]
    assert "404" in stored().fetch_error


def test_a_job_that_passes_while_others_run_is_no_news_but_each_failure_is(github, look, pull):
    for name in "abcd":
        github.check_run(pull, name)
    look()
    fetched = []
    for name, conclusion in zip("abcd", ["success", "failure", "failure", "success"], strict=True):
        github.check_run(pull, name, conclusion)
        fetched.append(look())

    assert fetched == [[], [1], [1], [1]]


def test_the_end_of_a_workflow_whose_jobs_had_all_passed_is_noticed(github, look, pull):
    github.check_run(pull, "tests", "success")
    suite = github.check_suite(pull, "in_progress", runs=1)
    assert ([look(), look()], stored().metadata["ci"]["state"]) == ([[1], []], "pending")

    suite |= {"status": "completed", "conclusion": "success"}

    assert ([look(), look()], stored().metadata["ci"]["state"]) == ([[1], []], "passed")


def test_a_moving_base_fetches_nothing_but_a_conflict_that_a_fetch_missed_is_found(github, look, pull):
    for github.computing in (True, False, True):
        assert look() == []
    github.comment(pull, "Hello")
    assert ([look(), look()], stored().metadata["has_conflict"]) == ([[1], []], None)

    github.computing, pull["mergeable"] = False, False

    assert ([look(), look()], stored().metadata["has_conflict"]) == ([[1], []], True)


def test_a_change_whose_fetch_failed_is_fetched_after_the_back_off(github, look, pull):
    pull["state"] = "closed"
    github.once(Answer(status=502), lambda request: request.method == "GET")

    assert [look(), look(), look(300), look()] == [[1], [], [1], []]
    assert stored().state == "CLOSED"


def test_a_state_that_only_a_refresh_by_hand_saw_does_not_stay(items, github, look, pull):
    github.check_run(pull, "tests", "failure")
    look()
    github.check_run(pull, "tests")
    items.refresh({"id": stored().pk})
    github.check_run(pull, "tests", "failure")

    assert (look(), stored().metadata["ci"]["state"]) == ([1], "failed")


def test_a_token_that_may_not_read_checks_still_sees_a_merge_at_once_and_a_status_soon(github, look, pull):
    github.forbidden = {"check-runs"}
    github.status(pull, "tests", "failure")
    assert ([look(), look(900), look()], stored().metadata["ci"]["state"]) == ([[], [1, 2], []], "failed")

    github.merge(pull)

    assert look() == [1]


def test_nothing_is_sent_during_a_hold(items, github, look, pull):
    github.once(Answer(status=429, headers={"Retry-After": 7000}))
    items.refresh({"id": stored().pk})
    github.requests.clear()

    assert (look(3600), github.requests) == ([], [])


def test_a_refused_token_raises_nothing_and_is_named_within_the_hour(settings, look, pull):
    settings.ENVIRONMENT["GH_TOKEN"] = "expired"

    assert [look(600), look(3000)] == [[], [1, 2]]
    assert "refused the token" in stored().fetch_error


@pytest.mark.parametrize(
    "answer",
    [
        Answer({"errors": [{"type": "RATE_LIMITED"}]}, headers={"X-RateLimit-Remaining": 0}),
        Answer({"errors": [{"message": "Field 'x' doesn't exist"}]}),
        Answer({"data": {"item1": 5}}),
        Answer([]),
        Answer(status=502),
    ],
)
def test_without_stamps_it_goes_on_by_conditional_requests(github, look, pull, answer):
    pull["state"] = "closed"
    github.once(answer)

    assert (look(120), stored().state) == ([1, 2], "CLOSED")


def test_without_a_token_it_keeps_within_sixty_requests_an_hour(settings, github, look, pull):
    del settings.ENVIRONMENT["GH_TOKEN"]
    settings.ENVIRONMENT["PATH"], github.spent = "", 0

    fetched = [number for _ in range(60) for number in look(60)]

    assert (fetched, github.spent < 60) == ([1, 2, 1, 2], True)


def test_an_enterprise_server_is_asked_at_its_own_endpoint(settings, items, github, look):
    settings.ENVIRONMENT["AGENTIC_GITHUB_API_URL"] = f"{github.url}/api/v3"
    github.pull()
    items.add("acme/shop#1")

    assert [look(), look(600)] == [[1], []]
    assert {(each.path, each.status) for each in queries(github)} == {("/api/graphql", 200)}


@pytest.mark.slow
@pytest.mark.parametrize("forbidden", [set(), {"graphql"}], ids=["stamps", "no stamps"])
def test_fifty_pull_requests_on_a_busy_project_use_under_a_tenth_of_the_hourly_limit(items, github, look, forbidden):
    for _ in range(50):
        items.add(github.pull()["html_url"])
    github.forbidden, github.spent, fetched = forbidden, 0, []

    for tick in range(121):
        github.computing = tick % 2 == 1
        fetched += look()

    assert (set(fetched), github.spent < 500) == (set(range(1, 51)), True), github.spent
