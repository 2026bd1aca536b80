"""Stops the server and the worker for an update, and starts them again as they were."""

import contextlib
import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from agentic_site.client import local_server
from agentic_site.client.cli.output import say
from agentic_site.config import home
from agentic_site.server.serve import claim_folder
from agentic_site.server.service.install import service_of_this_home
from agentic_site.server.service.managers import RUNNING, Service
from tasks.lib.errors import Refused

SUPERVISED = {"agentic_site.server.cluster", "agentic_site.server.web"}


class Running:
    """This data folder's running server and worker service. Refuses if anything else runs from `prefix`."""

    def __init__(self, prefix: Path) -> None:
        self.folder = Path(home.data_dir())
        self.server = home.running_server()
        if not self.server and home.is_claimed():
            raise Refused("The server is still starting; update when it has.")
        self.env = dict(os.environ)
        self.service, self.worker_service = _if_running(is_worker=False), _if_running(is_worker=True)
        others = _supervisors(prefix)
        if self.server:
            process = psutil.Process(int(self.server["pid"]))
            self.command, self.env, self.cwd = process.cmdline(), process.environ(), process.cwd()
            others.pop(process, None)
            if process in psutil.Process().parents():
                raise Refused("This terminal is Agentic’s own, and would end with it; update from another one.")
        self.env["AGENTIC_DATA_DIR"] = str(self.folder)
        self.workers = [each for each, folder in others.items() if self.worker_service and folder == str(self.folder)]
        if len(others) > min(len(self.workers), 1):
            named = ", ".join(f"process {each.pid} (for {folder})" for each, folder in others.items())
            raise Refused(f"A worker or another server runs this installation: {named}; stop it first.")

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        # Meanwhile a command that would start the server waits, and `agentic serve` is refused.
        with open(self.folder / "starting.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.server or self.workers:
                say("Stopping Agentic. Its runs go on afterwards.")
            # Both end cleanly, after which neither systemd nor launchd starts them again.
            for worker in self.workers:
                worker.terminate()
            try:
                local_server.stop_server()
                if psutil.wait_procs(self.workers, local_server.STOP_SECONDS)[1]:
                    raise Refused("The worker has not stopped after a minute.")
                with claim_folder(self.folder):
                    yield
            finally:
                try:
                    if self.server and not home.is_claimed():
                        self._start_server(self.server["url"])
                finally:
                    if self.worker_service:
                        self.worker_service.start()

    def _start_server(self, url: str) -> None:
        say("Starting Agentic again" + ("." if self.service else ", in the background. “agentic stop” stops it."))
        process, log = None, self.folder / local_server.LOG
        if self.service:
            self.service.start()
        else:
            with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as output:
                process = subprocess.Popen(
                    [*self.command, f"--port={url.rpartition(':')[2]}", "--no-browser", "--no-link"],
                    cwd=self.cwd if os.path.isdir(self.cwd) else self.folder,
                    env=self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        deadline = time.monotonic() + local_server.START_SECONDS
        while not local_server.answering_server():
            has_ended = self.service.state() != RUNNING if self.service else process and process.poll() is not None
            if has_ended or time.monotonic() > deadline:
                where = self.service.log_command if self.service else log
                raise Refused(f"The server did not start again. Its log says why: {where}")
            time.sleep(0.2)


def _if_running(is_worker: bool) -> Service | None:
    service = service_of_this_home(is_worker)
    return service if service.path.exists() and service.state() == RUNNING else None


def _supervisors(prefix: Path) -> dict[psutil.Process, str]:
    """Return the supervisors that run from `prefix`, each with its data folder."""
    found = {}
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if SUPERVISED.intersection(words) and Path(words[0]).parent == prefix / "bin":
            with contextlib.suppress(psutil.Error):
                if (parent := process.parent()) and not SUPERVISED.intersection(parent.cmdline()):
                    found[parent] = process.environ().get("AGENTIC_DATA_DIR", "")
    return found
