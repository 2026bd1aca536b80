import secrets
import statistics
import time

from tests.bench.measuring import Figure, app_processes, browser_tab, memory_mib, seconds_of
from tests.support.projects import Project
from tests.support.repositories import write

PAGES = ("/", "/inbox", "/processes", "/api/tasks")


def flood(server):
    """`yes` in a terminal that a browser shows."""
    task = Project(server.start()).task()
    terminal = server.post("/terminals", task_id=task["id"])

    def pages():
        times = [[seconds_of(server.http.get, url) for url in PAGES] for _ in range(21)]
        return max(map(statistics.median, zip(*times, strict=True))) * 1000

    with browser_tab(server) as page:
        page.goto(f"/process/{terminal['id']}")
        shown = page.frame_locator("iframe.terminal").locator(".xterm-rows")
        shown.get_by_text("agentic").first.wait_for()
        yield Figure("the slowest page at rest", pages(), "ms")
        page.keyboard.type("yes\n")
        time.sleep(10)
        before = memory_mib(app_processes(server))
        yield Figure("the slowest page meanwhile", pages(), "ms", at_most=100)
        time.sleep(30)
        yield Figure("growth of the app's memory in 30 s", memory_mib(app_processes(server)) - before, "MiB", at_most=5)
        page.keyboard.press("Control+c")
        page.keyboard.type("echo over$((1+1))\n")
        yield Figure(
            "from Ctrl-C to the next command's output", seconds_of(shown.get_by_text("over2").wait_for) * 1000, "ms"
        )


def masking(server):
    """An agent's 50,000 chunks and a check's 50 MB, without a `.env` file and with one of 50 secrets."""
    server.start().add_scripted_agent(is_default=True)
    project = Project(server, {".gitignore": ".env\n"}, checks=["seq -f 'test_%g passed in the module' 1500000"])

    def seconds(action):
        return statistics.median(seconds_of(action, project.task()) for _ in range(3))

    def talk(task):
        server.ended(server.prompt(task, ["stamp", 50_000, 0]))

    for count in (0, 50):
        write(project.checkout, {".env": "".join(f"KEY_{n}={secrets.token_urlsafe(30)}\n" for n in range(count))})
        yield Figure(f"the turn, with {count} secrets", seconds(talk), "s")
        yield Figure(f"the check, with {count} secrets", seconds(project.verify), "s")
