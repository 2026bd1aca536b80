import sqlite3
import statistics
import time
from contextlib import closing

from tests.bench.measuring import Figure, seconds_of
from tests.support.outside import Outside
from tests.support.server import eventually

COUNT = 1000


def refresh(server):
    """A forced pass over 1,000 unchanged issues, while pages are being asked for."""
    with Outside() as outside:
        server.env |= outside.env
        server.start()
        tasks = [server.post("/tasks", title=f"Task {number}")["id"] for number in range(COUNT // 10)]
        for number in range(COUNT):
            issue = outside.github.issue(f"Issue {number}", body="Some words. " * 100)
            for _ in range(5):
                outside.github.comment(issue, "More words. " * 30)
            server.post(f"/tasks/{tasks[number // 10]}/items?wait=0", item={"url": issue["html_url"]})
        eventually(lambda: not any(each["is_fetching"] for each in server.get(f"/items?limit={COUNT}")), 600)
        pages = ("/", "/items", "/item/1", f"/task/{tasks[0]}?tab=context", "/inbox")

        def time_pages(times):
            for path in pages:
                times.setdefault(path, []).append(seconds_of(server.http.get, path))

        idle, busy, events = {}, {}, event_count(server)
        for _ in range(20):
            time_pages(idle)
        outside.github.requests.clear()
        began = time.monotonic()
        server.post("/items/refresh-source/github?wait=0")
        while (status := server.get("/settings/refresh-status")["sources"]["github"])["is_running"]:
            time_pages(busy)
        yield Figure("the pass", time.monotonic() - began, "s")
    yield Figure("items refreshed", status["refreshed"], at_least=COUNT)
    yield Figure("answers other than 304", sum(each.status != 304 for each in outside.github.requests), at_most=0)
    yield Figure("timeline events written", event_count(server) - events, at_most=0)
    for path in pages:
        before, during = statistics.median(idle[path]), statistics.median(busy[path])
        yield Figure(
            f"{path}, {before * 1000:.0f} ms idle and {during * 1000:.0f} ms meanwhile",
            during / before,
            "times",
            at_most=2,
        )


def event_count(server):
    with closing(sqlite3.connect(server.data / "agentic.sqlite3")) as database:
        return database.execute("SELECT COUNT(*) FROM tasks_event").fetchone()[0]
