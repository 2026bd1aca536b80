"""The environment of anything that runs in a worktree."""

import os
import re

from django.conf import settings

from agents.models import Harness, Worktree
from agents.options import NO_PROXY, PROXY_URL
from agents.toolchains.programs import active_environments, usual_path
from items.net import credentials
from tasks.git import REPOSITORY_VARIABLES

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
    """The user's own environment, with the agents' keys and the proxy settings, and with no project's activated."""
    withheld = WITHHELD | ({"PYENV_VERSION"} if "PYENV_VIRTUAL_ENV" in os.environ else set())
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in withheld and not name.startswith(WITHHELD_PREFIXES) and not ACTIVATION.fullmatch(name)
    }
    return kept | {"PATH": usual_path()} | _proxies()


def harness_environment(harness: Harness) -> dict[str, str]:
    """An agent that was found off the PATH gets its folder last, for the programs that were installed with it."""
    env = inherited_environment() | harness.env
    folders = [*env["PATH"].split(os.pathsep), os.path.dirname(harness.program or "")]
    is_active = any(folders[-1].startswith(f"{each}/") for each in active_environments(os.environ))
    is_named = os.sep in harness.command
    return env if is_active or is_named else env | {"PATH": os.pathsep.join(dict.fromkeys(filter(None, folders)))}


def worktree_environment(worktree: Worktree | None) -> dict[str, str]:
    if not worktree:
        return {}
    return {
        "AGENTIC_TASK_ID": str(worktree.task_id),
        "AGENTIC_PORT": str(worktree.port),
        "AGENTIC_WORKTREE": worktree.path,
        "AGENTIC_REPOSITORY": worktree.repository.path,
    }


def _proxies() -> dict[str, str]:
    def configured(name: str) -> str:
        return settings.ENVIRONMENT.get(name) or settings.ENVIRONMENT.get(name.lower(), "")

    chosen = PROXY_URL.get()
    found = {name: url for name in PROXIES if (url := chosen or configured(name))}
    if found:
        hosts = f"{configured('NO_PROXY')} {NO_PROXY.get()}".replace(",", " ").split()
        found["NO_PROXY"] = "*" if "*" in hosts else ",".join(dict.fromkeys([*hosts, *LOOPBACK]))
    return found | {name.lower(): value for name, value in found.items()}  # Programs disagree on the case.
