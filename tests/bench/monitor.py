import os
import subprocess
import time

import psutil

from tests.bench.measuring import MIB, Figure, app_processes, browser_tab, memory_mib, percentile, seconds_of
from tests.support import real_agents
from tests.support.agent_logs import INPUT, OF_LINES, Claude
from tests.support.llm import ScriptedLLM
from tests.support.server import eventually

LOGS, BYTES_EACH, IDLE_SECONDS = 2000, 500_000, 20
OUTPUT = "".join(f"shop/orders/views.py:{line}: total = sum(each.price for each in basket)\n" for line in range(250))


def write_logs(home):
    """Four agents, 50 projects, 200 days. Returns the number of requests in them."""
    requests = 0
    for number in range(LOGS):
        at = time.time() - (number + 1) * 8640
        log = OF_LINES[number % 4](home, f"/projects/project-{number % 50}", at=at)
        while not log.path.exists() or log.path.stat().st_size < BYTES_EACH:
            log.prompt(f"Session {number}: why is the total of order {requests} wrong?")
            for step in range(3):
                log.run(f"grep -rn total shop/orders --include '*{step}.py'", OUTPUT)
            log.answer(f"The total of order {requests} leaves out the discount, so I moved it. " * 12)
            requests += 4
        os.utime(log.path, (at, at))
    return requests


def idle_cpu(server):
    def used():  # With that of the children that have ended, as a spare worker may meanwhile.
        return sum(sum(each.cpu_times()[:4]) for each in app_processes(server))

    time.sleep(3)
    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS * 100


def monitor(server):
    requests = write_logs(server.home)
    yield Figure(
        f"{LOGS} logs", sum(each.stat().st_size for each in server.home.rglob("*.jsonl")) / 1e6, "MB", at_least=1000
    )
    server.start()
    began = time.monotonic()
    eventually(lambda: server.get("/monitor/sessions?limit=1"))
    assert server.get("/monitor/sessions?limit=1")[0]["title"].startswith("Session 0:")
    memory, pages = [], []
    while server.get("/monitor/progress")["pending"]:
        memory.append(memory_mib(app_processes(server)))
        pages.append(seconds_of(server.http.get, "/monitor") * 1000)
        time.sleep(1)
    yield Figure("until all are read", time.monotonic() - began, "s")
    yield Figure("peak PSS of the whole app meanwhile", max(memory), "MiB", at_most=375)
    yield Figure("the monitor's page meanwhile, median", percentile(pages, 50), "ms")
    yield Figure("our database", (server.data / "agentic.sqlite3").stat().st_size / MIB, "MiB")
    assert server.get("/monitor/totals?days=365")["total"]["input_tokens"] == requests * INPUT
    yield Figure("a transcript's page", seconds_of(server.http.get, "/monitor/5") * 1000, "ms")

    server.stop()
    server.start()
    yield Figure("idle CPU after a restart", idle_cpu(server), "%", at_most=5)
    # Python's modules and our own database are part of it.
    clusters = [each for each in psutil.Process(server.process.pid).children() if "cluster" in str(each.cmdline())]
    read = max(each.io_counters().read_chars for each in clusters)
    yield Figure("read from any file by the monitor's process since", read / 1e6, "MB", at_most=50)
    with browser_tab(server) as page:
        page.goto("/monitor")
        yield Figure("idle CPU with the monitor open", idle_cpu(server), "%", at_most=5)
        delays = []
        for number in range(15):
            time.sleep(0.7 + number * 0.037)
            Claude(server.home, f"/projects/new-{number}").prompt(f"New {number}.")
            delays.append(seconds_of(shown, page, f"New {number}."))
        yield Figure("from a new log to the open page, slowest of 15", max(delays) * 1000, "ms", at_most=1000)


def shown(page, text):
    while not page.get_by_text(text).count():
        time.sleep(0.02)


def outside(server):
    """Real agents, timed from when the model gets their first request. They have logged the prompt by then."""
    with ScriptedLLM() as llm:
        for agent in ("opencode", "gemini"):
            server.env |= real_agents.configure(agent, server.home, llm.url)
        server.start()
        with browser_tab(server) as page:
            page.goto("/monitor")
            for command in ("opencode run", "gemini --skip-trust -p"):
                delays = [appearance(server, llm, page, command) for _ in range(3)]
                yield Figure(
                    f"{command.split()[0]} on the open page, slowest of 3", max(delays) * 1000, "ms", at_most=1000
                )


def appearance(server, llm, page, command):
    folder, _id = server.new_repository()
    asked = len(llm.requests)
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([*command.split(), "Hello"], cwd=folder, env=server.env, **quiet):
        eventually(lambda: len(llm.requests) > asked)
        return seconds_of(shown, page, folder.name)
