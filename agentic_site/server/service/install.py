"""Installs, removes and inspects this data folder's service."""

import hashlib
import os
import sys
from pathlib import Path

from agentic_site.client.cli.output import say
from agentic_site.client.http import Failure
from agentic_site.config import home
from agentic_site.config.environment import open_data_dir, read_env_file
from agentic_site.server.service.managers import RUNNING, Launchd, Service, Systemd

# The shell's variables that a service needs to find the agents and open terminals. None is a secret.
CARRIED = ("PATH", "SHELL", "LANG", "LC_ALL")
# The command line reads these, and the server does not.
OF_THE_CLIENT = ("AGENTIC_DATA_DIR", "AGENTIC_API_URL", "AGENTIC_AUTOSTART", "AGENTIC_ACTOR")
SERVICE_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "SLACK_", "CONTEXT7_")


def install(is_worker: bool, arguments: list[str], *, start: bool, is_dry: bool) -> dict[str, str]:
    service = service_of_this_home(is_worker)
    verb = ["worker"] if is_worker else ["serve", "--no-browser", "--no-link", "--no-tray", *arguments]
    command = [sys.executable, "-I", "-m", "agentic_site.cli", *verb]
    env = {name: os.environ[name] for name in CARRIED if name in os.environ} | {"AGENTIC_DATA_DIR": home.data_dir()}
    if unfit := [each for each in (*command, *env.values()) if not each.isprintable()]:
        raise Failure(f"A service's file cannot hold {unfit[0]!r}, which has a control character or is not UTF-8.")
    content = service.content(command, env)
    if is_dry:
        return {"file": str(service.path), "content": content}
    if start and not is_worker and home.is_claimed() and not (service.path.exists() and service.state() == RUNNING):
        raise Failure(f"A server already has {home.data_dir()}; stop it with “agentic stop”, then install again.")
    _name_what_stays_behind()
    try:
        service.path.parent.mkdir(parents=True, exist_ok=True)
        service.path.write_text(content, encoding="utf-8")
        if start:
            service.start()
    except OSError as error:
        raise Failure(f"{error.filename} cannot be written ({error.strerror}).") from None
    except Failure as failure:
        raise Failure(f"{service.path} is written, but not started: {failure}") from None
    if start and isinstance(service, Systemd):
        say("To keep it running while you are logged out, run: loginctl enable-linger")
    return _describe(service, service.state() if start else "not started")


def uninstall(is_worker: bool) -> bool:
    """Stop and remove the service. Return whether there was one."""
    service = service_of_this_home(is_worker)
    if not service.path.exists():
        return False
    try:
        service.remove()
    except OSError as error:
        raise Failure(f"{service.path} cannot be removed ({error.strerror}).") from None
    except Failure as failure:
        raise Failure(f"{failure} If the service is not running, delete {service.path}.") from None
    return True


def require_running(is_worker: bool) -> dict[str, str]:
    service = service_of_this_home(is_worker)
    status = _describe(service, service.state() if service.path.exists() else "not installed")
    if status["state"] != RUNNING:
        raise Failure(f"The service {service.name} is {status['state']}.", status)
    return status


def service_of_this_home(is_worker: bool) -> Service:
    """Return this data folder's service. Any folder but the usual one has a hash in the service's name."""
    name, folder = "agentic-worker" if is_worker else "agentic", home.data_dir()
    if folder != os.path.realpath(Path.home() / ".agentic"):
        name += f"-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
    return Launchd(name) if sys.platform == "darwin" else Systemd(name)


def _describe(service: Service, state: str) -> dict[str, str]:
    return {"name": service.name, "state": state, "file": str(service.path), "log": service.log_command}


def _name_what_stays_behind() -> None:
    folder = open_data_dir()
    kept = read_env_file(folder)
    ours = [name for name in os.environ if name.startswith(("AGENTIC_", *SERVICE_TOKENS)) and name not in OF_THE_CLIENT]
    if lost := sorted(name for name in ours if kept.get(name) != os.environ[name]):
        say(f"The service will not have this shell's {', '.join(lost)}. Put what it needs in {folder / '.env'}.")
