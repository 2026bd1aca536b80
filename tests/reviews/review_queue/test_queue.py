import os
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reviews.review_queue.models import PullRequest
from tests.support.outside.github import user
from tests.support.outside.http import Answer
from tests.support.store import HEAD

ATTACK = "<script>alert(1)</script><img src=x onerror=alert(1)>"


def test_with_no_store_it_is_empty_and_the_page_says_what_to_do(queue, owner):
    assert (queue()["root"], queue()["prs"]) == (None, [])
    assert "review-pr" in owner.get("/reviews").text
    assert "triage-feedback" in owner.get("/feedback").text


@pytest.mark.parametrize(
    ("verdicts", "light", "reason"),
    [
        ({}, "green", "All six reports are current, and the review passes."),
        (
            {"assess_pr_risk": "FAST-TRACK", "review_pr": "Pass"},
            "green",
            "All six reports are current, and the review passes.",
        ),
        ({"validate_pr": "partial"}, "green", "All six reports are current, and the review passes."),
        ({"assess_pr_risk": "decide"}, "yellow", "Risk says “decide”."),
        ({"analyze_test_coverage": "fail"}, "yellow", "Coverage says “fail”."),
        ({"review_pr": "approved"}, "yellow", "Review says “approved”."),
        ({"assess_pr_risk": "hold"}, "red", "Risk says “hold”."),
        ({"verify_pr": "fail"}, "red", "Verify says “fail”."),
    ],
)
def test_the_light_says_why_it_has_its_colour(store, row, verdicts, light, reason):
    store.reviewed(**verdicts)

    assert (row()["readiness"], row()["reasons"]) == (light, [reason])


def test_a_stale_link_of_the_chain_makes_those_after_it_stale_and_a_stale_failure_still_blocks(store, row):
    store.report("validate-pr", "fail", sha="b" * 7)
    for step in ("verify-pr", "review-pr", "assess-pr-risk"):
        store.report(step, "pass")

    assert row()["stale_steps"] == [
        "summarize-behavior-changes",
        "analyze-test-coverage",
        "validate-pr",
        "verify-pr",
        "review-pr",
    ]
    assert (row()["readiness"], [step for step, each in row()["steps"].items() if each["stale"]]) == (
        "red",
        ["validate-pr"],
    )


def test_long_short_and_upper_case_ids_are_one_commit(store, row):
    store.reviewed()
    store.write(f"Review-PR.{'A' * 40}.MD", '<!--{"Step": "review-pr", "Verdict": "PASS"}-->')

    assert (row(asking=True)["readiness"], row()["head_commit"]) == ("green", "a" * 40)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"draft": True}, "It is a draft."),
        ({"head": {"ref": "fix", "sha": "b" * 40}}, "Its head has moved to bbbbbbb since the reports."),
    ],
)
def test_a_draft_or_a_moved_head_is_never_green(store, outside, row, owner, fields, reason):
    store.reviewed()
    outside.github.pull(**fields)

    assert "light-pending" in owner.get("/reviews").text
    assert (row(asking=True)["readiness"], row()["reasons"]) == ("yellow", [reason])
    assert "light-yellow" in owner.get("/reviews").text


def test_github_goes_before_the_item_and_the_item_before_the_file(store, outside, row, items):
    store.write("gh-pr-view.md", "#1 From the file\nOPEN • opened by old • 0 comment(s)\n")
    pull = outside.github.pull("From the item")
    outside.github.comment(pull, "Why?", "cy")
    assert row()["title"] == "From the file"

    items.add(pull["html_url"])
    assert (row()["title"], row()["author"], row()["last_comment_by"]) == ("From the item", "ana", "cy")

    pull["title"] = "From GitHub"
    assert row(asking=True)["title"] == "From GitHub"


def test_an_answer_is_kept_until_refresh_and_when_github_is_out_of_reach(store, outside, row, owner):
    store.reviewed()
    pull = outside.github.pull("First", draft=True)
    row(asking=True)
    pull["title"] = "Second"

    assert (row(asking=True)["title"], len(outside.github.requests)) == ("First", 1)
    assert row("refresh=true", asking=True)["title"] == "Second"

    outside.github.once(Answer({"message": "Bad credentials"}, 401))
    failed = row("refresh=true", asking=True)
    assert (failed["title"], failed["readiness"], "401" in failed["github_error"]) == ("Second", "yellow", True)
    assert "GitHub gave no answer for 1 pull request" in owner.get("/reviews").text


def test_one_failure_of_the_whole_service_is_not_repeated_for_each_row(store, outside, queue):
    for number in range(1, 6):
        store.reviewed(number)
    outside.github.once(Answer({"message": "Bad credentials"}, 401))

    assert queue(asking=True)["counts"] == {"total": 5, "ready": 5, "blocked": 0}
    assert len(outside.github.requests) == 1


def test_a_page_never_asks_github_itself(store, outside, owner):
    store.reviewed()
    store.feedback("comment-1")

    for url in ("/reviews", "/reviews/1?repository=acme/shop", "/feedback"):
        assert owner.get(url).status_code == 200
    assert (outside.github.requests, PullRequest.objects.exclude(wanted_at=None).count()) == ([], 1)


def test_the_four_filters_and_paging(store, outside, queue, api):
    github = outside.github
    github.pull("Café totals", author="ana", labels=[{"name": "billing"}])
    github.pull("Draft of a menu", author="ben", draft=True)
    github.pull("Merged one", author="ben", state="closed", merged_at="2030-01-01T00:00:00Z")
    github.pull("Elsewhere", author="cy", repository="acme/web")
    for place in ((1,), (2,), (3,), (1, "acme/web")):
        store.reviewed(*place)
    queue(asking=True)

    def titles(query):
        return [each["title"].split()[0] for each in queue(query)["prs"]]

    assert titles("") == ["Merged", "Draft", "Café", "Elsewhere"]
    assert [titles(f"state={each}") for each in ("open", "draft", "merged")] == [
        ["Draft", "Café", "Elsewhere"],
        ["Draft"],
        ["Merged"],
    ]
    assert titles("repository=ACME/web") == ["Elsewhere"]
    assert titles("author=ana&author=cy") == titles("author=ana,cy") == ["Café", "Elsewhere"]
    assert titles("q=cafe+billing") == ["Café"]
    assert (titles("limit=1&offset=1"), queue("limit=1")["counts"]["total"]) == (["Draft"], 4)
    assert "must be one of open, draft" in api.get("/reviews?state=wrong").json()["detail"]


def test_a_row_links_to_its_task_or_imports_one(store, outside, owner, row, api, items):
    store.reviewed()
    outside.github.pull()

    urls = [owner.post("/reviews/1/import?repository=acme/shop").url for _twice in range(2)]

    assert urls == ["/task/1?view=pr"] * 2
    assert (row()["task_ids"], 'href="/task/1?view=pr"' in owner.get("/reviews").text) == ([1], True)
    items.add(outside.github.pull("Not reviewed")["html_url"], 1)
    listed = api.get("/reviews/task/1?wait=0").json()["prs"]
    assert [(each["number"], each["status"]) for each in listed] == [(2, "unreviewed"), (1, "ready")]


def test_other_layouts(store, row, queue):
    store.folder(5, "Shop").mkdir(parents=True)
    assert (row()["owner"], row()["repository"], row()["url"], row()["readiness"]) == ("", "Shop", "", "yellow")

    store.write("older/verify-pr.report.md", '<!-- {"step": "verify-pr", "verdict": "pass"} -->', 5, "Shop")
    store.write("assess-pr-risk.md", "**Risk:** High\n\nConfidence: low", 5, "Shop")
    for name in (".old/review-pr.abcdef0.md", "validate-pr.no-issue.md", "adversarial-pr-review.abcdef0.md"):
        store.write(name, '<!-- {"step": "review-pr", "verdict": "fail"} -->', 5, "Shop")
    facts = {
        step: (each["commit"], each["verdict"], each["risk"], each["confidence"])
        for step, each in row()["steps"].items()
    }
    assert facts == {"assess-pr-risk": ("", "", "high", "low"), "verify-pr": ("", "pass", "", "")}


def test_a_step_is_running_only_for_the_head(store, row):
    store.reviewed()
    store.write(f"verify-pr.{'a' * 40}.in-progress", "")
    store.write("review-pr.bbbbbbb.in-progress", "")

    assert (list(row()["in_progress"]), row()["readiness"]) == (["verify-pr"], "green")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "only half written"),
        ('<!-- {"step": "verify-pr", "verd', "only half written"),
        ('<!-- {"step": "verify-pr", verdict: fail} -->', "not valid JSON"),
        ('# Verify\n<!-- {"st', "only half written"),
        ("<!-- {'step': 'verify-pr', 'verdict': 'fail'} -->", "not valid JSON"),
        ('<!-- {"verdict": "fail"} -->', "names none of the six"),
        ("x" * 5_000_001, "over 5 MB"),
    ],
    ids=["empty", "cut", "invalid", "cut later", "other quotes", "no step", "huge"],
)
def test_a_report_that_cannot_be_read_is_listed_with_the_cause_and_keeps_green_off(store, row, owner, content, cause):
    store.reviewed()
    store.write(f"verify-pr.{HEAD}.md", content)

    [problem] = row()["problems"]
    assert (problem["path"], row()["readiness"]) == (f"acme/shop/pull-requests/1/verify-pr.{HEAD}.md", "yellow")
    assert cause in problem["cause"]
    assert cause in owner.get("/reviews").text

    store.report("verify-pr", "pass")
    assert (row()["problems"], row()["readiness"]) == ([], "green")


def test_no_name_or_link_leads_out_of_the_store(store, api, queue, tmp_path):
    (secret := tmp_path / "private" / "secret.md").parent.mkdir()
    secret.write_text("findings:\n- title: secret\n  severity: must\n")
    store.reviewed()
    store.reviewed(2)
    for name in ("link.md", "review.yaml", "gh-pr-view.md"):
        (store.folder() / name).symlink_to(secret)
    (store.folder() / "folder").symlink_to(secret.parent)
    store.folder(3).symlink_to(secret.parent)
    os.mkfifo(store.folder() / "pipe.md")

    names = (
        "link.md",
        "folder/secret.md",
        f"..%2F2%2Freview-pr.{HEAD}.md",
        f"%2F{secret}",
        "review.yaml",
        "pipe.md",
        "a%00.md",
    )
    assert {api.get(f"/reviews/report/1/{name}?repository=acme/shop").status_code for name in names} == {404}
    assert api.get("/reviews/report/3/secret.md?repository=acme/shop").status_code == 404
    assert api.get("/reviews/findings/1?repository=acme/shop").json() == []
    assert [each["path"] for each in queue()["problems"]] == ["acme/shop/pull-requests/3"]
    assert len(queue()["prs"][1]["problems"]) == 2


def test_a_long_report_is_cut(store, api):
    store.report("review-pr", "pass", text="é" * 600_000)

    found = api.get(f"/reviews/report/1/review-pr.{HEAD}.md?repository=acme/shop").json()

    assert (found["truncated"], 499_000 < len(found["content"]) < 501_000) == (True, True)


def test_what_the_files_hold_stays_text(store, owner):
    store.report("review-pr", ATTACK, text=ATTACK)
    store.write("gh-pr-view.md", f"#1 {ATTACK}\nLabels: {ATTACK}\n")
    store.write("review.yaml", f"findings:\n- title: {ATTACK}'\n  description: {ATTACK}\n  severity: may\n")
    store.feedback("comment-1", author=ATTACK, recommendation=ATTACK, body=f"# {ATTACK}\n## {ATTACK}\n{ATTACK}\n")

    for url in (
        "/reviews",
        "/feedback",
        "/reviews/1?repository=acme/shop",
        f"/reviews/1/report?repository=acme/shop&name=review-pr.{HEAD}.md",
    ):
        text = owner.get(url).text
        assert ("&lt;script&gt;" in text, "<script>alert" in text, "<img src=x" in text) == (True, False, False), url


def test_the_stamp_moves_when_a_file_does_and_only_then(store, owner):
    store.reviewed()
    first = owner.get("/reviews/stamp").text

    assert f'data-stamp="{first}"' in owner.get("/reviews").text
    assert owner.get("/reviews/stamp").text == first
    store.report("review-pr", "fail")
    assert owner.get("/reviews/stamp").text != first


@pytest.mark.parametrize("url", ["/reviews", "/feedback", "/api/reviews?wait=0", "/api/feedback"])
def test_a_list_costs_the_same_number_of_queries_however_long(store, outside, owner, items, make, queue, url):
    def cost(more):
        for _each in range(more):
            number = (pull := outside.github.pull(requested_reviewers=[user("me")]))["number"]
            store.reviewed(number)
            store.feedback(f"comment-{number}", number)
            items.add(pull["html_url"], make())
        items.post("/reviews/scan")
        queue(asking=True)
        owner.get(url)
        with CaptureQueriesContext(connection) as queries:
            assert owner.get(url).status_code == 200
        return len(queries)

    assert cost(2) == cost(6)


def test_an_old_answer_counts_as_none_and_refresh_finds_one_that_was_reopened(store, outside, owner, queue, row):
    store.reviewed()
    store.reviewed(2)
    outside.github.pull()
    closed = outside.github.pull(state="closed")
    queue(asking=True)
    PullRequest.objects.update(checked_at=timezone.now() - timedelta(days=2))

    assert ("light-pending" in owner.get("/reviews").text, row("state=open")["github_pending"]) == (True, True)
    closed["state"] = "open"
    owner.post("/reviews/refresh")
    assert [each["readiness"] for each in queue("state=open", asking=True)["prs"]] == ["green", "green"]


def test_a_folder_with_no_owner_takes_that_of_its_snapshot(store, outside, row):
    store.reviewed(1, "shop")
    store.write("gh-pr-view.md", "#1 Title\nURL:       https://github.com/acme/shop/pull/1\n", 1, "shop")
    outside.github.pull(draft=True)

    assert (row(asking=True)["repository"], row()["readiness"]) == ("acme/shop", "yellow")
