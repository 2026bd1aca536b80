import itertools

import pytest

from tasks.models import Status, Task
from tests.factories import TaskFactory


def test_a_task_needs_only_a_title(api):
    response = api.post("/tasks", title="  Fix \n login ")

    assert response.status_code == 201
    assert response.json().items() >= {"title": "Fix login", "status": "open", "priority": "medium"}.items()


def test_any_status_can_follow_any_other(api, task):
    for status in itertools.chain.from_iterable(itertools.permutations(Status.values, 2)):
        assert api.patch(f"/tasks/{task['id']}", status=status).json()["status"] == status


def test_status_follows_the_facts_even_when_no_service_wrote_them(api, task):
    Task.objects.update(held=True)

    assert api.get("/tasks?status=blocked").json()[0]["id"] == task["id"]


def test_choices_are_understood_as_people_type_them(api):
    task = api.post("/tasks", title="A", status="In Progress", priority="URGENT").json()

    assert (task["status"], task["priority"]) == ("in_progress", "urgent")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 400, "Give the task a title."),
        ({"title": "x" * 301}, 400, "at most 300 characters"),
        ({"title": "A", "status": "finished"}, 400, "one of open, in_progress"),
        ({"title": "A", "priority": 2}, 422, "priority"),
        ({"title": "A", "titel": "B"}, 422, "titel"),
        ({"title": "A", "repository_ids": [99]}, 404, "no repository 99"),
        ({"title": "A", "group_id": 10**30}, 404, "no repository group"),
        ({"title": "A", "harness_id": "nope"}, 404, "no harness nope"),
        ({"title": "A", "next_steps": [{"text": " "}]}, 400, "Next steps"),
        ({"title": "A\0"}, 400, "NUL"),
        ({"title": "A\ud800"}, 400, "surrogate"),
        ({"title": "A", "description": "x" * 32_000_000}, 413, "30 MB"),
    ],
)
def test_bad_input_names_its_cause_and_makes_nothing(api, body, status, cause):
    response = api.post("/tasks", **body)

    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert not Task.with_deleted.exists()


def test_a_body_that_is_not_json_is_told_so(api):
    response = api.generic("POST", "/api/tasks", "{title:", "application/json")

    assert response.status_code == 400
    assert "not valid JSON" in response.json()["detail"]


def test_text_about_an_escaped_nul_is_ordinary_text(api):
    assert api.post("/tasks", title=r"Handle \u0000").json()["title"] == r"Handle \u0000"


def test_a_patch_changes_only_what_it_sends_and_the_timeline_keeps_the_rest(api, task):
    api.patch(f"/tasks/{task['id']}", description="First")
    api.patch(f"/tasks/{task['id']}", description="Second")
    changed = api.patch(f"/tasks/{task['id']}", description="Second").json()

    assert (changed["title"], changed["repository_ids"]) == (task["title"], task["repository_ids"])
    events = api.get(f"/tasks/{task['id']}/timeline").json()
    assert [event["type"] for event in events] == ["updated", "updated", "created"]
    assert events[0]["data_json"] == {"changes": {"description": {"from": "First", "to": "Second"}}}


def test_a_deleted_task_is_gone_until_it_is_restored(api, task):
    assert api.delete(f"/tasks/{task['id']}").status_code == 204
    assert api.get(f"/tasks/{task['id']}").status_code == 404
    assert api.get("/tasks").json() == []
    assert api.post("/tasks", title="Next").json()["id"] > task["id"]

    assert api.post(f"/tasks/{task['id']}/restore").json()["repository_ids"] == task["repository_ids"]


def test_lists_are_paged_by_a_link_header(api):
    TaskFactory.create_batch(5)

    first = api.get("/tasks?limit=3")
    second = api.get(first["Link"].removeprefix("</api").partition(">")[0])

    assert len({task["id"] for task in first.json() + second.json()}) == 5
    assert "Link" not in second


def test_tasks_are_found_by_words_priority_and_repository(api, task):
    api.post("/tasks", title="Other", summary="About the MENU", priority="high")

    def titles(query):
        return [each["title"] for each in api.get(f"/tasks?{query}").json()]

    assert titles("q=menu") == ["Other", task["title"]]
    assert titles("q=menu+fix") == titles(f"repository_id={task['repository_ids'][0]}") == [task["title"]]
    assert titles("priority=high") == ["Other"]
    assert api.get("/tasks?status=nope").status_code == 400
