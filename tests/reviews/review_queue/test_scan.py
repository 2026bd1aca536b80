import pytest

from reviews.review_queue import scan
from tests.support.outside.github import user
from tests.support.outside.http import Answer
from tests.support.repositories import git

ME = [user("me")]


@pytest.fixture
def github(outside):
    github = outside.github
    github.asked, github.seen = github.pull("Asked", requested_reviewers=ME), github.pull("Seen", repository="acme/web")
    github.review(github.seen, "me", "COMMENTED")
    github.pull("Not for me")
    return github


@pytest.fixture
def scanned(api, queue):
    def scanned(again=True):
        assert not again or api.post("/reviews/scan").status_code == 200
        return {each["title"]: each["request_source"] for each in queue()["prs"]}

    return scanned


def test_requested_and_reviewed_ones_are_rows_and_the_requested_are_in_the_inbox(api, owner, github, scanned, row):
    github.review(github.asked, "me", "COMMENTED")

    assert scanned() == {"Asked": "requested", "Seen": "reviewed"}
    assert (row()["status"], row()["readiness"], row()["author"]) == ("unreviewed", "yellow", "ana")
    assert [each["reason"] for each in api.get("/inbox").json()["suggestions"]] == [
        "ana asks for your review of acme/shop#1."
    ]
    assert "requested</span>" in owner.get("/reviews").text
    assert "found 2 and kept 2" in owner.get("/settings/reviews").text

    github.asked["requested_reviewers"], github.seen["state"] = [], "closed"
    assert (scanned(), api.get("/inbox").json()["suggestions"]) == ({"Asked": "reviewed"}, [])


@pytest.mark.parametrize(
    "answer",
    [
        Answer({"message": "Validation Failed"}, 422),
        Answer({"total_count": 0, "incomplete_results": True, "items": []}),
        Answer({"unexpected": True}),
        Answer("<html>A proxy</html>"),
    ],
)
@pytest.mark.parametrize("search", ["review-requested", "reviewed-by"])
def test_a_failed_or_partial_search_drops_no_row(api, github, scanned, answer, search):
    before = scanned()
    github.once(answer, lambda request: search in request.values.get("q", ""))

    assert scanned() == before
    assert api.get("/reviews/scan").json()["error"]


def test_a_search_that_the_limit_cuts_drops_no_row_and_a_long_one_is_paged(api, github, scanned, queue):
    for number in range(120):
        github.pull(f"More {number}", requested_reviewers=ME)
    api.patch("/settings", review_scan_limit="200")
    scanned()
    api.patch("/settings", review_scan_limit="3")
    scanned()

    assert queue()["counts"]["total"] == 122


def test_repositories_and_authors_are_left_out_at_once(api, github, scanned, checkout):
    git(checkout, "remote", "add", "origin", "git@github.com:Acme/Shop.git")
    url = f"/repositories/{api.post('/repositories', path=str(checkout)).json()['id']}"
    github.pull("Bump", author="dependabot[bot]", requested_reviewers=ME)
    assert list(scanned()) == ["Asked", "Seen"]

    api.patch(url, review_scan="exclude")
    assert list(scanned(again=False)) == ["Seen"]
    api.patch(url, review_scan="include")
    api.patch("/settings", review_scan_default="exclude", review_scan_exclude_authors="")
    assert list(scanned()) == ["Bump", "Asked"]
    api.patch("/settings", review_scan_exclude_authors="@Ana, someone")
    assert list(scanned(again=False)) == ["Bump"]
    assert api.patch(url, review_scan="sometimes").status_code == 400


def test_it_runs_by_itself_only_when_due_and_a_blank_interval_stops_it(api, github):
    for _twice in range(2):
        scan.scan("background")
    assert (len(github.requests), api.get("/reviews/scan").json()["origin"]) == (2, "background")

    api.patch("/settings", review_scan_interval="")
    assert (api.get("/reviews/scan").json()["enabled"], scan.is_due()) == (False, False)
    assert api.patch("/settings", review_scan_interval="often").status_code == 400


def test_with_no_token_it_says_how_to_get_one(api, settings, github):
    del settings.ENVIRONMENT["GH_TOKEN"]

    assert "set GH_TOKEN" in api.post("/reviews/scan").json()["error"]
    assert github.requests == []
