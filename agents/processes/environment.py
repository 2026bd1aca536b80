"""The environment of anything that runs in a worktree."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from django.conf import settings

from agents.options import NO_PROXY, PROXY_URL
from agents.toolchains.programs import usual_path
from items.net import credentials
from tasks.lib.git import REPOSITORY_VARIABLES
from tasks.lib.provenance import Actor

# An agent's shell commands see its environment, so the app's secrets and its own Python set-up stay out.
WITHHELD_PREFIXES = ("AGENTIC_", "DJANGO_", "Q_CLUSTER_", "npm_package_", "npm_lifecycle_")
WITHHELD = REPOSITORY_VARIABLES | {
    *credentials.VARIABLES,
    *("PYTHONPATH", "PYTHONHOME", "NODE_PATH", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "npm_config_local_prefix"),
}
# What activating a Python environment sets.
ACTIVATION = re.compile(
    r"VIRTUAL_ENV\w*|(POETRY|PIPENV|HATCH_ENV)_ACTIVE|PYENV_VIRTUAL_ENV|CONDA_(PREFIX\w*|DEFAULT_ENV|SHLVL|PROMPT_MODIFIER)"
)
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# opencode talks to itself over HTTP, and so do dev servers and tests.
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def inherited_environment() -> dict[str, str]:
    """Return the user's environment, with the agents' keys and the proxy, and with no virtualenv active."""
    withheld = WITHHELD | ({"PYENV_VERSION"} if "PYENV_VIRTUAL_ENV" in os.environ else set())
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in withheld and not name.startswith(WITHHELD_PREFIXES) and not ACTIVATION.fullmatch(name)
    }
    return kept | {"PATH": usual_path()} | _proxies()


def _proxies() -> dict[str, str]:
    def configured(name: str) -> str:
        return settings.ENVIRONMENT.get(name) or settings.ENVIRONMENT.get(name.lower(), "")

    chosen = PROXY_URL.get()
    found = {name: url for name in PROXIES if (url := chosen or configured(name))}
    if found:
        hosts = f"{configured('NO_PROXY')} {NO_PROXY.get()}".replace(",", " ").split()
        found["NO_PROXY"] = "*" if "*" in hosts else ",".join(dict.fromkeys([*hosts, *LOOPBACK]))
    return found | {name.lower(): value for name, value in found.items()}  # Programs disagree on the case.


def in_a_shell(command: str, options: list[str]) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", *options, "-c", f"exec 2>&1; {command}"]


def own_environment(is_agent: bool = False) -> dict[str, str]:
    """Return the variables of a terminal, batch run or schedule. Its `agentic` uses the data folder's token."""
    env = {"AGENTIC_DATA_DIR": str(settings.DATA_DIR), "AGENTIC_AUTOSTART": "0"}
    env |= {"AGENTIC_ACTOR": Actor.AGENT.value} if is_agent else {}
    return env | {"PATH": f"{command_folder()}{os.pathsep}{usual_path()}"}


def command_folder() -> Path:
    """Make and return a folder with `agentic` alone. The virtualenv's own would also shadow the project's Python."""
    folder = settings.DATA_DIR / "bin"
    folder.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as script:
        script.write(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -I -m agentic_site.cli "$@"\n')
    os.chmod(script.name, 0o700)
    os.replace(script.name, folder / "agentic")
    return folder
