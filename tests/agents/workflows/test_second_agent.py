"""The autopilot's second agent, which takes over at a usage limit."""

import pytest

from tests.agents.workflows.test_autopilot import handed_in, start, switched_off  # noqa: F401
from tests.support.server import eventually, script


def limited(seconds):
    error = {"code": 429, "message": f"Usage limit reached. Try again in {seconds} seconds."}
    return script(["write", "half.txt", "begun"], ["answer", {"error": error}])


def waits_for_limit(server):
    return eventually(lambda: any("usage limit" in each["why"] for each in server.get("/autopilot")["working"]))


def test_it_goes_on_in_the_same_worktree_and_later_tasks_start_with_it(flows, server):
    first = server.add_scripted_agent(default=limited(7200), name="First")
    second = server.add_scripted_agent(default=script(["write", "rest.txt", "done"]), name="Second")
    cut_off, later = flows.new(priority="high"), flows.new()

    start(flows, {"work": {"agent": "Do it"}}, "--max", "1", "--harness-id", first, "--fallback-harness-id", second)

    eventually(lambda: len(handed_in(server)) == 2)
    runs = flows.runs(cut_off)
    assert [(each["harness_id"], each["status"]) for each in runs] == [(first, "cancelled"), (second, "succeeded")]
    assert {"half.txt", "rest.txt"} <= {each.name for each in flows.folder(cut_off).iterdir()}
    (only,) = flows.runs(later)
    assert ["Another agent has worked" in each["prompt"] for each in (runs[1], only)] == [True, False]
    assert [each["agents"] for each in server.get("/autopilot")["waiting"]] == [["First", "Second"], ["Second"]]
    assert "First, Second" in server.cli("autopilot", "status", "--format", "text").stdout
    assert "so Second takes over" in str(server.get(f"/tasks/{cut_off['id']}/timeline"))


@pytest.mark.parametrize(("seconds", "is_named"), [(120, False), (7200, True)])
def test_a_short_limit_and_a_step_that_names_its_agent_are_waited_out(flows, server, seconds, is_named):
    first, second = server.add_scripted_agent(default=limited(seconds)), server.add_scripted_agent()
    task, step = flows.new(), {"agent": "Do it"} | ({"harness": first} if is_named else {})

    start(flows, {"work": step}, "--harness-id", first, "--fallback-harness-id", second)

    waits_for_limit(server)
    other = flows.new()
    eventually(lambda: flows.runs(other))
    assert [each["harness_id"] for one in (task, other) for each in flows.runs(one)] == [first, first]


def test_with_both_at_their_limits_it_waits(flows, server):
    first, second = (server.add_scripted_agent(default=limited(7200)) for _each in range(2))
    task = flows.new()

    start(flows, {"work": {"agent": "Do it"}}, "--harness-id", first, "--fallback-harness-id", second)

    eventually(lambda: server.get(f"/harnesses/{second}")["held_until"])
    waits_for_limit(server)
    assert [(each["harness_id"], each["status"]) for each in flows.runs(task)] == [
        (first, "cancelled"),
        (second, "queued"),
    ]


def test_it_must_be_another_agent(server):
    one = server.add_scripted_agent()
    options = ("--workflow", "quick-fix", "--harness-id", one, "--fallback-harness-id", one)

    assert "must be another" in server.cli("autopilot", "start", *options).stderr
