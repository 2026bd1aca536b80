"""SIGKILLs the app's processes at random while agents work, and checks what is left."""

import contextlib
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import httpx
import psutil

from tests.support.server import eventually

RUNS_AT_ONCE = 4
NUMBERS = 120
# Starting the app again takes the longest, so it is drawn the least.
VICTIMS = {"worker": 8, "guard": 2, "cluster": 2, "cluster child": 2, "web": 3, "supervisor": 2}


@dataclass
class Outcome:
    kills: Counter = field(default_factory=Counter)
    runs: int = 0
    retries: int = 0
    events: int = 0
    problems: list = field(default_factory=list)


def wreak_havoc(server, kills, seed):
    draw, outcome, seen = random.Random(seed), Outcome(), {}
    server.env["AGENTIC_JOB_RETRIES"] = "1000"
    server.start().add_scripted_agent(is_default=True)
    tasks = [server.new_task() for _ in range(RUNS_AT_ONCE)]
    for task in tasks:
        (server.home / str(task["id"])).mkdir()

    for kind in draw.choices(list(VICTIMS), list(VICTIMS.values()), k=kills):
        eventually(lambda: _keep_busy(server, tasks, seen))
        time.sleep(draw.uniform(0, 0.8))
        eventually(lambda kind=kind: _keep_busy(server, tasks, seen) and kill(server, kind, draw))
        outcome.kills[kind] += 1

    eventually(lambda: not server.get("/runs?status=active"), 300)
    for run in server.get("/runs?limit=1000"):
        _check(run, server.events(run), seen.get(run["id"], []), outcome)
    if any(server.home.glob("*/overlap")):
        outcome.problems.append("a folder had two live agents")
    outcome.problems += leftovers(server)
    return outcome


def leftovers(server):
    """Of the agents once each that the app lists has been ended, and of anything once this has stopped the app."""
    for agent in server.get("/live-agents"):
        server.http.delete(f"/api/live-agents/{agent['id']}")
    eventually(lambda: not server.get("/live-agents"))
    found = [
        f"left by the runs: {each}"
        for each in server.processes()
        if "scripted_agent" in " ".join(each.info["cmdline"] or []) or each.info["name"] == "sleep"
    ]
    server.stop()
    with contextlib.suppress(AssertionError):
        eventually(lambda: not server.processes(), 5)
    return found + [f"left by the app: {each.info['cmdline']}" for each in server.processes()]


def _keep_busy(server, tasks, seen):
    """Note what a reader has been shown, give each idle task a run, and say whether an agent is at work."""
    try:
        active = server.get("/runs?status=active")
        for run in active:
            seen[run["id"]] = server.events(run)
        for task in [task for task in tasks if task["id"] not in {run["task_id"] for run in active}]:
            steps = ["alone", str(server.home / str(task["id"]))], ["linger"], ["count", NUMBERS, 0.02], ["say", "Done"]
            # Every other turn goes to the agent that is still up. The others leave it idle, with its command.
            server.prompt(task, ["recount"], *steps, new_session=bool(len(seen) % 2))
    except httpx.TransportError:
        return False
    return any(run["status"] == "running" for run in active)


def kill(server, kind, draw):
    if kind == "supervisor":
        server.process.kill()
        server.process.wait()
        return server.start()
    try:
        cluster = server.child("runs")
        children = cluster.children() if cluster else []
        candidates = {
            "worker": [each for each in children if each.children()],
            "guard": [
                guard for each in children for guard in each.children() if "guard.py" in " ".join(guard.cmdline())
            ],
            "cluster": [cluster],
            "cluster child": [each for each in children if not each.children()],
            "job worker": jobs.children() if (jobs := server.child("jobs")) else [],
            "web": [server.child("agentic_site.server.web")],
        }[kind]
        victim = draw.choice(candidates or [None])
        return victim and not victim.kill()
    except psutil.NoSuchProcess:
        return False


def _check(run, events, seen, outcome):
    outcome.runs += 1
    outcome.retries += run["attempt"] - 1
    outcome.events += len(events)
    numbers = [
        int(each) for event in events if event["type"] == "message" for each in re.findall(r"\d+", event["text"])
    ]
    # What an agent said in the instant of a kill was never stored, so numbers may be missing there and only there.
    gaps = sum(later != earlier + 1 for earlier, later in pairwise([0, *numbers, NUMBERS + 1]))
    faults = {
        f"ended as {run['status']}: {run['error']}": run["status"] != "succeeded",
        "has a gap or a double in seq": [event["seq"] for event in events] != list(range(1, len(events) + 1)),
        "lost or changed an event that was stored": events[: len(seen)] != seen,
        "repeats its transcript": numbers != sorted(set(numbers)) or any("REPLAYED" in each["text"] for each in events),
        "lacks output from between kills": gaps > run["attempt"] - 1,
        "has no checkpoints": not (run["before_checkpoint_id"] and run["after_checkpoint_id"]),
    }
    outcome.problems += [f"run {run['id']} {fault}" for fault, is_there in faults.items() if is_there]
