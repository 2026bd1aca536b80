import statistics
import time

import psutil

from tests.bench.measuring import Figure, browser_tab, cpu_seconds, seconds_of
from tests.support.outside import Outside
from tests.support.outside.http import Answer
from tests.support.store import Store

PULLS = 2000


def desk(server):
    """20 repositories of 100 pull requests, each with six reports, its snapshot and findings. GitHub takes 10 s."""
    store = Store(server.home / ".sdlc")
    for number in range(PULLS):
        place = (number % 100 + 1, f"acme/repo-{number // 100:02}")
        store.reviewed(*place)
        store.write("gh-pr-view.md", f"#{place[0]} Change {number}\nOPEN • opened by dev-{number % 30} • 0\n", *place)
        store.write("review.yaml", "findings:\n  - title: A leak\n    severity: may\n", *place)
    with Outside() as outside:
        outside.github.answer = lambda request: Answer({"message": "Not Found"}, 404, delay=10)
        server.env |= outside.env
        server.start()

        def load():
            assert server.http.get("/reviews").text.count('class="row pull-row"') == 50

        yield Figure("first load", seconds_of(load) * 1000, "ms")
        times = [time.sleep(1) or seconds_of(load) * 1000 for _ in range(15)]
        yield Figure("the queue, median", statistics.median(times), "ms", at_most=200)
        yield Figure("the queue, slowest", max(times), "ms")
        with browser_tab(server) as page:
            page.goto("/reviews")
            cell, delays = page.locator('[id="pull-acme/repo-00#100"] .verdict').last, []
            for round in range(9):
                time.sleep(0.3 + round * 0.13)
                store.report("review-pr", f"round-{round}", 100, "acme/repo-00")
                delays.append(
                    seconds_of(
                        page.wait_for_function,
                        "([cell, text]) => cell.innerText === text",
                        arg=[cell.element_handle(), f"round-{round}"],
                    )
                )
            yield Figure("a changed file shows after, slowest", max(delays) * 1000, "ms", at_most=2000)
            own = [psutil.Process(server.process.pid), *server.descendants()]
            before = cpu_seconds(own)
            page.wait_for_timeout(10_000)
            yield Figure("CPU while the page is open", (cpu_seconds(own) - before) * 10, "%")
