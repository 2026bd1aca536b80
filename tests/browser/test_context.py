import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.outside.github import user
from tests.support.outside.http import Answer
from tests.support.pages import settled
from tests.support.server import eventually, script


@pytest.mark.slow
def test_from_a_pasted_url_to_a_summary_to_what_is_new(connected, visit):
    github, slack = connected.outside.github, connected.outside.slack
    pull, thread = github.pull("Round once", repository="acme/flow", body="Fixes the **totals**."), slack.thread()
    github.comment(pull, script(["say", json.dumps({"summary": "It awaits review."})]))
    page = visit(connected)

    page.keyboard.press("c")
    page.get_by_label("Title").fill(pull["html_url"])
    expect(page.get_by_text("Imports acme/flow#1")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#task-header").get_by_label("Title")).to_have_value("Round once")
    slack.once(lambda request: Answer(slack.answer(request).body, delay=2))
    page.get_by_label("New item").fill(thread)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Fetching…", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name=re.compile("acme - #billing"))).to_be_visible()

    page.keyboard.press("Escape")
    settled(page)
    page.keyboard.press("r")
    expect(page.locator(".left-off-body")).to_contain_text("It awaits review.")
    expect(page.locator("#news")).to_be_hidden()

    for text in ("One", "Two", "Three"):
        slack.reply(thread, text)
    pull |= {"state": "closed", "merged_at": "2030-01-01T00:00:00Z"}
    page.get_by_role("button", name="Check for news").click()
    expect(page.locator("#news a")).to_have_count(2)
    expect(page.locator("#news")).to_contain_text("the pull request merged (")
    page.locator("#news").get_by_role("link", name="3 replies (acme - #billing").click()
    expect(page.locator("#new ~ .message .prose")).to_have_text(["One", "Two", "Three"])
    expect(page.locator("#new")).to_be_in_viewport()
    page.go_back()
    page.get_by_role("button", name="Refresh with agent").click()
    expect(page.locator("#news")).to_be_hidden()

    task_url = page.url.partition("?")[0]
    page.get_by_role("link", name="Needs you").click()
    page.locator(".row", has_text="Round once").get_by_role("button", name="Mark it done").click()
    page.get_by_role("link", name="New task").click()
    page.get_by_label("Title").fill(pull["html_url"])
    page.get_by_role("dialog").get_by_role("link", name=re.compile("Round once")).click()
    expect(page).to_have_url(task_url)
    expect(page.locator("#menu-status summary")).to_have_text("Done")


def test_a_picked_issue_offers_its_prompt_and_its_variables(connected, visit):
    for title in ("Slow search", "Broken export"):
        connected.outside.github.issue(title, repository="acme/picked")
    page = visit(connected)

    page.keyboard.press("c")
    page.get_by_role("link", name="Pick a GitHub issue…").click()
    page.get_by_placeholder("owner/name").fill("acme/picked")
    page.get_by_role("dialog").get_by_label("Filter").fill("slow")
    expect(page.locator("#issues button")).to_have_count(1)
    page.get_by_role("button", name="Slow search").click()

    page.get_by_label("Prompt").fill("Read ")
    page.get_by_role("button", name="Triage issue").click()
    expect(page.locator(".entry-user")).to_contain_text(["Triage the linked issue."])
    page.get_by_label("Insert a variable").click()
    page.get_by_role("button", name="item_title").click()
    expect(page.get_by_label("Prompt")).to_have_value("Read ⟦item_title⟧")
    page.get_by_label("Prompt").press("Enter")
    expect(page.locator(".entry-user").last).to_have_text("Read <material>Slow search</material>")


def test_a_reviewer_is_poked_and_a_policy_is_previewed(connected, visit):
    pull = connected.outside.github.pull(repository="acme/poked", requested_reviewers=[user("dee")])
    page = visit(connected, f"/item/{connected.post('/items', url=pull['html_url'])['id']}")

    page.get_by_role("link", name="Poke", exact=True).click()
    page.get_by_label("Their Slack member ID").fill("U0DEE1")
    page.get_by_role("button", name="Send").click()
    assert eventually(lambda: connected.outside.slack.sent)[0]["channel"] == "U0DEE1"

    page.goto("/settings/refresh")
    page.get_by_label("Policy for GitHub").fill("1d=90m,*=2w")
    expect(page.locator("#policy-github .chip")).to_have_text(["Under 1 d old: every 1.5 h", "Older: every 14 d"])
    page.get_by_label("Policy for GitHub").fill("")
    page.locator("#source-github").get_by_role("button", name="Force refresh").click()
    expect(page.locator("#source-github")).to_contain_text(re.compile(r"By hand · [1-9]\d* refreshed"))


def test_an_issue_is_previewed_with_its_warnings_and_published_as_edited(connected, visit):
    github, task = connected.outside.github, connected.new_task()
    connected.json("link", "add", task["id"], github.issue(repository="acme/filed")["html_url"])
    page = visit(connected, f"/task/{task['id']}?tab=context")
    dialog = page.get_by_role("dialog")

    page.get_by_role("link", name="Create GitHub issue…").click()
    expect(dialog.get_by_role("status")).to_contain_text("already links acme/filed#1")
    expect(dialog.get_by_role("status")).to_contain_text("The body has no text")
    dialog.get_by_placeholder("owner/name").fill("acme/filed")
    dialog.get_by_label("Create another issue").check()
    dialog.get_by_label("Title").fill("Refunds are off too")
    dialog.get_by_label("Body").fill("By a cent.")
    expect(dialog.get_by_role("status")).not_to_contain_text("The body has no text")
    assert ("acme/filed", 2) not in github.issues
    dialog.get_by_role("button", name="Create issue").click()

    expect(page.get_by_text("It is filed as acme/filed#2.")).to_be_visible()
    issue = github.issues["acme/filed", 2]
    assert (issue["title"], issue["body"].splitlines()[0]) == ("Refunds are off too", "By a cent.")
