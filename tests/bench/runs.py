import contextlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from tests.bench.measuring import MIB, Figure, app_processes, browser_tab, memory_mib, percentile, stamps_received, tab
from tests.support.server import eventually


def start(server, slots=4):
    server.env["AGENTIC_WORKER_CONCURRENCY"] = str(slots)
    server.start().add_scripted_agent(is_default=True)


def load(server):
    """8 agents at 500 chunks a second, each with a tab, while 8 CLI writers create 25 tasks each."""
    start(server, 8)
    tasks, go, chunks = [server.new_task() for _ in range(8)], server.home / "go", 10_000

    def create_tasks(writer):
        return sum(server.cli("task", "create", "--title", f"Load {writer}-{n}").returncode != 0 for n in range(25))

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(16) as pool:
        readers = [pool.submit(stamps_received, stack.enter_context(tab(server, task))) for task in tasks]
        runs = [
            server.prompt(task, ["say", "Ready "], ["wait_for", str(go)], ["stamp", chunks, 0.002]) for task in tasks
        ]
        eventually(lambda: all(map(server.said, runs)))
        go.touch()
        began = time.monotonic()
        refused = sum(pool.map(create_tasks, range(8)))
        writing_seconds = time.monotonic() - began
        received = [reader.result() for reader in readers]
        seconds = time.monotonic() - began

    in_order = list(range(1, chunks + 1))
    stored = [[int(word.partition("@")[0]) for word in server.said(run).split()[1:]] for run in runs]
    failed = sum(server.ended(run)["status"] != "succeeded" for run in runs)
    delays = [delay for _numbers, each in received for delay in each]
    yield Figure("chunks a second for each agent", chunks / seconds)
    yield Figure(f"the writers' share of those {seconds:.0f} s", writing_seconds, "s")
    yield Figure("errors", refused + failed + server.log.read_text().count("Traceback"), at_most=0)
    yield Figure("tasks missing of 200", 200 - len(server.get("/tasks?q=Load&limit=1000")), at_most=0)
    yield Figure(
        "runs with a chunk lost or out of order",
        sum(each != in_order for each in [*stored, *(numbers for numbers, _ in received)]),
        at_most=0,
    )
    yield Figure("agent to websocket, median", percentile(delays, 50), "ms")
    yield Figure("agent to websocket, 99th percentile", percentile(delays, 99), "ms", at_most=500)


def crowd(server):
    start(server, 32)
    runs = [server.prompt(server.new_task(), ["count", 100_000, 0.2]) for _ in range(32)]
    eventually(lambda: all(map(server.said, runs)))
    time.sleep(20)
    processes = app_processes(server)
    assert len(server.get("/runs?status=running")) == 32
    yield Figure(f"PSS of {len(processes)} processes with 32 live runs", memory_mib(processes), "MiB", at_most=750)


def huge(server):
    """A run of 200,000 events and a 20 MB tool result: watched in a browser, beside readers that have stalled."""
    start(server)
    task, web = server.new_task(), server.child("agentic_site.server.web")
    with browser_tab(server) as page, tab(server, task):  # That socket never acknowledges a frame.
        page.goto(f"/task/{task['id']}")
        run = server.prompt(task, ["flood", 100_000, 20_000_000])
        server_sizes, tab_sizes = [], []
        with stalled_stream(server, run):
            for events in (20_000, 200_000):
                while not server.get(f"/runs/{run['id']}/events?after={events}&limit=1"):
                    page.wait_for_timeout(250)
                server_sizes.append(memory_mib([web]))
                tab_sizes.append(page_size(page))
        page.locator('[data-status="succeeded"]').wait_for(timeout=300_000)
        tab_sizes.append(page_size(page))
        opens = [seconds_to_open(page, path) for path in (f"/task/{task['id']}", f"/run/{run['id']}") * 3]

    yield Figure("slowest of six openings in a browser", max(opens) * 1000, "ms", at_most=1000)
    yield Figure("web process at 20,000 events", server_sizes[0], "MiB")
    yield Figure("its growth up to 200,000", server_sizes[1] - server_sizes[0], "MiB", at_most=20)
    yield Figure("the tab's script heap at 20,000 events", tab_sizes[0][0], "MiB")
    yield Figure("its growth to the end", tab_sizes[-1][0] - tab_sizes[0][0], "MiB", at_most=5)
    yield Figure("most DOM nodes in the tab", max(nodes for _heap, nodes in tab_sizes), at_most=10_000)


@contextlib.contextmanager
def stalled_stream(server, run):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        headers = f"Host: {address.netloc}\r\nAuthorization: Bearer {server.token}"
        connection.sendall(f"GET /api/runs/{run['id']}/stream HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        yield


def page_size(page):
    devtools = page.context.new_cdp_session(page)
    devtools.send("HeapProfiler.collectGarbage")
    return devtools.send("Runtime.getHeapUsage")["usedSize"] / MIB, devtools.send("Memory.getDOMCounters")["nodes"]


def seconds_to_open(page, path):
    began = time.perf_counter()
    page.goto(path)
    page.locator(".run-footer").wait_for()
    return time.perf_counter() - began


def recovery(server):
    start(server)
    once = ["once", str(server.home / "once"), [["say", "Half"], ["hang"]]]
    run = server.prompt(
        server.new_task(), once, ["say", "Again"], ["escape", str(server.log.with_name("pid"))], ["hang"]
    )
    eventually(lambda: server.said(run))
    server.child("runs").kill()
    began = time.monotonic()
    eventually(lambda: "Again" in server.said(run) and (server.log.with_name("pid")).exists())
    yield Figure("from killing the cluster to the agent's next word", time.monotonic() - began, "s", at_most=20)
    began = time.monotonic()
    server.post(f"/runs/{run['id']}/cancel")
    server.ended(run)
    yield Figure("Stop, for an agent that ignores it and SIGTERM", time.monotonic() - began, "s", at_most=5)
