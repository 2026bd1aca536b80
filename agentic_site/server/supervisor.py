"""Keeps the web process and the clusters running. It does not load Django, so it stays small."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentic_site.config import home, lifeline
from agentic_site.config.lifeline import python

CYCLE_SECONDS = 0.2
# A child that dies sooner than this is restarted ever more slowly.
HEALTHY_AFTER_SECONDS = 10
LONGEST_PAUSE_SECONDS = 8


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may be gone.
        print(message, file=sys.stderr, flush=True)


@dataclass
class Child:
    name: str
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)
    descriptors: list[int] = field(default_factory=list)
    stop_seconds: float = 2
    is_restarted: bool = True
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    start_at: float = 0
    pause: float = 0


def clusters(only_runs: bool = False) -> list[Child]:
    runs = Child("run cluster", python("server.cluster", "runs"), {"Q_CLUSTER_NAME": "runs"}, stop_seconds=7)
    jobs = Child("job cluster", python("server.cluster", "jobs"), {"Q_CLUSTER_NAME": "jobs"})
    return [runs] if only_runs else [runs, jobs]


def tray_icon() -> Child:
    # For this server and its owner, whichever the shell that started it talks to.
    env = {"AGENTIC_API_URL": "", "AGENTIC_TOKEN": "", "AGENTIC_ACTOR": "human"}
    return Child("tray", python("client.tray"), env, is_restarted=False)


class Supervisor:
    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.folder = folder
        self._watched, self._lifeline = os.pipe()
        self.env = {
            **os.environ,
            **env,
            "AGENTIC_DATA_DIR": str(folder),
            "DJANGO_SETTINGS_MODULE": "agentic_site.settings",
            lifeline.VARIABLE: str(self._watched),
        }
        self.stop_requests = 0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._request_stop)

    def run_step(self, module: str) -> bool:
        """Run one of our modules to its end, in a session of its own, so that Ctrl-C cannot cut a migration short."""
        return not subprocess.run(python(module), cwd=self.folder, env=self.env, start_new_session=True).returncode

    def supervise(self, children: list[Child], reload: bool = False, until: Callable[[], bool] | None = None) -> None:
        """Run `children` until asked to stop. `until` is called each cycle until it returns True."""
        try:
            for has_code_changed in _code_changes() if reload else _cycles():
                if self.stop_requests:
                    break
                if has_code_changed:
                    say("Code changed; restarting.")
                    self._stop(children)
                    self.run_step("server.prepare")
                for child in children:
                    self._keep_alive(child)
                if until and until():
                    until = None
        finally:
            self._stop(children)

    def _keep_alive(self, child: Child) -> None:
        now = time.monotonic()
        if child.process and child.process.poll() is not None:
            if not child.is_restarted:
                self._kill(child)
                child.start_at = math.inf
                return
            say(f"The {child.name} died (exit code {child.process.returncode}); restarting it.")
            self._kill(child)
            died_young = now - child.started_at < HEALTHY_AFTER_SECONDS
            child.start_at = now + (child.pause if died_young else 0)
            child.pause = min(child.pause + 1, LONGEST_PAUSE_SECONDS) if died_young else 0
        if not child.process and now >= child.start_at:
            child.started_at = now
            child.process = subprocess.Popen(
                child.command,
                cwd=self.folder,
                env=self.env | child.env,
                stdin=subprocess.DEVNULL,
                pass_fds=[self._watched, *child.descriptors],
                start_new_session=True,
            )

    def _stop(self, children: list[Child]) -> None:
        for child in children:
            if child.process:
                child.process.terminate()
                deadline = time.monotonic() + child.stop_seconds
                while child.process.poll() is None and time.monotonic() < deadline and self.stop_requests < 2:
                    time.sleep(0.02)
            self._kill(child)

    def _kill(self, child: Child) -> None:
        if child.process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.process.pid, signal.SIGKILL)
            child.process.wait()
            child.process = None

    def _request_stop(self, *signal_details: object) -> None:
        self.stop_requests += 1


def _cycles() -> Iterator[bool]:
    while True:
        yield False
        time.sleep(CYCLE_SECONDS)


def _code_changes() -> Iterator[bool]:
    from watchfiles import watch  # noqa: PLC0415 - only for --reload

    root = Path(home.CHECKOUT)
    names = ("agentic_site", "tasks", "items", "agents", "reviews", "stack", "templates")
    folders = [root / name for name in names if (root / name).is_dir()]
    yield False
    yield from map(bool, watch(*folders, rust_timeout=int(CYCLE_SECONDS * 1000), yield_on_timeout=True))
