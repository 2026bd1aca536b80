import sys
import time
import timeit
from functools import partial

import httpx

from tests.bench.measuring import (
    Figure,
    app_processes,
    cpu_seconds,
    median_seconds,
    memory_mib,
    percentile,
    stamps_received,
    tab,
)
from tests.support.agent_logs import Claude
from tests.support.mcp_client import tools_at
from tests.support.programs import chromium

IDLE_SECONDS = 20


def used_task(server):
    task = server.start().new_task(harness_id=server.add_scripted_agent(), description="A few words. " * 40)
    for _ in range(3):
        server.ended(server.prompt(task, ["write", "a.txt", "a"]))
    return task


def cli(server):
    task = used_task(server)
    commands = [sys.executable, "-c", "pass"], [server.program, "task", "get", str(task["id"])]
    nothing, get = median_seconds(commands, server.env)
    yield Figure("python -c pass", nothing * 1000, "ms")
    yield Figure("agentic task get", get * 1000, "ms")
    yield Figure("their ratio", get / nothing, "times", at_most=6)


def mcp(server):
    task = used_task(server)
    for number in range(1000):
        server.post("/tasks", title=f"Task {number}")
    calls = {"ready": {"anywhere": True}, "brief": {"task_id": task["id"]}, "search": {"words": "few words"}}
    calls |= {"comment": {"task_id": task["id"], "text": "Seen"}, "create": {"title": "More"}}
    began = time.perf_counter()
    with tools_at(server, server.home) as call:
        yield Figure("start", time.perf_counter() - began, "s")
        for name, arguments in calls.items():
            times = timeit.repeat(partial(call, name, **arguments), number=1, repeat=100)
            yield Figure(f"{name}, median", percentile(times, 50) * 1000, "ms", at_most=25)
        yield Figure("PSS", memory_mib([each for each in server.processes() if "mcp" in each.cmdline()]), "MiB")


def idle(server):
    Claude(server.home).turn()  # So that the monitor has a folder to watch.
    task = used_task(server)
    server.http.get(f"/task/{task['id']}")
    with tab(server, task) as socket:
        socket.recv()
        socket.send("{}")
        time.sleep(8)  # By then the workers that the runs left spare have been retired.
        processes = app_processes(server)
        before = cpu_seconds(processes)
        time.sleep(IDLE_SECONDS)
        yield Figure("CPU with a tab open", (cpu_seconds(processes) - before) / IDLE_SECONDS * 100, "%", at_most=5)
        yield Figure(f"PSS of {len(processes)} processes", memory_mib(processes), "MiB", at_most=375)


def latency(server):
    task = server.start().new_task(harness_id=server.add_scripted_agent())
    with tab(server, task) as socket:
        server.prompt(task, ["stamp", 500, 0.02])
        numbers, delays = stamps_received(socket)
    assert numbers == list(range(1, 501))
    yield Figure("agent to websocket, median", percentile(delays, 50), "ms", at_most=15)
    yield Figure("agent to websocket, 99th percentile", percentile(delays, 99), "ms")


def weight(server):
    """Each page in a browser with an empty cache. The bytes are those on the wire, headers included."""
    task = used_task(server)
    paths = [
        "/",
        "/?view=board",
        f"/task/{task['id']}",
        f"/task/{task['id']}?tab=diff",
        "/stack",
        "/graph",
        "/settings",
    ]
    with chromium() as browser:
        cookies = httpx.get(server.login_link, trust_env=False).cookies
        for path in paths:
            page, loaded = browser.new_page(service_workers="block"), []
            page.context.add_cookies(
                [{"name": name, "value": value, "url": server.url} for name, value in cookies.items()]
            )
            page.on("requestfinished", lambda request, loaded=loaded: loaded.append(request))
            page.goto(server.url + path, wait_until="networkidle")
            sizes = [each.sizes() for each in loaded]
            total = sum(each["responseBodySize"] + each["responseHeadersSize"] for each in sizes)
            yield Figure(f"first load of {path}", total / 1000, "kB", at_most=200)
            page.close()
