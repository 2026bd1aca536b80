"""Snapshots, and the operations that they undo."""

from pathlib import Path

import pytest

from tasks.models import Task
from tests.factories import RunFactory

PASSING = ("timeline", "updated_at", "context_updated_at")


def state(api, *ids):
    return [{name: value for name, value in api.task(pk).items() if name not in PASSING} for pk in ids]


def restore(api, snapshot):
    return api.post(f"/history/{snapshot['id']}/restore").json()


@pytest.fixture
def full(api, make, repository):
    fields = {"description": "Why", "tags": ["a"], "deadline": "2030-01-01", "metadata": {"k": 1}, "summary": "Half"}
    links = {"before_ids": [make("Before")], "after_ids": [make("After")], "people": ["Ada"], "requesters": ["Grace"]}
    pk = make(
        "Source",
        **fields,
        **links,
        checks=[{"text": "A", "kind": "fix"}],
        repository_ids=[repository["id"]],
        harness_id="pi",
    )
    api.post(f"/checks/{api.ids(f'/tasks/{pk}/checks')[0]}/tick", evidence="Seen")
    api.post(f"/tasks/{pk}/comments", text="A pelican")
    make("Part", parent_id=pk)
    Path(api.post(f"/tasks/{pk}/worktrees").json()["path"], "draft").write_text("draft")
    return pk


def test_a_deleted_task_comes_back_whole(api, full):
    everything = api.ids("/tasks")
    before, stack = state(api, *everything), api.ids("/stack", "task_id")

    snapshot = api.post("/tasks/batch", ids=[full], delete=True).json()
    assert api.get("/search?q=pelican").json() == []
    restore(api, snapshot)

    assert (state(api, *everything), api.ids("/stack", "task_id")) == (before, stack)
    assert Path(api.task(full)["worktrees"][0]["path"], "draft").exists()
    assert api.ids("/search?q=pelican", "task_id") == [full]


def test_a_merge_brings_all_over_and_can_be_undone_and_redone(api, make, full):
    target = make("Target", description="Mine", priority="low", tags=["b"], metadata={"k": 2})
    RunFactory(task=Task.objects.get(pk=full), status="succeeded")
    everything = api.ids("/tasks")
    before = state(api, *everything)

    snapshot = api.post(f"/tasks/{target}/merge", source_id=full).json()

    merged = api.task(target)
    assert (merged["title"], merged["priority"], merged["tags"], merged["metadata"]) == (
        "Target",
        "low",
        ["a", "b"],
        {"k": 2},
    )
    assert merged["description"] == f"Mine\n\n## Source (#{full})\n\nWhy"
    parts = ("checks", "comments", "before", "after", "subtasks", "people", "requesters", "worktrees", "runs")
    assert [len(merged[name]) for name in parts] == [1] * len(parts)
    assert (merged["checks"][0]["evidence"], merged["worktrees"][0]["status"]) == ("Seen", "active")
    after = state(api, *everything)

    undo = restore(api, snapshot)["undo"]
    assert state(api, *everything) == before
    restore(api, undo)
    assert state(api, *everything) == after


def test_going_back_to_a_snapshot_destroys_nothing_made_since_and_can_be_undone(api, make, full):
    snapshot = api.post("/history", label="Monday").json()
    check, doomed = api.ids(f"/tasks/{full}/checks")[0], api.task(full)["after"][0]["id"]
    api.patch(f"/tasks/{full}", title="Renamed", tags=["new"], status="cancelled", harness_id="codex")
    api.delete(f"/checks/{check}")
    api.delete(f"/tasks/{doomed}")
    api.post(f"/tasks/{full}/comments", text="Since")
    since = make("Since", before_ids=[full])
    everything = [*api.ids("/tasks"), doomed]
    present = state(api, *everything)
    assert {each["task_id"] for each in api.get(f"/history/{snapshot['id']}").json()["differences"]} == {full, doomed}

    undo = restore(api, snapshot)["undo"]

    task = api.task(full)
    assert (task["title"], task["tags"], task["status"], task["harness_id"]) == (
        "Source",
        ["a"],
        "blocked",
        "pi",
    )
    assert [each["text"] for each in task["comments"]] == ["A pelican", "Since"]
    assert ([each["id"] for each in task["checks"]], [each["id"] for each in task["after"]]) == (
        [check],
        [doomed, since],
    )
    restore(api, undo)
    assert state(api, *everything) == present


def test_going_back_takes_off_what_was_put_on_since_and_the_preview_says_what_goes_and_stays(api, owner, make):
    pk = make(tags=["old"], metadata={"old": 1})
    before, snapshot = state(api, pk), api.post("/history").json()
    api.patch(f"/tasks/{pk}", tags=["old", "new"], metadata={"old": 1, "new": 2}, harness_id="codex")
    person = api.post("/people", name="Ada").json()["id"]
    assert api.post(f"/tasks/{pk}/people", person_id=person).status_code < 300
    comment = api.post(f"/tasks/{pk}/comments", text="Since").json()["id"]

    [preview] = api.get(f"/history/{snapshot['id']}").json()["differences"]
    page = owner.get(f"/snapshot/{snapshot['id']}").text
    restore(api, snapshot)

    going = {change["key"] for change in preview["changes"] if change["then"] is None}
    assert going == {"tag:new", "metadata:new", "agent:harness", f"person:{person}"}
    assert (preview["added"], f"Added since, and kept: comment:{comment}" in page) == ([f"comment:{comment}"], True)
    assert api.ids(f"/tasks/{pk}/comments") == [comment]
    api.delete(f"/comments/{comment}")
    assert state(api, pk) == before


def test_undoing_a_batch_keeps_what_was_edited_again(api, make):
    first, second = make(), make()
    snapshot = api.post("/tasks/batch", ids=[first, second], priority="high", add_tags=["x"]).json()
    api.patch(f"/tasks/{second}", priority="urgent", title="Renamed")

    skipped = restore(api, snapshot)["skipped"]

    assert [(each["title"], each["priority"], each["tags"]) for each in state(api, first, second)] == [
        ("A task", "medium", []),
        ("Renamed", "urgent", []),
    ]
    assert skipped == [f"#{second} keeps its newer priority."]
    assert "Nothing is left to restore" in restore(api, snapshot)["detail"]


def test_a_link_that_would_now_close_a_cycle_is_not_restored_and_is_named(api, make):
    first = make()
    second = make(before_ids=[first])
    snapshot = api.post("/history").json()
    api.delete(f"/tasks/{first}/dependencies/{second}")
    api.post(f"/tasks/{second}/dependencies", related_id=first)

    preview = {each["task_id"]: each for each in api.get(f"/history/{snapshot['id']}").json()["differences"]}
    assert (preview[second]["changes"], "cycle" in preview[second]["skipped"][0]) == ([], True)
    assert "cycle" in restore(api, snapshot)["skipped"][0]
    assert api.get("/graph/validate").json()["valid"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"status": "in_progress"}, "Nothing was changed. Task 3: Task 3 waits on #1"),
        ({"priority": "high", "ids": [1, 99]}, "no task 99"),
        ({"priority": "high", "ids": list(range(1, 152))}, "1 to 150 tasks"),
        ({}, "Give fields to change"),
    ],
)
def test_a_batch_is_all_or_nothing(api, make, body, cause):
    ids = [make(), make(), make(before_ids=[1])]
    before = [api.task(pk) for pk in ids]

    assert cause in api.post("/tasks/batch", **{"ids": ids, **body}).json()["detail"]

    assert ([api.task(pk) for pk in ids], api.get("/history").json()) == (before, [])


def test_restoring_a_merged_task_undoes_the_merge(api, task, make):
    target, dependent = make(), make(before_ids=[task["id"]])
    api.post(f"/tasks/{task['id']}/worktrees")
    api.post(f"/tasks/{target}/merge", source_id=task["id"])

    api.post(f"/tasks/{task['id']}/restore")

    assert len(api.task(task["id"])["worktrees"]) == 1
    assert [each["id"] for each in api.task(dependent)["before"]] == [task["id"]]
