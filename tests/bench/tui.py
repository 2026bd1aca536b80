import os
import pty
import select
import statistics
import subprocess
import termios
import time
from contextlib import contextmanager

import psutil

from tests.bench.measuring import Figure, app_processes, cpu_seconds
from tests.bench.tracker import filled

IDLE_SECONDS = 30


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.unread = descriptor, process, b""

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def read_until(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], 60)[0], self.unread[-2000:]
            self.unread += os.read(self.descriptor, 65536)
        self.unread = self.unread.partition(text.encode())[2]

    def read_for(self, seconds):
        deadline = time.monotonic() + seconds
        while select.select([self.descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            os.read(self.descriptor, 65536)


@contextmanager
def in_terminal(server, *arguments):
    """The real command, at 80x24."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "cwd": server.home, "start_new_session": True}
    env = server.env | {"TERM": "xterm-256color"}
    with subprocess.Popen([server.program, "lazy", *arguments], env=env, **options) as process:
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def lazy(server):
    filled(server, 10_000)
    opening, closing = [], []
    for _round in range(5):
        began = time.perf_counter()
        with in_terminal(server) as terminal:
            terminal.read_until("Implement")
            opening.append(time.perf_counter() - began)
            terminal.read_for(0.5)
            began = time.perf_counter()
            terminal.type("q")
            while terminal.process.poll() is None:
                terminal.read_for(0.01)
            closing.append(time.perf_counter() - began)
    yield Figure("open, with 10,000 tasks", statistics.median(opening) * 1000, "ms", at_most=1500)
    yield Figure("quit", statistics.median(closing) * 1000, "ms")
    alone = cpu_seconds(app := app_processes(server))
    time.sleep(IDLE_SECONDS)
    yield Figure("idle CPU of the server without it", (cpu_seconds(app) - alone) / IDLE_SECONDS * 100, "%")
    with in_terminal(server) as terminal:
        terminal.read_for(12)  # It looks less and less often.
        sides = {"the command": [psutil.Process(terminal.process.pid)], "the server": app}
        before = {name: cpu_seconds(processes) for name, processes in sides.items()}
        terminal.read_for(IDLE_SECONDS)
        for name, processes in sides.items():
            yield Figure(f"idle CPU of {name}", (cpu_seconds(processes) - before[name]) / IDLE_SECONDS * 100, "%")
