"""A gate that lands work, while a check without a command is not ticked."""

import pytest

from agentic_site.client.tui import writes
from tests.support.server import eventually


@pytest.fixture
def task(morning):
    return morning.night("Add soup", ["write", "soup", "hot"], checks=[{"text": "It reads well"}])


def test_a_plain_approval_is_refused_and_costs_no_turn(morning, server, task):
    gate = server.gate(task)

    answer = server.http.post(f"/api/gates/{gate['id']}/approve", json={"note": "Fine"})

    assert (answer.status_code, "not ticked: It reads well" in answer.json()["detail"]) == (409, True)
    assert (server.gate(task)["id"], len(morning.runs(task))) == (gate["id"], 1)
    assert server.get(f"/tasks/{task['id']}/comments") == []


def test_the_inbox_and_the_tui_offer_to_tick_it_and_that_lands(morning, server, task):
    [entry] = [each for each in server.get("/inbox")["suggestions"] if each["task_id"] == task["id"]]
    yes, no = writes.answers(server.gate(task))
    assert (entry["actions"][0]["label"], yes.label, no.label) == ("Tick and approve", "Tick and approve", "Send back")
    assert entry["actions"][0]["tick"] == yes.body["tick"]

    server.post(yes.path, **yes.body)

    morning.rest(task, "done")
    assert (morning.log()[0], len(morning.runs(task))) == ("Add soup", 1)
    assert [each["met_by"] for each in morning.checks(task) if not each["command"]] == ["human"]


def test_sending_it_back_names_the_check_to_the_agent(morning, task):
    morning.answer(task, "reject")

    eventually(lambda: len(morning.runs(task)) == 2)
    morning.rest(task, "waiting")
    assert "not ticked" in morning.read(task)["visits"][2]["output"]
    assert "It reads well" in morning.runs(task)[1]["prompt"]


def test_a_tick_of_another_tasks_check_answers_nothing(morning, server, task):
    other = morning.checks(morning.new(checks=[{"text": "Other"}]))[0]

    answer = server.http.post(f"/api/gates/{server.gate(task)['id']}/approve", json={"tick": [other["id"]]})

    assert (f"has no check {other['id']}" in answer.json()["detail"], server.gate(task)["state"]) == (True, "open")


def test_a_parked_landing_follows_a_check_that_is_added_later(morning, server):
    task = morning.enrolled({"write": {"command": "echo hot > soup", "next": "land"}, "land": {"tool": "land"}})
    morning.rest(task, "parked")

    check = server.post(f"/tasks/{task['id']}/checks", text="It reads well")

    assert server.gate(task)["detail"]["unticked"] == [{"id": check["id"], "text": "It reads well"}]
    assert server.http.post(f"/api/gates/{server.gate(task)['id']}/approve").status_code == 409
    assert "not ticked: It reads well" in server.cli("workflow", "resume", task["id"]).stderr
    morning.answer(task, "approve", tick=[check["id"]])
    morning.rest(task, "done")
