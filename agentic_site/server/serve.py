"""`agentic serve` and `agentic worker`."""

import errno
import fcntl
import http.client
import json
import os
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path
from typing import IO

from agentic_site.access.links import login_link
from agentic_site.client.tray import can_accompany_server
from agentic_site.config import home
from agentic_site.config.environment import (
    StartupError,
    configured_token,
    is_away,
    open_data_dir,
    owner_token,
    read_environment,
)
from agentic_site.config.exposure import public_url, require_long_token
from agentic_site.config.lifeline import python
from agentic_site.config.log_masks import mask_stderr
from agentic_site.server.supervisor import Child, Supervisor, clusters, say, tray_icon

FIRST_PORT = 8600
PORTS_TRIED = 100
ANY_ADDRESS = "0.0.0.0"


def serve(
    host: str,
    port: int | None,
    *,
    reload: bool,
    worker: bool,
    browser: bool,
    link: bool = True,
    tray: bool = False,
    webs: int = 1,
    seed: str = "",
) -> None:
    folder = open_data_dir()
    mask_stderr(folder, environment := read_environment(folder))
    if is_away(environment):
        raise StartupError(f"With AGENTIC_SHARED_SECRET {folder} works for another home; run “agentic worker” here.")
    token = owner_token(folder, environment)
    with claim_folder(folder) as server_file, _listen(host, port) as listener:
        address, port = listener.getsockname()
        require_long_token(token, address, environment)
        reachable = "127.0.0.1" if address == ANY_ADDRESS else address
        url = f"http://{reachable}:{port}"
        names = _names(host, address)
        bound = {"AGENTIC_BOUND_HOSTS": " ".join(names), "AGENTIC_BOUND_URL": f"http://{names[0]}:{port}"}
        supervisor = Supervisor(folder, bound)
        if not all(supervisor.run_step(module) for module in ("server.prepare", seed) if module):
            raise SystemExit(1)
        (folder / "api-url").write_text(url)
        can_rotate = not configured_token(environment)
        json.dump({"url": url, "token": token, "can_rotate": can_rotate, "pid": os.getpid()}, server_file)
        server_file.flush()

        def announce() -> bool:
            if not _answers(reachable, port):
                return False
            urls = [login_link(each, token) if link else each for each in (url, public_url(environment)) if each]
            shown = "".join(f"    {each}\n" for each in urls)
            print(f"Agentic is running, with its data in {folder}\n\n{shown}", flush=True)
            if not address.startswith("127."):
                say("Other machines can reach it, over plain HTTP: use a network that you trust.")
            say("Press Ctrl-C to stop.")
            if browser and sys.stdout.isatty():
                open_in_browser(urls[0])
            return True

        descriptor = listener.fileno()
        command = python("server.web", str(descriptor))
        web = [Child("web process", command, {"AGENTIC_WEB_PROCESS": "1"}, [descriptor]) for _each in range(webs)]
        icons = [tray_icon()] if tray and can_accompany_server() else []
        # The web process stops last: agents call it while they wind down.
        supervisor.supervise([*icons, *(clusters() if worker else []), *web], reload, until=announce)
    say("Stopped.")


def work() -> None:
    folder = open_data_dir()
    mask_stderr(folder, environment := read_environment(folder))
    supervisor = Supervisor(folder, {})
    if not supervisor.run_step("server.prepare"):
        raise SystemExit(1)
    say(f"Working for {folder}. Press Ctrl-C to stop.")
    supervisor.supervise(clusters(only_runs=is_away(environment)))
    say("Stopped.")


def open_in_browser(url: str) -> None:
    # With no display Python would start a text browser in our terminal.
    if sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        opener = threading.Thread(target=webbrowser.open, args=[url], daemon=True)
        opener.start()
        opener.join(2)


def claim_folder(folder: Path) -> IO[str]:
    file = os.fdopen(os.open(folder / home.SERVER_FILE, os.O_RDWR | os.O_CREAT, 0o600), "w")
    for _try in range(10):  # A CLI holds the lock for an instant, to see whether anyone does.
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)
        else:
            file.truncate()
            return file
    other = home.running_server()
    where = f" at {other['url']} (process {other['pid']})" if other else ""
    raise StartupError(f"Agentic already serves {folder}{where}; use “agentic open”, or stop that one first.")


def _listen(host: str, port: int | None) -> socket.socket:
    for candidate in range(FIRST_PORT, FIRST_PORT + PORTS_TRIED) if port is None else [port]:
        try:
            listener = socket.create_server((socket.gethostbyname(host), candidate), backlog=512)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                continue
            raise StartupError(
                f"Cannot listen on {host}, port {candidate} ({getattr(error, 'strerror', error)}); "
                "give an IPv4 address of this machine and a port from 1024 to 65535."
            ) from None
        listener.setblocking(False)
        return listener
    raise StartupError(f"Port {port or FIRST_PORT} is in use; stop what holds it, or pick another with --port.")


def _names(host: str, address: str) -> list[str]:
    """Return the names by which a browser may reach a server that listens on `address`."""
    if address != ANY_ADDRESS:
        return [host, address]
    import psutil  # noqa: PLC0415 - rarely needed, and the supervisor stays small

    found = [each for interface in psutil.net_if_addrs().values() for each in interface]
    return [socket.gethostname(), *(each.address for each in found if each.family == socket.AF_INET)]


def _answers(host: str, port: int) -> bool:
    connection = http.client.HTTPConnection(host, port, timeout=1)
    try:
        connection.request("GET", "/api/health")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
