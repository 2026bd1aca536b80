"""Fetches whose worker dies, or whose machine sleeps."""

from datetime import timedelta

import pytest
from django.utils import timezone

from items.models import Item, RefreshPass
from items.refresh import jobs, passes
from tests.support.outside.http import Answer
from tests.support.server import eventually, kill_all


def test_a_pass_counts_the_item_that_killed_its_worker_and_goes_on(api, outside):
    fatal, other = (api.post("/items?wait=0", url=outside.github.issue()["html_url"]).json() for _each in range(2))
    Item.objects.update(wanted_at=None)
    passes.start_pass("github", is_forced=True)

    jobs.record_death(fatal["id"])
    passes.go_on()

    assert RefreshPass.objects.values_list("wanted_at", "failed", "refreshed").get() == (None, 1, 1)
    assert list(Item.objects.exclude(fetched_at=None).values_list("pk", flat=True)) == [other["id"]]


def test_a_fetch_under_way_is_not_started_again_after_sleep(api, outside):
    api.post("/items?wait=0", url=outside.github.issue()["html_url"])
    Item.objects.update(busy_until=timezone.now() - timedelta(hours=8) + jobs.lease())
    assert Item.takeable().exists()

    passes.prolong_leases(timedelta(hours=8))

    assert not Item.takeable().exists()
    passes.prolong_leases(timedelta(hours=8))
    assert Item.objects.get().busy_until <= timezone.now() + jobs.lease()


@pytest.mark.slow
def test_a_fetch_that_kills_its_worker_counts_failures_is_logged_and_is_given_up(own_server, outside):
    own_server.env |= outside.env | {"AGENTIC_FETCH_TIMEOUT": "5"}
    own_server.start()
    for _death in range(2):
        outside.slack.once(Answer(delay=30))
    item = own_server.post("/items?wait=0", url=outside.slack.thread())

    for death in (1, 2):
        eventually(lambda death=death: len(outside.slack.requests) == death)
        kill_all(own_server.child("jobs").children())
        eventually(lambda death=death: own_server.sql("SELECT failures FROM items_item") == [(death,)], 25)

    assert "worker died" in own_server.get(f"/items/{item['id']}")["fetch_error"]
    assert own_server.sql("SELECT wanted_at, busy_until FROM items_item") == [(None, None)]
    lines = [line for line in own_server.log.read_text().splitlines() if "fetch_next" in line]
    assert ["Its worker died (exit code -9)" in line for line in lines] == [True, True]
    assert own_server.sql("SELECT COUNT(*) FROM django_q_task WHERE NOT success AND func LIKE '%fetch_next'") == [(2,)]
