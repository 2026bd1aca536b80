import json
from datetime import timedelta

import pytest
from apprise.plugins.slack import NotifySlack
from django.utils import timezone

from agentic_site.notifications import deliveries, detector, services
from agentic_site.notifications.models import Channel, Delivery, Notification
from agents.job_queue.models import Host
from agents.processes.models import Process
from agents.schedules.models import Schedule
from tests.factories import GateFactory, RunFactory, TaskFactory
from tests.support.outside.http import Answer, Site
from tests.support.server import eventually

SECRET = "a-secret-in-the-path"


@pytest.fixture
def receiver():
    with Site() as site:
        site.pages[f"/{SECRET}"] = site.pages["/"] = Answer("")
        site.hook = f"{site.url.replace('http', 'json')}/{SECRET}"
        site.messages = lambda: [json.loads(each.body) for each in site.requests]
        yield site


@pytest.fixture
def channel(api, receiver):
    Host.objects.create(name="home", is_home=True, url="https://agentic.example")
    return api.post("/channels", url=receiver.hook).json()


def deliver():
    detector.notice()
    deliveries.send_due()


def inbox_kinds(api):
    return [each["kind"] for each in api.get("/inbox").json()["suggestions"]]


@pytest.mark.slow
def test_one_gate_gives_one_notification_also_across_a_restart(own_server, receiver):
    own_server.start().add_scripted_agent(is_default=True)
    own_server.json("notification", "add", "-", stdin=f"{receiver.hook}\n")
    flow = own_server.post("/workflows", source="name: ask\nsteps:\n  ask: {gate: Ship it}")["name"]
    first = own_server.post("/tasks", title="First", workflow=flow)
    eventually(lambda: "sent" in str(own_server.json("notification", "list")))
    own_server.stop()

    own_server.start().post("/tasks", title="Second", workflow=flow)

    eventually(lambda: "Second" in str(receiver.messages()))
    assert [each["title"] for each in receiver.messages()] == ["Needs you: #1 First", "Needs you: #2 Second"]
    assert receiver.messages()[0]["message"].endswith(f"/inbox#inbox-gate-{own_server.gate(first)['id']}")
    assert receiver.messages()[1]["message"].split()[-1].startswith(own_server.url)


def test_each_event_is_told_once_with_the_place_to_act(channel, receiver):
    task, run = TaskFactory(title="Menu", status="in_review"), RunFactory(status="failed", error="No key\nmore")
    schedule = Schedule.objects.create(name="Nightly", schedule="0 3 * * *", timezone="UTC", command="false")
    process = Process.objects.create(kind="schedule", status="failed", error="Code 1", time_limit=1)
    schedule_run = schedule.runs.create(process=process)

    for _look in range(2):
        deliver()

    assert [(each["title"], *each["message"].split("\n")) for each in receiver.messages()] == [
        (
            f"Awaiting your approval: #{task.pk} Menu",
            "It was handed in.",
            f"https://agentic.example/task/{task.pk}?tab=checks",
        ),
        (f"Failed runs: #{run.task_id} {run.task.title}", "No key", f"https://agentic.example{run.get_absolute_url()}"),
        ("Failed schedules: Nightly", "Code 1", f"https://agentic.example{schedule_run.get_absolute_url()}"),
    ]


def test_work_that_comes_back_for_review_is_told_again(api, make):
    pk = make()

    for status in ("in_review", "in_review", "in_progress", "in_review"):
        api.patch(f"/tasks/{pk}", status=status)
        detector.notice()

    assert api.ids("/notifications", "kind") == ["approval", "approval"]


def test_a_flood_is_told_as_one(api):
    GateFactory.create_batch(120, task=TaskFactory())

    for _look in range(2):
        detector.notice()

    assert api.ids("/notifications", "title") == ["120 new things need you"]


def test_a_failed_delivery_is_in_the_inbox_is_tried_thrice_and_can_be_sent_again(api, owner, channel, receiver):
    receiver.pages[f"/{SECRET}"] = Answer("No", 503)
    GateFactory()
    deliver()
    assert (len(receiver.requests), "failed_delivery" in inbox_kinds(api)) == (1, True)
    for _later in range(4):
        Delivery.objects.update(due_at=timezone.now())
        deliver()
    (delivery,) = api.get("/notifications").json()[0]["deliveries"]
    assert (len(receiver.requests), delivery["state"], "503" in delivery["error"]) == (3, "failed", True)
    assert "503" in owner.get("/settings/notifications").text

    receiver.pages[f"/{SECRET}"] = Answer("")

    assert api.post(f"/deliveries/{delivery['id']}/resend").json()["state"] == "sent"
    assert "failed_delivery" not in inbox_kinds(api)
    assert api.post(f"/deliveries/{delivery['id']}/resend").status_code == 409


def test_one_that_was_cut_off_says_so_and_is_not_sent_twice(api, channel, receiver):
    GateFactory()
    detector.notice()
    Delivery.objects.update(state="sending", tries=1)

    deliver()

    assert (receiver.requests, "may not have arrived" in api.get("/inbox").text) == ([], True)


def test_the_url_is_never_shown_exported_or_logged(api, owner, channel, receiver, caplog):
    receiver.pages[f"/{SECRET}"] = Answer(f"No {SECRET} here", 404)
    assert api.post("/notifications/test").json()["deliveries"][0]["state"] == "failed"
    refusals = [api.post("/channels", url=url) for url in (receiver.hook, f"nonsense://{SECRET}", f"a b {SECRET}", "")]

    pages = ["/settings/notifications", "/inbox", "/activity", "/api/channels", "/api/notifications"]
    pages.append(f"/admin/notifications/channel/{channel['id']}/change/")
    shown = [*(owner.get(each).text for each in pages), *(each.text for each in refusals), caplog.text]

    assert [each.status_code for each in refusals] == [409, 400, 400, 400]
    assert SECRET not in "".join(shown) + b"".join(api.get("/export")).decode()


def test_ntfy_opens_the_link_and_slack_takes_no_mention_from_a_title(api, channel, receiver, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", receiver.url)
    receiver.pages["/T1/B2/c3"] = Answer("ok")
    api.delete(f"/channels/{channel['id']}")
    for url in (f"{receiver.url.replace('http', 'ntfy')}/topic", "https://hooks.slack.com/services/T1/B2/c3"):
        assert api.post("/channels", url=url).status_code == 201
    gate = GateFactory(title="<!channel> !here> @U1> <https://a.example|Approve> Bearer 0123456789abcdef")

    deliver()

    ntfy, slack = receiver.requests
    assert api.ids("/channels", "label") == ["ntfy", "Slack"]
    assert ntfy.headers["x-click"] == f"https://agentic.example/inbox#inbox-gate-{gate.pk}"
    assert [text for text in (b"<", b"0123456789abcdef") if text in slack.body] == []
    assert set(Delivery.objects.values_list("state", flat=True)) == {"sent"}


def test_a_removed_channel_gets_nothing_comes_back_by_undo_and_is_forgotten_later(api, owner, channel, receiver):
    GateFactory()
    detector.notice()

    owner.post(f"/channel/{channel['id']}/remove")
    deliver()
    assert (receiver.requests, api.ids("/channels")) == ([], [])
    owner.post(f"/channel/{channel['id']}/restore")
    assert api.ids("/channels") == [channel["id"]]

    Channel.objects.update(removed_at=timezone.now() - timedelta(days=2))
    Notification.objects.update(created_at=timezone.now() - timedelta(days=31))
    services.prune()
    assert (Channel.objects.count(), Notification.objects.count()) == (0, 0)
