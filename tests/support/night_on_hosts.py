"""A night of autopilot on two other hosts. PostgreSQL is restarted, one host is cut off, and one loses its power.

It runs in a network namespace of its own, and prints how the night went: FOLDER TASK_COUNT
"""

import json
import random
import sys
import threading
from contextlib import closing
from pathlib import Path

from tests.bench.measuring import stamps_received, tab
from tests.support.hosts import Away, drain_home
from tests.support.network import HOME_ADDRESS, network
from tests.support.overnight import Night, hand_over, judge
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually

CHUNKS = 400
GAPS = "SELECT run_id FROM agents_runevent GROUP BY run_id HAVING COUNT(*) <> MAX(seq)"
ENDINGS = """
    SELECT id FROM agents_run AS run WHERE 1 <> (
        SELECT COUNT(*) FROM tasks_event
        WHERE type IN ('run_succeeded', 'run_failed', 'run_cancelled') AND (data::json ->> 'run_id')::int = run.id
    )
"""


def spend(folder, task_count):
    night = Night()
    with network() as net, closing(Postgres(HOME_ADDRESS)) as postgres, Server(folder, postgres=postgres) as home:
        home.env["AGENTIC_JOB_RETRIES"] = "5"
        home.start("--host", HOME_ADDRESS).add_scripted_agent(is_default=True)
        (projects := home.home / "my projects").mkdir()
        a, b = (Away(folder / name, home, name, net.add_host(name, [home.data, projects])) for name in "ab")
        with a.launch(), b.launch():
            hosts = {"a": a.ready(), "b": b.ready()}
            drain_home(home)
            flows, tasks = hand_over(home, task_count, random.Random(2026))
            night.problems += _restart_under_a_reader(home, postgres)

            run, lost = _endless_run(home, hosts, "task-cut-off")
            with net.cut_off(lost.name):
                night.problems += _goes_on_elsewhere(home, run, lost)
            lost.ready()

            run, lost = _endless_run(home, hosts, "task-powered-off")
            lost.power_off()
            night.problems += _goes_on_elsewhere(home, run, lost)
            lost.launch().ready()

            judge(flows, tasks, night)
            night.kills.update(dict(home.sql("SELECT 'runs taken over', COUNT(*) FROM agents_run WHERE attempt > 1")))
            night.problems += [f"run {pk} has a gap in its transcript" for (pk,) in home.sql(GAPS)]
            night.problems += [f"run {pk} has not ended exactly once" for (pk,) in home.sql(ENDINGS)]
            if (worked := {name for (name,) in home.sql("SELECT host FROM agents_run WHERE host <> ''")}) != set(hosts):
                night.problems.append(f"the runs were on {worked}")
        night.problems += [f"left behind: {each.info['cmdline']}" for host in (a, b) for each in host.processes()]
    return night


def _restart_under_a_reader(home, postgres):
    task = home.new_task()
    with tab(home, task) as socket:
        run = home.prompt(task, ["stamp", CHUNKS, 0.015])
        eventually(lambda: home.said(run))
        (restart := threading.Thread(target=postgres.control, args=["restart"])).start()
        received = stamps_received(socket)[0]
        restart.join()
    stored = [int(word.partition("@")[0]) for word in home.said(run).split()]
    return ["a chunk was lost or doubled in the restart"] * (not received == stored == list(range(1, CHUNKS + 1)))


def _endless_run(home, hosts, name):
    """Its first agent never ends by itself, and holds a lock that a second would meet. Returns it and its host."""
    (own := home.home / name).mkdir()
    first = [["shell", "echo sent > sent.txt; echo $WHERE"], ["hang"]]
    run = home.prompt(
        home.new_task(), ["alone", str(own)], ["once", str(own / "once"), first], ["shell", "echo $WHERE; cat sent.txt"]
    )
    eventually(Path(run["cwd"], "sent.txt").exists)
    return run, hosts[home.said(run).strip()]


def _goes_on_elsewhere(home, run, lost):
    ending = home.ended(run)["status"], home.said(run).split()
    expected = "succeeded", [lost.name, "b" if lost.name == "a" else "a", "sent"]
    return [f"the run on the lost host ended as {ending}"] * (ending != expected)


if __name__ == "__main__":
    print(json.dumps(vars(spend(Path(sys.argv[1]), int(sys.argv[2])))))
