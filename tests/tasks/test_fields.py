"""Tags, deadlines, comments, metadata, subtasks and stale edits."""

import pytest

from tasks.models import Task


def test_tags_match_in_any_case_and_keep_their_first_spelling(api, make):
    first = make(tags=["Équipe", " #bug ", "BUG"])
    second = make(tags=["e\u0301quipe, ci"])

    assert (api.task(first)["tags"], api.task(second)["tags"]) == (["bug", "Équipe"], ["ci", "Équipe"])
    assert api.ids("/tasks?tag=ÉQUIPE") == [second, first]
    assert api.ids("/tasks?tag=équipe&tag=Bug") == [first]
    api.patch(f"/tasks/{first}", add_tags=["new"], remove_tags=["BUG"])
    api.delete(f"/tasks/{second}")
    assert api.get("/tags").json() == [{"name": "new", "count": 1}, {"name": "Équipe", "count": 1}]


def test_a_title_is_taken_as_it_is_and_a_line_is_read(api):
    assert api.post("/tasks", title="Fix #bug !high").json()["title"] == "Fix #bug !high"
    task = api.post("/tasks", line="Fix #bug !high", tags=["ci"]).json()
    assert (task["title"], task["tags"], task["priority"]) == ("Fix", ["bug", "ci"], "high")


def test_deadlines_are_listed_soonest_first_with_the_overdue_and_without_the_closed(api, make):
    soon, overdue, far = make(deadline="in 3 days"), make(deadline="2020-01-01"), make(deadline="in 20 days")
    make(deadline="tomorrow", status="done")

    assert api.ids("/tasks/deadlines") == [overdue, soon]
    assert api.ids("/tasks/deadlines?within_days=30") == [overdue, soon, far]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"tags": ["x" * 51]}, "at most 50 characters"),
        ({"tags": [str(number) for number in range(51)]}, "at most 50 tags"),
        ({"metadata": {"k": "x" * 70_000}}, "64,000 characters"),
        ({"metadata": {"": 1}}, "1 to 100 characters"),
        ({"metadata": {"k": float("nan")}}, "NaN"),
        ({"checks": [{"text": "x" * 2001}]}, "at most 2000 characters"),
        ({"checks": [{"text": "A", "kind": "wish"}]}, "one of criterion"),
        ({"people": ["x" * 201]}, "at most 200 characters"),
        ({"deadline": "01/02/2027"}, "2 Jan 2027 or 1 Feb 2027"),
        ({"before_ids": [99]}, "no task 99"),
        ({"parent_id": 99}, "no task 99"),
    ],
)
def test_a_bad_field_names_its_cause_and_makes_nothing(api, fields, cause):
    assert cause in api.post("/tasks", title="A", **fields).json()["detail"]
    assert api.get("/tasks").json() == api.get("/stack").json() == api.get("/people").json() == []


def test_metadata_changes_only_the_keys_named(api, owner, make):
    pk = make(metadata={"items": 1, "old": True})

    assert api.patch(f"/tasks/{pk}/metadata", set={"visits": {"dev": 2}}, unset=["old"]).json() == {
        "items": 1,
        "visits": {"dev": 2},
    }
    assert "no metadata “old”" in api.patch(f"/tasks/{pk}/metadata", unset=["old"]).json()["detail"]
    assert "visits" in owner.get(f"/task/{pk}").text


def test_comments_carry_their_actor_and_an_agent_cannot_touch_a_person_s(api, agent_api, make):
    pk = make()
    mine, its = (client.post(f"/tasks/{pk}/comments", text="Hello").json() for client in (api, agent_api))

    assert (mine["actor"], its["actor"]) == ("human", "agent")
    assert agent_api.patch(f"/comments/{mine['id']}", text="Approved").status_code == 403
    assert agent_api.delete(f"/comments/{mine['id']}").status_code == 403
    assert agent_api.delete(f"/comments/{its['id']}").status_code == 204
    assert api.ids(f"/tasks/{pk}/comments") == [mine["id"]]


def test_an_edit_on_a_stale_text_is_refused_and_one_on_the_present_text_is_not(api, make):
    pk = make(description="One\ntwo")

    assert api.patch(f"/tasks/{pk}", description="Theirs", expected={"description": "One\r\ntwo"}).status_code == 200
    assert api.patch(f"/tasks/{pk}", description="Mine", expected={"description": "One\ntwo"}).status_code == 412
    assert api.task(pk)["description"] == "Theirs"


def test_a_task_cannot_be_part_of_itself(api, make, repository):
    top = make(repository_ids=[repository["id"]])
    bottom = make(parent_id=(middle := make(parent_id=top)))

    assert f"#{top} → #{bottom} → #{middle} → #{top}" in api.patch(f"/tasks/{top}", parent_id=bottom).json()["detail"]
    assert (api.ids(f"/tasks?parent_id={top}"), api.task(bottom)["repository_ids"]) == ([middle], [repository["id"]])


def test_a_list_of_over_a_thousand_tasks_has_their_links(api, make, repository):
    first = make(tags=["a"], people=["Ada"], repository_ids=[repository["id"]])
    Task.objects.bulk_create(Task(title="Filler") for _ in range(1001))

    rows = api.get("/tasks?limit=2000").json()

    assert len(rows) == 1002
    assert rows[-1] == api.get("/tasks?tag=a").json()[0]
    assert (rows[-1]["id"], rows[-1]["tags"], rows[-1]["repository_ids"]) == (first, ["a"], [repository["id"]])


def test_a_field_wins_over_a_mark_and_a_huge_id_is_refused(api):
    assert api.post("/tasks", line="Marks !low", priority="urgent").json()["priority"] == "urgent"
    assert {api.get(f"/tasks?{name}={10**30}").status_code for name in ("parent_id", "repository_id")} == {400}
