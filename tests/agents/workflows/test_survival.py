"""SIGKILL to the whole app, at rest and at work."""

import pytest

from tests.support.overnight import spend_the_night
from tests.support.projects import waiting_for
from tests.support.server import eventually
from tests.support.workflows import agent


def test_after_a_kill_no_gate_is_lost_and_nothing_is_silently_repeated(own_flows, tmp_path):
    flows, server, tasks = own_flows, own_flows.server, {}
    for name in ("gate", "command", "repeatable", "agent"):
        (folder := tmp_path / name).mkdir()
        command = f"echo >> '{folder}/second'; {waiting_for(folder)}"
        second = {
            "gate": {"gate": "Go?"},
            "command": {"command": command},
            "repeatable": {"command": command, "repeatable": True},
            "agent": agent(["shell", f"touch '{folder}/reached'"], ["wait_for", str(folder / "go")]),
        }[name]
        tasks[name] = flows.enrolled(
            {"first": {"command": f"echo >> '{folder}/first'", "next": "second"}, "second": second}
        )
        eventually(lambda name=name: (tmp_path / name / "reached").exists() or server.get("/gates") * (name == "gate"))
    gate = server.gate(tasks["gate"])

    server.process.kill()
    eventually(lambda: not server.processes())
    for name in tasks:
        (tmp_path / name / "go").touch()
    server.start()

    assert "cut off midway" in flows.rest(tasks["command"], "parked")["reason"]
    assert server.gate(tasks["gate"]) == gate
    flows.answer(tasks["gate"], "approve")
    for name in ("gate", "repeatable", "agent"):
        flows.rest(tasks[name], "done")
    assert [len((tmp_path / name / "first").read_text()) for name in tasks] == [1, 1, 1, 1]
    assert [len((tmp_path / name / "second").read_text()) for name in ("command", "repeatable")] == [1, 2]
    assert "workflow_step_repeated" in [
        each["type"] for each in server.get(f"/tasks/{tasks['repeatable']['id']}/timeline")
    ]
    assert len(flows.runs(tasks["agent"])) == 1


@pytest.mark.slow
def test_a_short_night(own_server):
    night = spend_the_night(own_server, task_count=10, seed=1, seconds_between_kills=3)

    assert night.problems == []
    assert night.fates["landed"] >= 2
    assert night.kills.total() >= 2
