import json
import math
import re
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
from websockets.sync.client import connect

from tests.support.programs import chromium

MIB = 1024 * 1024


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self):
        return (self.at_most is None or self.value <= self.at_most) and self.value >= (self.at_least or -math.inf)

    def __str__(self):
        bound = (
            f"at least {self.at_least:g}"
            if self.at_least
            else ""
            if self.at_most is None
            else f"at most {self.at_most:g}"
        )
        target = bound and f"  ({bound}: {'met' if self.is_met else 'MISSED'})"
        return f"{self.name}: {round(self.value, 1):g} {self.unit}{target}"


def seconds_of(action, *arguments, **options):
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


def median_seconds(commands, env, rounds=31):
    """Each command's median wall time. They take turns, so that all meet the same conditions."""
    options = {"env": env, "check": True, "stdout": subprocess.DEVNULL}
    times = [[seconds_of(subprocess.run, command, **options) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def app_processes(server):
    """The app's own processes, guards included and agents not."""
    everyone = [psutil.Process(server.process.pid), *server.descendants()]
    return [each for each in everyone if not is_agent(each)]


def is_agent(process):
    with suppress(psutil.Error):
        words = " ".join(process.cmdline())
        return "scripted_agent" in words and "guard.py" not in words
    return True


def memory_mib(processes):
    """PSS, which shares out the pages that forked workers have in common. Only Linux reports it."""
    return sum(each.memory_full_info().pss for each in processes) / MIB


def cpu_seconds(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


@contextmanager
def tab(server, task, after_run=0, **page):
    """A websocket that follows a task as its page does."""
    url = server.url.replace("http", "ws") + "/live"
    with connect(url, additional_headers={"Authorization": f"Bearer {server.token}"}, max_size=None) as socket:
        follow = {"scope": "task", "id": task["id"], "after_run": after_run, "cursors": {}}
        socket.send(json.dumps({"view": 1, "follow": follow, **page}))
        yield socket


@contextmanager
def browser_tab(server):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900}, base_url=server.url)
        page.goto(server.login_link)
        yield page


def stamps_received(socket):
    """Read until a run ends. Returns the numbers of its stamped chunks as they arrived, and each one's delay."""
    numbers, delays, seen = [], [], set()
    while True:
        frame = socket.recv(120)
        arrived = time.time()
        socket.send("{}")
        html = "".join(json.loads(frame)["html"])
        for number, sent in re.findall(r"(\d+)@(\d+\.\d{4})", html):
            if number not in seen:
                seen.add(number)
                numbers.append(int(number))
                delays.append((arrived - float(sent)) * 1000)
        if re.search(r'data-status="(succeeded|failed|cancelled)"', html):
            return numbers, delays
