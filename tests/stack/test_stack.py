import json
from datetime import timedelta

import pytest
from django.utils import timezone

from stack.models import StackEntry


@pytest.fixture
def wait(monkeypatch):
    moment = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: moment[0])
    return lambda seconds: moment.insert(0, moment[0] + timedelta(seconds=seconds))


def titles(entries):
    return "".join(entry["task"]["title"] for entry in entries.json())


def entry_of(api, title):
    return next(
        each for each in api.get("/stack").json() + api.get("/stack/history").json() if each["task"]["title"] == title
    )


def test_tasks_join_at_the_bottom_and_pushes_go_where_they_are_told(api, make):
    make("A"), make("B"), make("Z", status="done")

    api.post("/stack", title="C")
    api.post("/stack", line="D #tag", position="next")

    assert titles(api.post("/stack", title="E", position="last")) == "CDABE"
    assert titles(api.post("/stack/reorder", entry_id=entry_of(api, "C")["id"], position=99)) == "DABEC"
    assert titles(api.post(f"/stack/{entry_of(api, 'B')['id']}/promote")) == "BDAEC"
    assert titles(api.post("/stack/pop")) == "DAEC"
    assert entry_of(api, "B")["task"]["status"] == "done"


def test_the_clock_runs_for_the_current_task_and_stops_the_moment_it_is_closed(api, make, wait):
    first, second = make("A"), make("B")
    wait(60)
    api.post("/stack", task_id=second)
    wait(10)
    api.post("/stack", task_id=first)
    wait(5)

    api.patch(f"/tasks/{first}", status="done")
    wait(1000)

    facts = [
        (each["duration"], each["execution_count"], each["is_current"])
        for each in (entry_of(api, "A"), entry_of(api, "B"))
    ]
    assert facts == [(65, 2, False), (1010, 2, True)]


def test_a_reopened_task_comes_back_and_a_removed_one_only_by_a_push(api, make):
    closed, removed, _other = make("A"), make("B"), make("C")
    api.patch(f"/tasks/{closed}", status="cancelled")
    api.delete(f"/stack/{entry_of(api, 'B')['id']}")

    api.patch(f"/tasks/{closed}", status="open")
    api.patch(f"/tasks/{removed}", status="in_progress")

    assert (titles(api.get("/stack")), titles(api.get("/stack/history"))) == ("CA", "B")
    assert titles(api.post("/stack", task_id=removed)) == "BCA"


def test_pushes_rewrite_hardly_any_other_row(api, make):
    for _ in range(30):
        make("x")
    before = dict(StackEntry.objects.values_list("pk", "rank"))

    for number in range(45):
        api.post("/stack", title=chr(65 + number), position="next")

    assert titles(api.get("/stack")) == "x" + "".join(map(chr, range(109, 64, -1))) + "x" * 29
    assert sum(before.get(pk, rank) != rank for pk, rank in StackEntry.objects.values_list("pk", "rank")) == 1


def test_an_empty_stack_has_no_current_task(api):
    assert (api.get("/stack/current").json(), api.post("/stack/pop").json()) == (None, [])


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_closing_a_task_on_the_page_is_undone_with_its_place(api, owner, make, status):
    task = [make(title, status="in_progress") for title in "ABC"][1]

    closed = owner.post(f"/stack/{entry_of(api, 'B')['id']}/status", {"status": status}, headers={"HX-Request": "true"})
    assert (titles(api.get("/stack")), api.task(task)["status"]) == ("AC", status)
    owner.post(json.loads(closed["HX-Trigger"])["done"]["undo"])

    assert (titles(api.get("/stack")), api.task(task)["status"]) == ("ABC", "in_progress")
