"""What the autopilot's report says, and what its buttons do, across several starts."""

import pytest

from tests.agents.workflows.test_autopilot import listed, start, switched_off  # noqa: F401
from tests.support.projects import waiting_for
from tests.support.server import eventually
from tests.support.workflows import agent

TWO_TURNS = {"one": agent(["spend", 1.25], ["say", "Spent"], next="two"), "two": agent(["spend", 1], ["say", "More"])}


def row_of(server, task, name):
    return next((each for each in server.get("/autopilot")[name] if each["task_id"] == task["id"]), None)


@pytest.mark.parametrize("is_on", [True, False])
def test_stopping_now_also_stops_the_work_of_an_earlier_start(flows, server, tmp_path, is_on):
    steps = {"work": {"command": waiting_for(tmp_path)}}
    task, by_hand = flows.new(), flows.enrolled(steps)
    start(flows, steps)
    eventually(lambda: row_of(server, task, "working"))
    server.json("autopilot", "stop")
    start(flows, steps, "--tag", "other")
    if not is_on:
        server.json("autopilot", "stop")

    report = server.json("autopilot", "stop", "--now")

    assert (report["working"], flows.read(task)["status"], flows.read(by_hand)["status"]) == ([], "stopped", "running")
    flows.act(by_hand, "stop")


@pytest.mark.slow
def test_work_that_was_handed_in_waits_for_you_until_it_lands(flows, server):
    task, steps = flows.new("true"), {"work": {"command": "touch done"}}
    start(flows, steps)
    eventually(lambda: flows.status(task) == "in_review")
    assert (listed(server, "waiting"), listed(server, "ended")) == ([task["id"]], [])

    for options in (["--tag", "other"], []):
        server.json("autopilot", "stop")
        start(flows, steps, *options)
        assert "waits for your approval" in row_of(server, task, "waiting")["why"]
    flows.landed(task)
    assert listed(server, "landed") == [task["id"]]


@pytest.mark.slow
def test_a_new_budget_takes_over_the_tasks_that_match_and_the_cost_is_that_of_the_rows(flows, server):
    task = flows.new(tags=["night"])
    first = start(flows, TWO_TURNS, "--budget", "1")
    flows.rest(eventually(lambda: row_of(server, task, "waiting") and task), "parked")
    eventually(lambda: not server.get("/autopilot")["running"])

    other = start(flows, TWO_TURNS, "--tag", "other")
    assert (other["usage"]["cost"], other["waiting"][0]["cost"], flows.read(task)["status"]) == (1.25, 1.25, "parked")
    server.json("autopilot", "stop")
    start(flows, TWO_TURNS, "--tag", "night", "--budget", "5")

    eventually(lambda: flows.read(task)["status"] == "done", 30)
    report, earlier = server.get("/autopilot"), server.get(f"/autopilot?id={first['id']}")
    assert (report["usage"]["cost"], report["waiting"][0]["cost"], report["spent"]) == (2.25, 2.25, 1)
    assert (earlier["spent"], [each["task_id"] for each in earlier["waiting"]]) == (1.25, [task["id"]])


def test_the_new_budget_holds_what_it_took_over(flows, server):
    steps = TWO_TURNS | {"two": TWO_TURNS["two"] | {"next": "three"}, "three": agent(["say", "Too much"])}
    task = flows.new()
    start(flows, steps, "--budget", "1")
    eventually(lambda: row_of(server, task, "waiting") and not server.get("/autopilot")["running"])

    start(flows, steps, "--budget", "0.5")

    eventually(lambda: "budget of $0.50 is spent" in flows.read(task)["reason"], 30)
    assert flows.path(task)[-1] == "three:parked"


def test_a_task_that_changed_no_file_has_not_landed(flows, server):
    task = flows.new("true")
    start(flows, {"work": {"command": "true", "next": "land"}, "land": {"tool": "land"}})
    flows.answer(task, "approve")
    eventually(lambda: flows.read(task)["status"] == "done")

    assert listed(server, "landed") == []
    assert listed(server, "unchanged") == [task["id"]]
