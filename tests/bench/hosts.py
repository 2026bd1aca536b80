"""Workers on other hosts, with PostgreSQL. All of them share this machine's cores."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measuring import Figure, app_processes, cpu_seconds, memory_mib, percentile, stamps_received, tab
from tests.support.hosts import Away, drain_home
from tests.support.network import in_a_network_of_its_own
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually
from tests.support.workflows import Flows

AGENTS, CHUNKS_A_SECOND, SECONDS = 100, 1, 40
RUNS_A_SLOT, TURN_SECONDS, SLOTS = 6, 5, 4


@contextlib.contextmanager
def cluster(folder, workers, slots):
    folder.mkdir()
    with contextlib.closing(Postgres(is_durable=True)) as postgres, Server(folder, postgres=postgres) as home:
        home.start().add_scripted_agent(is_default=True)
        with contextlib.ExitStack() as stack:
            hosts = [
                Away(folder / name, home, name, AGENTIC_WORKER_CONCURRENCY=str(slots)) for name in "abcd"[:workers]
            ]
            home.hosts = [stack.enter_context(each.launch()).ready() for each in hosts]
            drain_home(home)
            yield home


def fleet(server):
    """100 agents on 4 workers, each saying a chunk a second to a tab of its own."""
    with cluster(server.home / "fleet", 4, AGENTS // 4) as home, contextlib.ExitStack() as stack:
        flows, go, chunks = Flows(home), home.home / "go", CHUNKS_A_SECOND * SECONDS
        tasks, runs = [flows.new() for _each in range(AGENTS)], []
        for number, task in enumerate(tasks):
            steps = [["sleep", number / AGENTS], ["stamp", chunks, 1 / CHUNKS_A_SECOND], ["sleep", 15]]
            runs.append(home.prompt(task, ["say", "Ready "], ["wait_for", str(go), 1], *steps))
        for run in runs:
            eventually(lambda run=run: home.said(run), 300)
        pool = stack.enter_context(ThreadPoolExecutor(AGENTS))
        readers = [pool.submit(stamps_received, stack.enter_context(tab(home, task))) for task in tasks]
        time.sleep(5)
        parts = {
            "the home": app_processes(home),
            "the 4 workers": [p for each in home.hosts for p in app_processes(each)],
        }
        go.touch()
        time.sleep(2)
        before = {name: cpu_seconds(each) for name, each in parts.items()}
        time.sleep(watched := SECONDS - 4)
        used = {name: (cpu_seconds(each) - before[name]) / watched for name, each in parts.items()}
        time.sleep(5)  # Reading their memory would delay the last chunks.
        for name, processes in parts.items():
            yield Figure(f"CPU of {name}", 100 * used[name], "% of a core")
            yield Figure(f"PSS of {name}", memory_mib(processes), "MiB")
        yield Figure(
            "connections", home.sql("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = ?", home.database)[0][0]
        )
        received = [reader.result() for reader in readers]
        delays = [delay for _numbers, each in received for delay in each]
        yield Figure("runs that failed", sum(home.ended(run)["status"] != "succeeded" for run in runs), at_most=0)
        wrong = sum(numbers != list(range(1, chunks + 1)) for numbers, _delays in received)
        yield Figure("tabs with a chunk lost or out of order", wrong, at_most=0)
        yield Figure("agent to websocket, median", percentile(delays, 50), "ms")
        yield Figure("agent to websocket, 99th percentile", percentile(delays, 99), "ms", at_most=500)


def throughput(server):
    """Turns of 5 s that write a file, each in a new copy, on workers of 4 slots."""
    for workers in (1, 2, 4):
        with cluster(server.home / f"of {workers}", workers, SLOTS) as home:
            flows = Flows(home)
            tasks = [flows.new() for _each in range(workers * SLOTS * RUNS_A_SLOT)]
            for task in tasks:
                home.post(f"/tasks/{task['id']}/worktrees")
            began = time.monotonic()
            runs = [home.prompt(task, ["sleep", TURN_SECONDS], ["write", "a.txt", "a"]) for task in tasks]
            done = sum(home.ended(run, 300)["changed_count"] == 1 for run in runs)
            yield Figure(f"turns a minute on {workers}", 60 * done / (time.monotonic() - began))
            yield Figure("turns lost", len(runs) - done, at_most=0)


def outages(server):
    """The night of 50 tasks, on two hosts in network namespaces. It needs root."""
    began = time.monotonic()
    night = in_a_network_of_its_own("tests.support.night_on_hosts", server.home, 50)
    yield Figure("minutes", (time.monotonic() - began) / 60)
    yield from (Figure(name, count) for name, count in (night["kills"] | night["fates"]).items())
    yield from (Figure(f"parked, “{reason}”", count) for reason, count in night["reasons"].items())
    yield Figure(f"problems {json.dumps(night['problems'])}", len(night["problems"]), at_most=0)
