"""What is previewed and published when a task is filed as a GitHub issue."""

import pytest
from django.urls import reverse

from items.models import Association
from tasks.models import Repository


@pytest.fixture
def github(outside):
    return outside.github


def preview(api, task, **fields):
    return api.post("/github/issues/preview", **{"task_id": task, "repository": "acme/shop", **fields}).json()


def file(api, task, **fields):
    return api.post("/github/issues?wait=0", **{"task_id": task, "repository": "acme/shop", **fields})


def test_a_task_from_slack_gets_its_summary_and_a_link_but_none_of_the_thread(items, api, outside, github):
    outside.slack.reply(thread := outside.slack.thread(), "The customer is Initech")
    task = items.post("/tasks", slack_url=thread, title="Totals are off")["id"]
    items.add("https://docs.google.com/document/d/anyone-with-this-link-can-read-it/edit", task)
    link = f"## Sources\n\n- Slack thread: {api.get(f'/tasks/{task}/items').json()[-1]['item']['url']}"
    assert (preview(api, task)["body"], preview(api, task)["is_empty"]) == (link, True)
    steps = [{"text": "Find the cause", "done": True}, {"text": "Round *once*"}]
    api.patch(f"/tasks/{task}", summary="It rounds twice.", next_steps=steps)

    draft = preview(api, task)

    assert (
        draft["body"] == f"It rounds twice.\n\n## Next steps\n\n- [x] Find the cause\n- [ ] Round \\*once\\*\n\n{link}"
    )
    assert (draft["title"], draft["warnings"], github.issues) == ("Totals are off", [], {})
    file(api, task)
    assert github.issues["acme/shop", 1]["body"].startswith(f"{draft['body']}\n\n<!--")


def test_a_thread_s_text_that_was_imported_into_the_description_is_left_out(items, api, outside):
    task = items.post("/tasks", slack_url=outside.slack.thread())["id"]
    Association.objects.update(imported_text="The customer is Initech")
    api.patch(f"/tasks/{task}", description="Mine\n\nThe customer is Initech")

    assert preview(api, task)["body"].startswith("Mine\n\n## Sources")


def test_the_title_and_body_that_were_given_are_published(api, github, make):
    task = make(description="Private notes")

    refused = [file(api, task, **each) for each in ({"title": " "}, {"title": "x" * 257}, {"body": "x" * 65_001})]
    file(api, task, title="In public", body="")

    assert [each.status_code for each in refused] == [400] * 3
    (issue,) = github.issues.values()
    assert (issue["title"], issue["body"].startswith("<!--")) == ("In public", True)


def test_a_task_that_links_an_issue_there_is_filed_only_if_another_is_wanted(items, api, github, make):
    items.add(github.issue()["html_url"], task := make(description="Details"))
    items.add(github.pull()["html_url"], task)
    here, elsewhere = preview(api, task, repository="Acme/Shop"), preview(api, task, repository="acme/sho")
    assert [(each["is_duplicate"], each["linked_issues"]) for each in (here, elsewhere)] == [
        (True, ["acme/shop#1"]),
        (False, ["acme/shop#1"]),
    ]
    assert all("acme/shop#1" in each["warnings"][0] for each in (here, elsewhere))

    refusal = file(api, task)

    assert (refusal.status_code, "acme/shop#1" in refusal.text, len(github.issues)) == (409, True, 2)
    filed = [file(api, task, another=each).json()["external_id"] for each in (True, True, False)]
    assert (filed, len(github.issues)) == (["acme/shop#3"] * 3, 3)
    assert (preview(api, task)["filed_as"], preview(api, task)["is_duplicate"]) == ("acme/shop#3", False)


def test_the_task_s_page_never_publishes_at_one_click(owner, task):
    Repository.objects.update(remote_url="https://github.com/acme/shop")
    url = reverse("issue_file", args=[task["id"]])

    page = owner.get(f"/task/{task['id']}?tab=context").text

    assert (url in page, f'action="{url}"' in page) == (True, False)
