"""Landings in a train and checked ahead, each beside the same landings one at a time. Settings are the defaults."""

import sys
import time

from tests.bench.measuring import Figure
from tests.support.server import eventually, script
from tests.support.workflows import Flows

NO_BAD = "! grep -rq bad parts"
WAITING = "sleep 4"
COMPUTING = f"'{sys.executable}' -c 'import time; all(time.process_time() < 4 for _ in iter(int, 1))'"


def _project(server, width, check=WAITING):
    project = Flows(server, {"parts/0": "fine\n"}, [f"{check} && {NO_BAD}"])
    server.patch(f"/repositories/{project.id}/rules", width=width)
    return project


def _queued(server, width, check=WAITING, bad=None, **recipe):
    """Land eight tasks that have never been checked. Return the seconds, and how often each was checked."""
    project = _project(server, width, check)
    tasks = [project.task({f"parts/{n}": "bad" if n == bad else "fine"}) for n in range(1, 9)]
    server.patch(f"/repositories/{project.id}/recipe", setup="sleep 3", **recipe)
    began = time.monotonic()
    landings = [project.start("land", task) for task in tasks]
    eventually(lambda: server.get(f"/landings/{landings[-1]['id']}")["ended_at"], 200)
    seconds = time.monotonic() - began
    assert [project.ended(each)["status"] == "succeeded" for each in landings] == [n != bad for n in range(1, 9)]
    return seconds, [len(project.runs_of(task)) for task in tasks]


def train(server):
    """Eight landings with a setup of 3 s and a check of 4 s."""
    server.with_defaults().start()
    yield Figure("width 1, a setup each", _queued(server, 1, teardown="true")[0], "s")
    yield Figure("width 1, the setup kept", _queued(server, 1)[0], "s")
    yield Figure("width 8", _queued(server, 8)[0], "s", at_most=16)
    seconds, runs = _queued(server, 8, bad=5)
    yield Figure(f"width 8, the fifth fails (runs of each: {runs})", seconds, "s")
    yield Figure("checks run again ahead of the failure", sum(runs[:4]) - 4, at_most=0)
    for width in (1, 2, 8):
        yield Figure(f"a check that computes for 4 s, width {width}", _queued(server, width, COMPUTING)[0], "s")


def ahead(server):
    """Twenty tasks at the gate of `quick-fix`, approved in order, each once the last has landed."""
    server.with_defaults().start().add_scripted_agent(is_default=True)
    for is_ahead in (False, True):
        server.patch("/settings", check_ahead="idle" if is_ahead else "never")
        project = _project(server, 2 if is_ahead else 1)
        steps = [script(["write", f"parts/{n}", "fine"], ["say", "Done"]) for n in range(1, 21)]
        tasks = [project.new(description=each, workflow="quick-fix") for each in steps]
        for task in tasks:
            project.rest(task, "waiting", 300)
        tasks.sort(key=lambda task: server.gate(task)["created_at"])
        if is_ahead:
            eventually(lambda: any(each["status"] == "succeeded" for each in project.trials(tasks[-1])), 900)  # noqa: B023
        before, times = sum(len(project.runs_of(task)) for task in tasks), []
        for task in tasks:
            gate, began = server.gate(task), time.monotonic()
            server.post(f"/gates/{gate['id']}/approve")
            while project.status(task) != "done":
                time.sleep(0.03)
            times.append(time.monotonic() - began)
        name, ran = "checked ahead" if is_ahead else "not", sum(len(project.runs_of(task)) for task in tasks) - before
        yield Figure(f"{name}: from approval to done, mean", sum(times) / 20, "s", at_most=1 if is_ahead else None)
        yield Figure(f"{name}: slowest", max(times), "s", at_most=1 if is_ahead else None)
        yield Figure(f"{name}: checks run", ran, at_most=0 if is_ahead else None)
