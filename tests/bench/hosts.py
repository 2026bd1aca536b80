"""Workers on other hosts, with PostgreSQL. All of them share this machine's cores."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tests.bench.measuring import Figure, app_processes, cpu_seconds, memory_mib, percentile, stamps_received, tab
from tests.support.hosts import Away, drain_home
from tests.support.network import in_a_network_of_its_own
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually
from tests.support.workflows import Flows

AGENTS, CHUNKS_A_SECOND, SECONDS = 100, 1, 30
RUNS_A_SLOT, TURN_SECONDS, SLOTS = 4, 5, 4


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
    """100 agents on 4 workers, each saying a chunk a second. First every tenth has a tab, then every one."""
    with cluster(server.home / "fleet", 4, AGENTS // 4) as home:
        flows = Flows(home)
        tasks = [flows.new() for _each in range(AGENTS)]
        for tabs in (AGENTS // 10, AGENTS):
            for figure in _talk(home, tasks, tabs):
                yield replace(figure, name=f"{tabs} tabs: {figure.name}")


def _talk(home, tasks, tabs):
    go, chunks, runs = home.home / f"go {tabs}", CHUNKS_A_SECOND * SECONDS, []
    for number, task in enumerate(tasks):
        steps = [["sleep", number / AGENTS], ["stamp", chunks, 1 / CHUNKS_A_SECOND], ["sleep", 12]]
        runs.append(home.prompt(task, ["say", "Ready "], ["wait_for", str(go), 1], *steps))
    for run in runs:
        eventually(lambda run=run: home.said(run), 300)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(tabs) as pool:
        watched = [(task, run["id"] - 1) for task, run in zip(tasks, runs, strict=True)][:: AGENTS // tabs]
        readers = [pool.submit(stamps_received, stack.enter_context(tab(home, *each))) for each in watched]
        parts = {"home": app_processes(home), "workers": [each for host in home.hosts for each in app_processes(host)]}
        time.sleep(5)
        go.touch()
        time.sleep(2)
        before = {name: cpu_seconds(each) for name, each in parts.items()}
        time.sleep(seconds := SECONDS - 4)
        used = {name: (cpu_seconds(each) - before[name]) / seconds for name, each in parts.items()}
        time.sleep(5)  # Reading their memory would delay the last chunks.
        for name, processes in parts.items():
            yield Figure(f"CPU of the {name}", 100 * used[name], "% of a core")
            yield Figure(f"PSS of the {name}", memory_mib(processes), "MiB")
        yield Figure("connections", len(home.sql("SELECT 1 FROM pg_stat_activity WHERE datname = ?", home.database)))
        received = [reader.result() for reader in readers]
    failed = sum(home.ended(run)["status"] != "succeeded" for run in runs)
    stored = [[int(word.partition("@")[0]) for word in home.said(run).split()[1:]] for run in runs]
    wrong = sum(each != list(range(1, chunks + 1)) for each in [*stored, *(numbers for numbers, _delays in received)])
    delays = [delay for _numbers, each in received for delay in each]
    yield Figure("runs that failed, or had a chunk lost or out of order", failed + wrong, at_most=0)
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
