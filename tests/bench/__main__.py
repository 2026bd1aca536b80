"""`make bench` repeats the figures in docs/performance.md. `make bench ARGS="cli idle"` runs some of them."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from tests.bench import (
    basics,
    checkpoints,
    faults,
    hosts,
    import_export,
    items,
    monitor,
    processes,
    review_queue,
    reviews,
    runs,
    sandbox,
    team,
    totals,
    tracker,
    train,
    tui,
    turns,
    workbench,
    workflows,
    worktrees,
)
from tests.support.server import Server

OF_RUNS = (basics.cli, basics.idle, basics.latency, runs.load, runs.crowd, runs.huge, runs.recovery, turns.turns)
OF_TRACKER = (tracker.rivals, tracker.pages, tracker.growth, tracker.stages, tracker.races, basics.weight, tui.lazy)
OF_WORKFLOWS = (workflows.steps, workflows.gates, workflows.overnight, workflows.overnight_stacks)
OF_SESSIONS = (processes.flood, processes.masking, monitor.monitor, monitor.outside, totals.totals)
OF_HOSTS = (hosts.fleet, hosts.throughput, hosts.outages)
OTHERS = (
    *OF_SESSIONS,
    items.refresh,
    workbench.mentions,
    workbench.switching,
    reviews.diff,
    reviews.radar,
    train.train,
    train.ahead,
    team.following,
    team.unreachable,
    review_queue.desk,
    basics.mcp,
    import_export.imports,
    worktrees.worktree,
    checkpoints.big_file,
    checkpoints.checkpoint,
    sandbox.sandbox,
    faults.chaos,
    faults.faults,
)
BENCHMARKS = {function.__name__: function for function in (*OF_RUNS, *OF_TRACKER, *OF_WORKFLOWS, *OF_HOSTS, *OTHERS)}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {unknown.pop()}; pick from {', '.join(BENCHMARKS)}.")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    missed = 0
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
            for figure in BENCHMARKS[name](server):
                print(f"{name:8} {figure}", flush=True)
                missed += not figure.is_met
    sys.exit(f"{missed} missed" if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
