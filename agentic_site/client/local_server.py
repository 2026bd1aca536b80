"""Starts the local server in the background, and stops it."""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from agentic_site.client.cli.output import say
from agentic_site.client.http import Failure
from agentic_site.client.wire import exchange
from agentic_site.config import home

LOG = "server.log"
# The first start, and one after an upgrade, migrate the database.
START_SECONDS, STOP_SECONDS = 600, 60
# These variables describe the command that happens to start the server, so the server does not get them.
OF_THE_CALLER = ("AGENTIC_ACTOR", "AGENTIC_TASK_ID", "AGENTIC_RUN_ID", "AGENTIC_PROCESS_MARK")


def start_server() -> dict[str, str]:
    """Start the server, and wait until it answers. Of several commands at once, only one starts it."""
    folder = Path(home.data_dir())
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with open(folder / "starting.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return answering_server() or _start(folder)
    except OSError as error:
        raise Failure(f"No server is running, and none can be started in {folder}: {error.strerror}.") from None


def stop_server() -> bool:
    """Stop the server, and return whether there was one."""
    if not (server := home.running_server()):
        return False
    os.kill(int(server["pid"]), signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    while (now := home.running_server()) and now["pid"] == server["pid"]:
        if time.monotonic() > deadline:
            raise Failure(f"The server, process {server['pid']}, has not stopped after a minute.")
        time.sleep(0.05)
    return True


def _start(folder: Path) -> dict[str, str]:
    say("Starting Agentic in the background. “agentic open” shows it, and “agentic stop” stops it.")
    env = {name: value for name, value in os.environ.items() if name not in OF_THE_CALLER}
    with contextlib.suppress(FileNotFoundError):
        (folder / LOG).replace(folder / f"{LOG}.1")
    with open(os.open(folder / LOG, os.O_WRONLY | os.O_CREAT, 0o600), "w") as log:
        process = subprocess.Popen(
            [sys.executable, "-I", "-m", "agentic_site.cli", "serve", "--no-browser", "--no-link", "--no-tray"],
            cwd=folder,
            env=env | {"AGENTIC_DATA_DIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    deadline = time.monotonic() + START_SECONDS
    while not (server := answering_server()):
        # A server that was started by hand at the same moment may have got the folder first.
        if time.monotonic() > deadline or (process.poll() is not None and not home.is_claimed()):
            raise Failure(f"The server did not start. {(folder / LOG).read_text(errors='replace')[-2000:].strip()}")
        time.sleep(0.1)
    return server


def answering_server() -> dict[str, str] | None:
    with contextlib.suppress(OSError):
        if server := home.running_server():
            with exchange("GET", f"{server['url']}/api/health", {}, b"", 2):
                return server
    return None
