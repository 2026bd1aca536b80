"""Bulk fixes in the admin."""

import pytest

from tasks.models import Snapshot, Tag, Task
from tasks.snapshots.restore import restore_snapshot
from tests.agentic_site.pages.test_admin import url_of
from tests.support.admin_forms import ShownForm


def apply(owner, model, action, ids, query="", **values):
    sent = {"action": action, "_selected_action": ids, "apply": "1", **values}
    return owner.post(url_of(model) + query, sent, follow=True).text


def tag_ids(*names):
    return list(Tag.objects.filter(name__in=names).values_list("pk", flat=True))


@pytest.mark.parametrize(
    ("action", "values", "field", "after"),
    [
        ("add_tags", {"tags": "c, A"}, "tags", ["a", "b", "c"]),
        ("remove_tags", {"tags": "A"}, "tags", ["b"]),
        ("set_priority", {"priority": "urgent"}, "priority", "urgent"),
        ("set_status", {"status": "cancelled"}, "status", "cancelled"),
        ("set_deadline", {"deadline": "2031-05-01 12:00Z"}, "deadline", "2031-05-01T12:00:00Z"),
        ("set_deadline", {"deadline": ""}, "deadline", None),
    ],
)
def test_a_selection_is_edited_and_that_can_be_undone(owner, api, make, action, values, field, after):
    ids = [make(tags=["a", "b"], deadline="2030-01-01") for _ in range(3)]
    before = api.task(ids[0])[field]

    assert "2 done" in apply(owner, Task, action, ids[:2], **values)

    assert [api.task(pk)[field] for pk in ids] == [after, after, before]
    restore_snapshot(Snapshot.objects.get())
    assert api.task(ids[0])[field] == before


def test_an_action_asks_for_its_value_and_takes_all_that_a_filter_shows(owner, api, make, repository):
    ids = [make(priority=priority) for priority in ("high", "high", "low")]
    sent = {"action": "set_repository", "_selected_action": ids[:1], "select_across": "1", "index": "0"}

    asked = owner.post(f"{url_of(Task)}?priority__exact=high", sent).text
    assert ("2 are selected" in asked, 'name="select_across" value="1"' in asked) == (True, True)
    values = {"repository": repository["id"], "how": "only", "select_across": "1"}
    apply(owner, Task, "set_repository", ids[:1], "?priority__exact=high", **values)

    assert [api.task(pk)["repository_ids"] for pk in ids] == [[repository["id"]]] * 2 + [[]]
    assert 'value="soon"' in apply(owner, Task, "set_deadline", ids, deadline="soon")


def test_a_refused_task_is_named_and_the_others_change(owner, api, make):
    free = make()
    waiting = make(title="Waits", before_ids=[free])

    page = apply(owner, Task, "set_status", [free, waiting], status="in_progress")

    assert (f"Waits: Task {waiting} waits on" in page, "1 done" in page) == (True, True)
    assert (api.task(free)["status"], Task.objects.get(pk=waiting).started_at) == ("in_progress", None)


def test_a_deleted_task_looks_deleted_and_is_in_no_action(owner, api, make):
    kept, deleted = make(title="Kept"), make(title="Gone")
    api.delete(f"/tasks/{deleted}")

    page = owner.post(url_of(Task), {"action": "mark_done", "_selected_action": [kept, deleted]}, follow=True).text

    assert all(words in page for words in ("Left out 1 deleted task.", "1 done", "<del>Gone</del>"))
    assert Task.with_deleted.get(pk=deleted).resolution == ""
    assert "Gone" not in owner.get(f"{url_of(Task)}?status__exact=open").text
    assert 'name="_save"' not in owner.get(f"{url_of(Task)}{deleted}/change/").text


def test_a_subtask_of_a_deleted_parent_can_be_saved(owner, api, make):
    child = make(parent_id=(parent := make()))
    api.delete(f"/tasks/{parent}")

    ShownForm(owner, f"{url_of(Task)}{child}/change/").save(title="Renamed")

    assert Task.objects.values_list("title", "parent").get(pk=child) == ("Renamed", parent)


def test_a_refused_save_keeps_what_was_typed(owner, api, make):
    pk = make(description="First")
    form = ShownForm(owner, f"{url_of(Task)}{pk}/change/")

    page = form.save(description="Long and careful", parent=pk).text
    assert ("cannot be part of itself" in page, "Long and careful" in page) == (True, True)

    api.patch(f"/tasks/{pk}", description="Newer")
    page = form.save(description="Long and careful").text
    assert ("It now reads: Newer" in page, api.task(pk)["description"]) == (True, "Newer")
    form.values = {}
    form.feed(page)
    form.save()
    assert api.task(pk)["description"] == "Long and careful"


def test_tags_are_renamed_merged_and_deleted(owner, api, make):
    one, both, deleted = make(tags=["bgu"]), make(tags=["bugs", "defect", "old"]), make(tags=["bgu"])
    api.delete(f"/tasks/{deleted}")

    ShownForm(owner, f"{url_of(Tag)}{tag_ids('bgu')[0]}/change/").save(name="bug")
    apply(owner, Tag, "merge", tag_ids("bug", "bugs", "defect"), name="Bug")
    apply(owner, Tag, "delete", tag_ids("old"))

    assert list(Tag.objects.values_list("name", flat=True)) == ["Bug"]
    assert [Task.with_deleted.get(pk=pk).tag_names for pk in (one, both, deleted)] == [["Bug"]] * 3
    assert (api.ids("/search?q=defect"), sorted(api.ids("/search?q=bug"))) == ([], [one, both])
    restore_snapshot(Snapshot.objects.first())
    assert api.task(both)["tags"] == ["Bug", "old"]
