import statistics
import time
from datetime import datetime
from itertools import pairwise

from tests.bench.measuring import Figure, app_processes, cpu_seconds, memory_mib, percentile, seconds_of
from tests.support import stacked_night
from tests.support.overnight import spend_the_night
from tests.support.server import eventually
from tests.support.workflows import Flows, agent

STEPS, GATES = 60, 1000


def overnight(server):
    """50 tasks with dependencies, 4 at once, and a SIGKILL tried about every second."""
    began = time.monotonic()
    night = spend_the_night(server, task_count=50, seed=2026, seconds_between_kills=1)
    yield Figure("minutes", (time.monotonic() - began) / 60)
    yield Figure("kills", night.kills.total())
    yield Figure("visits", night.visits)
    yield from (Figure(fate, count) for fate, count in night.fates.items())
    yield from (Figure(f"parked, “{reason}”", count) for reason, count in night.reasons.items())
    yield Figure(f"problems {night.problems}", len(night.problems), at_most=0)


def overnight_stacks(server):
    """50 tasks in chains up to 5 deep under `quick-fix`, with nobody to answer. Then all but one are approved."""
    began = time.monotonic()
    night = stacked_night.spend_the_night(server, task_count=50, seed=2026, seconds_between_kills=2)
    yield Figure("minutes", (time.monotonic() - began) / 60)
    yield Figure("kills", night.kills.total())
    yield Figure("tasks in the deepest stack", night.deepest)
    yield from (Figure(f"by morning, {fate}", count) for fate, count in night.fates.items())
    yield from (Figure(f"parked, as {reason}", count) for reason, count in night.reasons.items())
    yield Figure("rounds of approval", night.rounds)
    yield from (Figure(f"after the approvals, {fate}", count) for fate, count in night.ends.items())
    yield Figure(f"problems {night.problems}", len(night.problems), at_most=0)


def steps(server):
    """From the end of one step's process or run to the start of the next one's. Commands and agents take turns."""
    server.start().add_scripted_agent(is_default=True)
    flows, kinds = Flows(server), [{"command": "true"}, agent(["say", "Done"])]
    chain = {f"s{n}": kinds[n // 2 % 2] | {"next": f"s{n + 1}" if n + 1 < STEPS else "done"} for n in range(STEPS)}
    task = flows.enrolled(chain)
    while server.get("/enrollments?active=true"):
        time.sleep(1)
    visits = flows.rest(task, "done")["visits"]
    jobs = [
        server.get(f"/runs/{each['run_ids'][0]}" if each["run_ids"] else f"/processes/{each['process_id']}")
        for each in visits
    ]
    gaps = [
        (datetime.fromisoformat(later["started_at"]) - datetime.fromisoformat(earlier["ended_at"])).total_seconds()
        * 1000
        for earlier, later in pairwise(jobs)
    ]
    yield Figure("between steps, median", statistics.median(gaps), "ms", at_most=300)
    yield Figure("between steps, 95th percentile", percentile(gaps, 95), "ms", at_most=300)
    yield Figure("between steps, slowest", max(gaps), "ms")


def gates(server):
    """1,000 tasks, each waiting at a workflow's gate."""
    flows = Flows(server.start())
    name = flows.define({"ask": {"gate": "Go?", "next": "work"}, "work": {"command": "true"}})

    def at_rest():
        time.sleep(5)
        processes = app_processes(server)
        before = cpu_seconds(processes)
        time.sleep(10)
        return (
            len(processes),
            sum(each.num_threads() for each in processes),
            (cpu_seconds(processes) - before) * 10,
            memory_mib(processes),
        )

    flows.rest(flows.new(workflow=name), "waiting")
    few = at_rest()
    tasks = [flows.new(workflow=name) for _ in range(GATES - 1)]
    eventually(lambda: len(server.get(f"/gates?limit={GATES}")) == GATES, 300)
    many = at_rest()
    yield Figure("more processes than with one gate", many[0] - few[0], at_most=0)
    yield Figure("more threads", many[1] - few[1], at_most=0)
    yield Figure("CPU at rest", many[2], "%", at_most=5)
    yield Figure("more memory", many[3] - few[3], "MiB")
    yield Figure("the inbox page", seconds_of(server.http.get, "/inbox") * 1000, "ms")
    yield Figure(
        "from an answer to the end of the next step",
        seconds_of(lambda: flows.answer(tasks[-1], "approve") and flows.rest(tasks[-1], "done")) * 1000,
        "ms",
    )
