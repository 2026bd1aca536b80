import json
from unittest.mock import ANY

import pytest
from django.apps import apps
from django.contrib import admin

from agents.harnesses.models import Harness
from agents.runs.transcript import Transcript
from items.models import Item
from tasks.models import Event, Task
from tests.factories import GateFactory, RunFactory
from tests.support.admin_forms import ShownForm

OUR_MODELS = [model for model in apps.get_models() if not model.__module__.startswith(("django.", "django_q."))]


def url_of(model):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/"


def act(owner, model, action, *ids):
    return owner.post(url_of(model), {"action": action, "_selected_action": ids}, follow=True)


@pytest.mark.parametrize("model", OUR_MODELS, ids=lambda model: model.__name__)
def test_every_model_has_search_filters_and_actions(owner, api, task, model):
    worktree = api.post(f"/tasks/{task['id']}/worktrees").json()
    api.delete(f"/tasks/{task['id']}/worktrees/{worktree['id']}")
    transcript = Transcript(RunFactory(task=GateFactory().task))
    transcript.add("info", "A note")
    transcript.flush()
    api.post("/tasks", line="Full #tag", checks=[{"text": "A"}], people=["Ada"], before_ids=[task["id"]])
    api.post(f"/tasks/{task['id']}/comments", text="A note")
    api.post("/history")
    api.post(f"/tasks/{task['id']}/items", item={"url": "acme/shop#1", "fetch": False})
    options = admin.site.get_model_admin(model)

    assert options.search_fields
    assert options.list_filter
    assert options.actions
    assert owner.get(url_of(model)).status_code == owner.get(url_of(model), {"q": "a"}).status_code == 200
    for row in model._default_manager.all()[:1]:
        assert owner.get(f"{url_of(model)}{row.pk}/change/").status_code == 200


def test_an_edit_in_the_admin_reaches_the_timeline_and_the_status(owner, api, task):
    ShownForm(owner, f"{url_of(Task)}{task['id']}/change/").save(title="Renamed", held="on")

    event = api.get(f"/tasks/{task['id']}/timeline").json()[0]
    assert (event["client"], event["actor"]) == ("admin", "human")
    assert event["message"] == "Renamed it to “Renamed”; Set the status to Blocked"


def test_a_stale_admin_page_reverts_nothing_and_overwrites_no_description(owner, api, make):
    pk = make(description="First\nline", deadline="2030-01-01", tags=["a"], metadata={"k": 1}, status="in_progress")
    stale = ShownForm(owner, f"{url_of(Task)}{pk}/change/")
    newer = api.patch(f"/tasks/{pk}", description="Newer", deadline=None, tags=["b"], metadata={}, status="open").json()

    stale.save(description="Mine")
    stale.save(title="Renamed")

    assert api.get("/tasks").json() == [newer | {"title": "Renamed", "updated_at": ANY}]


def test_a_task_added_in_the_admin_is_an_ordinary_one(owner, api):
    owner.post(f"{url_of(Task)}add/", {"title": "New", "priority": "high"})

    assert [(each["title"], each["priority"]) for each in api.get("/tasks").json()] == [("New", "high")]
    assert Event.objects.get().type == "created"


def test_bulk_actions_use_the_services(owner, api, task):
    worktree = api.post(f"/tasks/{task['id']}/worktrees").json()

    act(owner, Task, "delete", task["id"])
    assert [each["worktree_id"] for each in api.get(f"/tasks/{task['id']}/checkpoints").json()] == [worktree["id"]]

    act(owner, Task, "restore", task["id"])
    assert api.get(f"/tasks/{task['id']}").json()["worktrees"][0]["status"] == "active"
    assert "is not deleted" in act(owner, Task, "restore", task["id"]).text


def test_a_harness_edited_in_the_admin_is_recorded(owner):
    owner.post(f"{url_of(Harness)}pi/change/", {"name": "Pi", "command": "pi-acp", "args": "[]", "env": "{}"})

    assert (Harness.objects.get(pk="pi").name, Event.objects.get().type) == ("Pi", "harness_saved")


def test_records_can_be_downloaded_but_not_changed(owner, task):
    event = Event.objects.first()

    assert json.loads(act(owner, Event, "download", event.pk).content)[0]["fields"]["message"] == event.message
    assert owner.post(f"{url_of(Event)}{event.pk}/delete/", {"post": "yes"}).status_code == 403


def test_an_item_is_added_and_edited_through_its_services(owner, api):
    owner.post(f"{url_of(Item)}add/", {"content": "A note"})
    ShownForm(owner, f"{url_of(Item)}{Item.objects.get().pk}/change/").save(custom_title="Named")

    assert api.ids("/search?q=named note", "title") == ["Named"]
