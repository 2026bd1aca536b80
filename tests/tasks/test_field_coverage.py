"""A field of a task reaches the API, the form, snapshots and the export, unless it is listed here as left out."""

import pytest
from django.http import QueryDict

from agentic_site.import_export.tables import exported_fields, exported_models
from agentic_site.pages.task_api import TaskChanges, TaskIn
from tasks.forms import TaskForm
from tasks.models import Snapshot, Task
from tasks.models.task import EDITABLE_FIELDS
from tasks.services.fields import TaskFields, describe
from tasks.snapshots.create import pack, unpack
from tasks.snapshots.parts import read_states

COLUMNS = {field.attname for field in Task._meta.concrete_fields}
EDITABLE = {Task._meta.get_field(name).attname for name in EDITABLE_FIELDS}
STATUS_FACTS = {"resolution", "held", "submitted_at", "started_at"}
SORT_KEYS = {"urgency", "due"}
DERIVED = {"status", "open_blockers", "check_count", "met_count", *SORT_KEYS}
STAMPS = {"created_at", "updated_at", "context_updated_at", "deleted_at"}


def test_the_api_shows_every_field(api, make):
    pk = make()

    for shown in (api.task(pk), api.get("/tasks").json()[0]):
        assert COLUMNS - shown.keys() == {*STATUS_FACTS, *SORT_KEYS, "deleted_at"}


@pytest.mark.parametrize("body", [TaskIn, TaskChanges])
def test_the_api_takes_every_field(body):
    assert COLUMNS - body.model_fields.keys() == {"id", "claimed_by", *STATUS_FACTS, *STAMPS, *DERIVED} - {"status"}


def test_the_form_takes_every_editable_field():
    assert EDITABLE - TaskForm(QueryDict()).fields.keys() == {"metadata"}  # It has a view of its own.


def test_the_services_take_every_field():
    assert COLUMNS - TaskFields.__annotations__.keys() == {"id", *STAMPS, *DERIVED} - {"status"}


def test_the_timeline_has_a_sentence_for_each_editable_field():
    names = EDITABLE - {"summary", "next_steps"}  # These have an event of their own.

    assert len({describe(Task(), name) for name in names}) == len(names)


def test_a_snapshot_holds_every_field(make):
    pk = make(metadata={"key": "value"})

    state = read_states([pk])[pk]

    held = {key.removeprefix("field:").partition(":")[0] for key in state}
    assert COLUMNS - held == {"id", *STAMPS, *DERIVED}


def test_the_export_holds_every_field():
    assert Task in exported_models()
    assert COLUMNS - {field.attname for field in exported_fields(Task)} == DERIVED


def test_a_snapshot_from_before_a_field_existed_leaves_that_field_alone(api, make):
    pk = make("Old", priority="high")
    snapshot = Snapshot.objects.get(pk=api.post("/history").json()["id"])
    chunk = snapshot.chunks.get()
    states = unpack(chunk)[0]
    del states[pk]["field:priority"]
    chunk.before = pack(states)
    chunk.save()
    api.patch(f"/tasks/{pk}", title="New", priority="low")

    assert api.post(f"/history/{snapshot.pk}/restore").status_code == 200

    assert (api.task(pk)["title"], api.task(pk)["priority"]) == ("Old", "low")
