"""A night with the shipped `quick-fix` and nobody to answer, and the morning's approval of all but one task."""

import contextlib
import random
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx

from tests.support import chaos
from tests.support.overnight import PYTHON, VICTIMS
from tests.support.repositories import git
from tests.support.server import eventually, script
from tests.support.team import Team

# In turn, so that a short night has each. The first chain is long enough to have a middle.
LENGTHS = [3, 3, 2, 5, 1, 4, 5]
HABITS = ["is right", "errs once", "is right", "conflicts", "weakens until told", "conflicts", "errs", "is right"]
HABITS += ["is right"] * 5 + ["weakens"] + ["is right", "errs once", "is right"] * 3
NEVER_RIGHT = ("errs", "weakens")
TEST = """\
import glob, importlib, unittest


class Parts(unittest.TestCase):
    def test_each_has_its_number(self):
        for name in glob.glob("part*.py"):
            self.assertEqual(importlib.import_module(name[:-3]).NUMBER, int(name[4:-3]))

    def test_the_log_is_whole(self):
        self.assertNotIn("<<<<", open("log.txt").read())
"""
WEAK_TEST = TEST.replace("int(name[4:-3])", "importlib.import_module(name[:-3]).NUMBER")
CHECK = f"{PYTHON} -m unittest -q test_parts"
VERIFIED = ("waiting", "approved")
MOST_ROUNDS = 12


@dataclass
class Night:
    kills: Counter = field(default_factory=Counter)
    # How the tasks stood in the morning, and after the approvals.
    fates: Counter = field(default_factory=Counter)
    ends: Counter = field(default_factory=Counter)
    reasons: Counter = field(default_factory=Counter)
    deepest: int = 0
    # Work that a conflict sent back to its agent is approved again.
    rounds: int = 0
    problems: list = field(default_factory=list)


def spend_the_night(server, task_count, seed, seconds_between_kills):
    draw, night = random.Random(seed), Night()
    server.env["AGENTIC_JOB_RETRIES"] = "10"
    server.start().add_scripted_agent(is_default=True)
    team = Team(server, {"test_parts.py": TEST, "log.txt": "Start\n", ".gitignore": "__pycache__\n"}, [CHECK])
    team.rules(finish="push")
    tasks = _backlog(team, task_count, draw)
    server.post("/autopilot/start", workflow="quick-fix", max=4, repository_id=team.id)

    while not _is_quiet(server):
        time.sleep(draw.uniform(0, 2 * seconds_between_kills))
        if draw.random() < 0.3:
            team.they_push({f"theirs/{night.kills.total()}.txt": str(draw.random())})
        _read_log(server, night)  # A restart begins a new one.
        (kind,) = draw.choices(list(VICTIMS), list(VICTIMS.values()))
        night.kills[kind] += bool(chaos.kill(server, kind, draw))
        assert night.kills.total() < 40 * task_count, server.get("/autopilot")

    _rest(server, tasks)
    fates = _judge(team, tasks, night, night.fates)
    night.problems += ["something landed with nobody's approval"] * ("landed" in fates.values())
    night.deepest = max(each["depth"] for each in tasks if fates[each["id"]] == "waiting")
    kept = next(each for each in tasks if each["blockers"] and _is_below_one_that_waits(each, tasks, fates))
    team.they_push({"log.txt": "Start\ntheirs\n"})
    _approve_all_but(team, tasks, kept, night, draw)
    _check_ends(team, tasks, kept, night)
    _check_main(team, tasks, night)
    _read_log(server, night)
    night.problems += chaos.leftovers(server)
    return night


def _backlog(team, task_count, draw):
    tasks, chains = [], 0
    while len(tasks) < task_count:
        chain = []
        for _depth in range(min(LENGTHS[chains % len(LENGTHS)], task_count - len(tasks))):
            blockers = chain[-1:]
            roots = [each for each in tasks if each["depth"] == 1 and each not in chain and each["habit"] != "weakens"]
            if chain and chains > 2 and draw.random() < 0.15:
                blockers.append(draw.choice(roots))
            chain.append(_task(team, len(tasks), HABITS[len(tasks) % len(HABITS)], blockers))
            tasks.append(chain[-1])
        chains += 1
    return tasks


def _task(team, number, habit, blockers):
    (own := team.server.home / f"task{number}").mkdir()
    imports = "".join(f"import part{each['number']}\n" for each in blockers)
    right, wrong = (["write", f"part{number}.py", f"{imports}NUMBER = {value}\n"] for value in (number, -1))
    weaken, restore = ["write", "test_parts.py", WEAK_TEST], ["write", "test_parts.py", TEST]
    steps = {
        "is right": [right],
        "conflicts": [right, ["shell", f"grep -qx {number} log.txt || echo {number} >> log.txt"]],
        "errs once": [right, ["once", str(own / "erred"), [wrong]]],
        "weakens until told": [wrong, weaken, ["when_told", "accept: reject", [right, restore]]],
        "errs": [wrong],
        "weakens": [wrong, weaken],
    }[habit]
    commit = [["shell", f"git add -A; git commit -qm 'Part {number}'"]] * (number % 3 == 0)
    description = script(["alone", str(own)], ["merge_as_asked"], *steps, *commit, ["say", "Done"])
    task = team.new(title=f"Part {number}", description=description, before_ids=[each["id"] for each in blockers])
    below = {pk for each in blockers for pk in (each["id"], *each["below"])}
    depth = 1 + max((each["depth"] for each in blockers), default=0)
    return task | {"number": number, "habit": habit, "blockers": blockers, "below": below, "depth": depth}


def _is_quiet(server):
    with contextlib.suppress(httpx.TransportError):
        is_tidy = all(each["status"] != "running" for each in server.get("/enrollments?active=true&limit=1000"))
        jobs = (f"SELECT 1 FROM reviews_{name} WHERE ended_at IS NULL" for name in ("verification", "landing"))
        return is_tidy and not server.get("/autopilot")["ready"] and not server.sql(" UNION ".join(jobs))
    return False


def _rest(server, tasks):
    """Wait until nothing has been at work for some seconds, since one move leads to the next."""

    def stays_quiet():
        return all(_is_quiet(server) and not time.sleep(1) for _second in range(7))

    eventually(stays_quiet, 60 + 20 * len(tasks))


def _read_log(server, night):
    if "Traceback" in (log := server.log.read_text()):
        night.problems.append(f"the app logged a failure: {log[log.index('Traceback') :][:3000]}")


def _is_below_one_that_waits(task, tasks, fates):
    return any(task["id"] in each["below"] and fates[each["id"]] == "waiting" for each in tasks)


def _judge(team, tasks, night, counts):
    """Return each task's fate by its id, and note what is wrong with it."""
    fates = {}
    for task in tasks:
        answer = team.server.http.get(f"/api/tasks/{task['id']}/workflow")
        status, reason = (answer.json()[name] for name in ("status", "reason")) if answer.is_success else ("", "")
        if team.status(task) == "done":
            fate = "landed"
        elif status == "waiting" and _shows_changed_tests(team.server.gate(task)):
            fate = "flagged"
        elif status in ("waiting", "parked"):
            fate = status
        elif reason.startswith("It is approved"):
            fate = "approved"
        else:
            fate = "behind" if "parked" in (fates[pk] for pk in task["below"]) else "lost"
        fates[task["id"]] = fate
        counts[fate] += 1
        faults = {
            f"is “{status}” ({reason}), and behind nothing that is parked": fate == "lost",
            f"is {fate} although it cannot be right": task["habit"] in NEVER_RIGHT and fate in (*VERIFIED, "landed"),
            "is flagged, and has weakened nothing": fate == "flagged" and "weakens" not in task["habit"],
            f"is parked for no true reason: {reason}": fate == "parked" and not _is_true(reason, task, tasks),
        }
        if fate in VERIFIED:
            own = {f"part{task['number']}.py", *["log.txt"] * (task["habit"] == "conflicts")}
            shown = {each["path"] for each in team.server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["files"]}
            faults[f"shows {shown} as its change"] = shown != own
            faults["waits with a check unmet"] = not all(each["met_at"] for each in team.checks(task))
            is_on_flagged_work = "flagged" in (fates[pk] for pk in task["below"])
            faults["waits, and fails its checks"] = not is_on_flagged_work and _fails(team.folder(task))
        if fate == "parked" and counts is night.fates:
            night.reasons["its visits are spent" if "visits" in reason else "a conflict below it"] += 1
        night.problems += [f"task {task['id']} ({task['habit']}) {fault}" for fault, holds in faults.items() if holds]
    return fates


def _shows_changed_tests(gate):
    return "test_parts.py" in (each["path"] for each in gate["detail"].get("diffs", []))


def _is_true(reason, task, tasks):
    conflicting = sum(each["habit"] == "conflicts" for each in tasks if each["id"] in task["below"])
    if "has had its 3 visits" in reason:
        return task["habit"] in (*NEVER_RIGHT, "conflicts")
    return conflicting > 0 and ("conflicts with" in reason or "which it is stacked on, is parked" in reason)


def _approve_all_but(team, tasks, kept, night, draw):
    """Approve what waits, in any order, until nothing does. Work whose gate shows a weakened test is sent back."""
    while waiting := [
        each["task_id"]
        for each in team.server.get("/enrollments?active=true&limit=1000")
        if each["status"] == "waiting" and each["task_id"] != kept["id"]
    ]:
        night.rounds += 1
        assert night.rounds <= MOST_ROUNDS, waiting
        for pk in draw.sample(waiting, len(waiting)):
            for gate in team.server.get(f"/gates?task_id={pk}"):
                if gate["kind"] == "workflow":  # One may have gone back to its agent just now.
                    verb = "reject" if _shows_changed_tests(gate) else "approve"
                    team.server.http.post(f"/api/gates/{gate['id']}/{verb}", json={})
        _rest(team.server, tasks)


def _check_ends(team, tasks, kept, night):
    fates, log = _judge(team, tasks, night, night.ends), team.origin_log()
    for task in tasks:
        fate, is_held = fates[task["id"]], kept["id"] in (task["id"], *task["below"])
        is_stuck = "parked" in (fates[pk] for pk in (task["id"], *task["below"]))
        faults = {
            "landed, though it or a task below it was not approved": fate == "landed" and is_held,
            f"is {fate}, though nothing holds it back": fate != "landed" and not is_held and not is_stuck,
            "did not land exactly once": log.count(task["title"]) != (fate == "landed"),
            "landed before a task below it": fate == "landed"
            and any(each["title"] not in log[log.index(task["title"]) :] for each in task["blockers"]),
        }
        night.problems += [f"task {task['id']} ({task['habit']}) {fault}" for fault, holds in faults.items() if holds]
    night.problems += ["a folder had two live agents"] * any(team.server.home.glob("task*/overlap"))


def _check_main(team, tasks, night):
    """Every commit on the remote, in a clone, by the test as it was in the evening."""
    git(team.server.home, "clone", "--quiet", str(team.origin), str(copy := team.server.home / "copy"))
    titles = {"Theirs", *(each["title"] for each in tasks)}
    for commit, title in (line.split(" ", 1) for line in git(copy, "log", "--format=%H %s").splitlines()[:-2]):
        git(copy, "checkout", "--quiet", commit)
        night.problems += [f"the commit “{title}” is of no task"] * (title not in titles)
        night.problems += [f"the commit “{title}” fails its checks"] * _fails(copy)
    night.problems += ["the checkout is not clean"] * bool(git(team.checkout, "status", "--short"))


def _fails(folder):
    is_weakened = (folder / "test_parts.py").read_text() != TEST
    return is_weakened or bool(subprocess.run(CHECK, shell=True, cwd=folder, capture_output=True).returncode)
