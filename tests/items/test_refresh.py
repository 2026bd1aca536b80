from datetime import timedelta

import pytest
from django.utils import timezone

from items.models import Item, RefreshPass
from items.refresh import passes
from items.refresh.policy import parse_policy
from tasks.models import Event
from tests.support.outside.http import Answer

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def status(api, source="github"):
    return api.get("/settings/refresh-status").json()["sources"][source]


def test_the_first_band_that_is_older_than_the_item_applies():
    policy = parse_policy(" *=1W, 1D = 1h,, 7d=never, 30d=1.5d ")

    assert [policy.interval_at(age) for age in (HOUR, DAY, 7 * DAY, 30 * DAY)] == [HOUR, None, 1.5 * DAY, 7 * DAY]
    assert not parse_policy("*=never").is_enabled


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1d", "has no ="),
        ("1d=soon", "“soon” is none"),
        ("1d=0s", "“0s”"),
        ("*=1h,*=2h", "one *"),
        ("2d=1h,48h=1d", "48h"),
    ],
)
def test_a_bad_policy_is_explained_and_not_stored(api, text, cause):
    assert cause in api.post("/settings/refresh-policy/preview", value=text).json()["error"]
    assert cause in api.patch("/settings", slack_refresh_policy=text).json()["detail"]
    assert api.get("/settings").json()["overrides"] == {}


def test_a_pass_takes_only_what_is_due_and_writes_no_event_for_it(items, api, outside):
    ages = {"due": (2 * HOUR, 2 * HOUR), "fresh": (2 * HOUR, HOUR / 2), "outgrown": (2 * DAY, DAY)}
    for title, (age, since_fetch) in ages.items():
        item = items.add(outside.github.issue(title, created_at=(timezone.now() - age).isoformat())["html_url"])
        Item.objects.filter(pk=item["id"]).update(fetched_at=timezone.now() - since_fetch)
    api.patch("/settings", github_refresh_policy="1d=1h")
    events = Event.objects.count()

    passes.offer_due()
    items.work()

    assert [each["title"] for each in RefreshPass.objects.get().results] == ["due"]
    assert status(api).items() >= {"refreshed": 1, "origin": "background", "is_running": False}.items()
    passes.offer_due()
    assert not status(api)["is_running"]
    items.post("/items/refresh-source/GitHub")
    assert (status(api)["refreshed"], status(api)["origin"], Event.objects.count()) == (3, "manual", events)


def test_a_failed_item_does_not_stop_the_pass_and_rests_ever_longer(items, api, outside):
    gone, _other = (items.add(outside.github.issue()["html_url"]) for _ in range(2))
    del outside.github.issues["acme/shop", 1]
    api.patch("/settings", github_refresh_policy="*=0.001s")

    def failures_after(minutes):
        Item.objects.filter(pk=gone["id"]).exclude(failed_at=None).update(
            failed_at=timezone.now() - timedelta(minutes=minutes)
        )
        items.post("/items/refresh-due")
        assert status(api)["refreshed"] == 1
        return status(api)["failed"]

    assert [failures_after(minutes) for minutes in (0, 4, 6, 6, 11)] == [1, 0, 1, 0, 1]
    assert Event.objects.filter(type="item_fetch_failed").count() == 1


def test_a_pass_waits_out_a_limit_and_stops_at_a_refused_token(items, api, outside, monkeypatch):
    monkeypatch.setattr(passes, "SLICE_SECONDS", 0.03)
    for _ in range(4):
        items.add(outside.github.issue()["html_url"])
    outside.github.once(Answer(status=429), lambda request: request.path.endswith("/3"))

    items.post("/items/refresh-source/github")
    assert (status(api)["refreshed"], status(api)["is_running"], "is limiting" in status(api)["error"]) == (
        2,
        True,
        True,
    )
    items.end_holds()
    assert status(api).items() >= {"due": 4, "refreshed": 4, "failed": 0, "error": None}.items()

    outside.github.TOKEN, outside.github.requests[:] = "another", []
    items.post("/items/refresh-source/github")
    assert (len(outside.github.requests), "refused the token" in status(api)["error"]) == (1, True)
