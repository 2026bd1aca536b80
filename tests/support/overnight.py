"""A night of autopilot on a real repository, with an agent that errs and an app that is killed at random."""

import contextlib
import random
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx

from tests.support import chaos
from tests.support.repositories import git
from tests.support.server import eventually, script
from tests.support.workflows import Flows

VICTIMS = {"worker": 4, "guard": 2, "cluster": 2, "cluster child": 4, "job worker": 1, "web": 1, "supervisor": 2}
# In turn, so that a short night has each. Only the last two never come right.
HABITS = ["conflicts", "conflicts", "errs once", "takes a seat", "takes a seat", "hangs", "errs"] + ["is right"] * 8
CHECK = """\
import glob, importlib
parts = [importlib.import_module(name[:-3]) for name in glob.glob("part*.py")]
assert all(part.NUMBER == int(part.__name__[4:]) for part in parts), "a part is wrong"
assert len({part.SEAT for part in parts}) == len(parts), "two parts have one seat"
assert "<<<<" not in open("log.txt").read()
"""
PYTHON = f"'{sys.executable}' -BS"
STEPS = {
    "dev": {"agent": "Do the task.", "max_visits": 6, "timeout": "12s", "next": "verify"},
    "verify": {"tool": "verify", "next": {"passed": "note", "failed": "dev"}},
    "note": {"command": 'echo "$AGENTIC_TASK_ID" >> "$HOME/notes"', "next": "land"},
    "land": {"tool": "land", "next": {"passed": "cleanup", "failed": "dev"}},
    "cleanup": {"tool": "cleanup"},
}


@dataclass
class Night:
    kills: Counter = field(default_factory=Counter)
    fates: Counter = field(default_factory=Counter)
    reasons: Counter = field(default_factory=Counter)
    visits: int = 0
    problems: list = field(default_factory=list)


def hand_over(server, task_count, draw):
    """The evening's backlog, with the autopilot on."""
    flows = Flows(server, {"check.py": CHECK, "log.txt": "Start\n"}, [f"{PYTHON} check.py"])
    tasks = []
    for number in range(task_count):
        blockers = draw.sample(tasks, min(len(tasks), draw.choice([0, 1, 1, 2]))) if number >= 7 else []
        tasks.append(_task(flows, number, HABITS[number % len(HABITS)], blockers))
    server.post("/autopilot/start", workflow=flows.define(STEPS), max=4, repository_id=flows.id)
    return flows, tasks


def judge(flows, tasks, night):
    """Once it is morning."""
    server = flows.server
    eventually(lambda: _is_over(server) and not server.get("/runs?status=active"), 60 + 20 * len(tasks))
    _check_tasks(flows, tasks, night)
    _check_main(flows, tasks, night)
    night.problems += ["a folder had two live agents"] * any(server.home.glob("task*/overlap"))


def spend_the_night(server, task_count, seed, seconds_between_kills):
    draw, night = random.Random(seed), Night()
    server.env["AGENTIC_JOB_RETRIES"] = "5"
    server.start().add_scripted_agent(is_default=True)
    flows, tasks = hand_over(server, task_count, draw)

    has_failed = False
    while not _is_over(server):
        time.sleep(draw.uniform(0, 2 * seconds_between_kills))
        (kind,) = draw.choices(list(VICTIMS), list(VICTIMS.values()))
        has_failed |= "Traceback" in server.log.read_text()  # A restart begins a new log.
        night.kills[kind] += bool(chaos.kill(server, kind, draw))
        assert night.kills.total() < 40 * task_count, server.get("/autopilot")

    judge(flows, tasks, night)
    night.problems += ["the app logged a failure"] * (has_failed or "Traceback" in server.log.read_text())
    night.problems += chaos.leftovers(server)
    return night


def _task(flows, number, habit, blockers):
    (own := flows.server.home / f"task{number}").mkdir()
    imports = "".join(f"import part{each['number']}\n" for each in blockers)

    def part(value=number, seat=number):
        return ["write", f"part{number}.py", f"{imports}NUMBER, SEAT = {value}, {seat}\n"]

    catch_up = "git add -A; git commit -qm Work; git merge -q --no-edit -X theirs main; true"
    log = f"grep -qx {number} log.txt || echo {number} >> log.txt"
    steps = {
        "conflicts": [part(), ["shell", log], ["sleep", 1]],
        "errs once": [part(), ["once", str(own / "erred"), [part(value=-1)]]],
        # Two of these pass alone, and fail together.
        "takes a seat": [part(), ["once", str(own / "sat"), [part(seat=-1)]], ["sleep", 1]],
        "hangs": [["say", "Hm"], ["hang"]],
        "errs": [part(value=-1)],
        "is right": [part()],
    }[habit]
    description = script(["alone", str(own)], ["linger"], ["shell", catch_up], *steps, ["spend", 0.01], ["say", "Done"])
    command = f"{PYTHON} -c 'import part{number} as part; assert part.NUMBER == {number}'"
    task = flows.new(
        command, title=f"Part {number}", description=description, before_ids=[each["id"] for each in blockers]
    )
    return task | {"number": number, "habit": habit, "blockers": blockers, "command": command}


def _is_over(server):
    with contextlib.suppress(httpx.TransportError):
        report = server.get("/autopilot")
        is_tidy = all(each["status"] != "running" for each in server.get("/enrollments?active=true&limit=1000"))
        return is_tidy and not report["working"] and not report["ready"]
    return False


def _check_tasks(flows, tasks, night):
    server, fates = flows.server, {}
    notes = Counter((server.home / "notes").read_text().split())
    reported = {
        row["task_id"]: name
        for name, rows in server.get("/autopilot").items()
        if isinstance(rows, list)
        for row in rows
    }
    for task in tasks:
        status, gates = flows.status(task), server.get(f"/gates?task_id={task['id']}")
        is_held_up = status == "blocked" and any(
            fates[each["id"]] in ("waiting", "blocked") for each in task["blockers"]
        )
        fate = "landed" if status == "done" else "waiting" if gates else "blocked" if is_held_up else "lost"
        fates[task["id"]] = fate
        night.fates[fate] += 1
        night.reasons.update(each["detail"]["reason"].partition(".")[0] for each in gates)
        visits = [] if status == "blocked" else flows.read(task)["visits"]
        night.visits += len(visits)
        faults = {
            f"is {status}, with no gate": fate == "lost",
            f"is reported as {reported.get(task['id'])}": reported.get(task["id"]) != fate,
            "has several gates, or one with no reason": len(gates) > 1
            or any(not each["detail"]["reason"] for each in gates),
            "ran a command more often than it visited it": notes[str(task["id"])]
            > sum(each["step"] == "note" for each in visits),
            "landed although it cannot be right": fate == "landed" and task["habit"] in ("errs", "hangs"),
            "has more or fewer changes than landings": len(flows.changes(task)) != (fate == "landed"),
            "did not land exactly once": flows.log().count(task["title"]) != (fate == "landed"),
            "kept its worktree": fate == "landed" and flows.worktrees(task),
        }
        night.problems += [
            f"task {task['id']} ({task['habit']}) {fault}" for fault, is_there in faults.items() if is_there
        ]


def _check_main(flows, tasks, night):
    """Every commit, in a clone, by the repository's check and its own task's."""
    copy, commands = flows.server.home / "copy", {task["title"]: task["command"] for task in tasks}
    git(flows.server.home, "clone", "--quiet", str(flows.checkout), str(copy))
    for commit, title in (line.split(" ", 1) for line in flows.log("%H %s")[:-2]):
        git(copy, "checkout", "--quiet", commit)
        if subprocess.run(
            f"{PYTHON} check.py && {commands[title]}", shell=True, cwd=copy, capture_output=True
        ).returncode:
            night.problems.append(f"the commit “{title}” fails its checks")
    night.problems += ["the checkout is not clean"] * bool(git(flows.checkout, "status", "--short"))
