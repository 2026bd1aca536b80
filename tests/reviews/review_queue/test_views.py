"""A task's Issue and PR views."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.context.brief import with_brief, with_context_block
from items.models import Item
from tasks.models import Task


@pytest.fixture
def linked(items, outside, make):
    task, github = make(), outside.github
    items.add(github.pull("The pull request", body="Its **text**", labels=[{"name": "billing"}])["html_url"], task)
    items.add(github.issue("The issue")["html_url"], task)
    items.add("A note", task)
    return task


def test_the_switch_offers_only_what_the_task_links(owner, items, outside, make):
    task = make()
    assert 'class="segments"' not in owner.get(f"/task/{task}?view=pr").text

    items.add(outside.github.issue()["html_url"], task)
    page = owner.get(f"/task/{task}?view=pr")
    assert (page.context["view"], 'href="?view=issue"' in page.text, 'href="?view=pr"' in page.text) == (
        "",
        True,
        False,
    )


def test_the_pr_view_has_the_item_its_row_and_its_findings_above_the_agent(owner, linked, store):
    store.reviewed(review_pr="fail")
    store.write("review.yaml", "findings:\n- title: A leak\n  severity: must\n")

    text = owner.get(f"/task/{linked}?view=pr").text

    parts = ["The pull request", "billing", "<strong>text</strong>", "Review says “fail”.", "A leak", 'id="composer"']
    assert sorted(parts, key=text.index) == parts
    assert "A leak" not in owner.get(f"/task/{linked}?view=issue").text


def test_opening_a_view_reads_its_items_again_and_a_live_update_does_not(owner, linked):
    Item.objects.update(fetched_at=timezone.now() - timedelta(minutes=1))

    owner.get(f"/task/{linked}?view=pr", headers={"X-Refresh": "true"})
    owner.get(f"/task/{linked}?view=issue")

    assert [each.title for each in Item.objects.exclude(wanted_at=None)] == ["The issue"]


@pytest.mark.parametrize("tell", [with_brief, with_context_block])
@pytest.mark.parametrize(
    ("view", "told"), [("", [True] * 3), ("pr", [True, False, False]), ("issue", [False, True, False])]
)
def test_the_agent_is_told_of_the_views_items(linked, tell, view, told):
    prompt = tell("Go", Task.objects.get(pk=linked), view)

    assert [each in prompt for each in ("The pull request", "The issue", "A note")] == told
