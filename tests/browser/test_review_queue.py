import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import require_accessible
from tests.support.outside.github import user
from tests.support.pulls import FINDING, Pull, reviewer
from tests.support.server import eventually


@pytest.mark.slow
def test_the_queue_follows_the_store_and_opens_reports(connected, visit):
    pull, other = (
        Pull(connected, title="Round once"),
        Pull(connected, title="Asked of me", author="cy", requested_reviewers=[user("me")]),
    )
    pull.store.reviewed(*pull.place, sha=pull.head[:7])
    page = visit(connected, "/settings/reviews")
    page.get_by_role("button", name="Scan now").click()
    expect(page.get_by_text("The last one, just now")).to_be_visible()
    require_accessible(page)

    page.get_by_role("navigation", name="Main").get_by_role("link", name="Reviews").click()
    row, asked = (page.locator(f'[id="pull-{each.name}"]') for each in (pull, other))
    expect(row.get_by_role("img", name="Ready")).to_be_visible()
    expect(asked).to_contain_text("requested")
    pull.store.report("verify-pr", "fail", *pull.place, sha="b" * 7, text="It <b>breaks</b>.")
    row.get_by_role("img", name="Blocked").click()
    expect(row.get_by_text("Verify says “fail”.")).to_be_visible()
    expect(row.locator(".stale")).to_have_count(5)
    page.keyboard.press("Escape")
    require_accessible(page)
    row.get_by_role("link", name="fail").click()
    expect(page.get_by_role("dialog").locator(".report")).to_have_text("It <b>breaks</b>.")
    page.keyboard.press("Escape")

    page.locator("#facet-author summary").click()
    page.locator("#facet-author").get_by_role("link", name="cy").click()
    expect(row).to_be_hidden()
    other.pull["title"] = "Renamed"
    page.get_by_role("button", name="Refresh").click()
    expect(asked).to_contain_text("Renamed")
    page.set_viewport_size({"width": 390, "height": 800})
    require_accessible(page)
    asked.get_by_role("button", name="Make a task of it").click()
    expect(page).to_have_url(re.compile(r"/task/\d+\?view=pr"))


@pytest.mark.slow
def test_from_the_review_button_to_shared_findings_in_the_pr_view(connected, visit):
    pull = Pull(connected, title="Close sockets", body="All of **them**.")
    harness = connected.add_scripted_agent(default=reviewer())
    task = connected.post("/tasks", github_url=pull.pull["html_url"])
    connected.post(f"/tasks/{task['id']}/items", item={"url": "A private note"})
    page = visit(connected, f"/task/{task['id']}")
    switch = page.get_by_role("navigation", name="View")

    expect(switch.get_by_role("link", name="Issue")).to_be_disabled()
    switch.get_by_role("link", name="PR").click()
    expect(page.locator("#task-view")).to_contain_text("All of them.")
    expect(page.locator("#task-side")).to_be_hidden()
    page.get_by_label("Agent", exact=True).select_option(harness)
    page.get_by_role("button", name="Review PR").click()
    expect(page.locator(".verdict.danger")).to_have_text("fail")
    expect(page.get_by_role("button", name="Review again")).to_be_visible()

    page.get_by_label(FINDING["title"]).check()
    expect(page.get_by_role("button", name="Share (1)")).to_be_visible()
    page.reload()
    expect(page.get_by_label(FINDING["title"])).to_be_checked()
    require_accessible(page)
    page.get_by_label(FINDING["title"]).uncheck()
    expect(page.locator(".finding")).to_contain_text("skipped")
    page.get_by_label(FINDING["title"]).check()
    page.get_by_role("button", name="Share").click()
    expect(page.locator(".entry-user").last).to_contain_text(FINDING["title"])

    page.get_by_label("Prompt").fill("Anything else?")
    page.get_by_label("Prompt").press("Enter")
    last = eventually(lambda: next((each for each in pull.runs(task) if each["prompt"] == "Anything else?"), None))
    assert last["view"] == "pr"
    page.go_back()
    expect(page.locator("#task-side")).to_be_visible()


def test_feedback_is_decided_grouped_and_reset(connected, visit):
    pull = Pull(connected, title="Export")
    path = pull.store.feedback("comment-1", *pull.place, recommendation="implement", confidence="high")
    page = visit(connected, f"/feedback?repository={pull.repository}")
    card = page.locator(".feedback-card").first

    expect(card.get_by_text("Why?")).to_be_visible()
    require_accessible(page)
    card.get_by_role("button", name="Decline").click()
    expect(card).to_contain_text("Decided, not carried out")
    assert "decision: decline" in path.read_text()
    card.get_by_role("button", name="Reset").click()
    expect(card.get_by_text("Why?")).to_be_visible()
    assert "decision" not in path.read_text()

    pull.store.feedback("review-2", *pull.place, author="cy")
    expect(page.locator(".feedback-card")).to_have_count(2)
    page.locator("#menu-grouping summary").click()
    page.locator("#menu-grouping").get_by_role("link", name="Author").click()
    expect(page.locator(".section h2")).to_have_text(["ben", "cy"])
    page.set_viewport_size({"width": 390, "height": 800})
    require_accessible(page)

    pull.pull["state"] = "closed"
    pull.row("--refresh")
    expect(page.get_by_text("No comment matches.")).to_be_visible()
