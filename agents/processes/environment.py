"""The environment of anything that runs in a worktree."""

import os

from django.conf import settings

from agents.models import Worktree
from agents.options import NO_PROXY, PROXY_URL
from items.net import credentials
from tasks.git import REPOSITORY_VARIABLES

# An agent's shell commands see its environment, so the app's secrets and its own Python set-up stay out.
WITHHELD_PREFIXES = ("AGENTIC_", "DJANGO_", "Q_CLUSTER_")
WITHHELD = REPOSITORY_VARIABLES | {
    *credentials.VARIABLES,
    *("PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL", "MFLAGS"),
}
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# opencode talks to itself over HTTP, and so do dev servers and tests.
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def inherited_environment() -> dict[str, str]:
    """The user's own environment, which holds the agents' keys, with the proxy settings on top."""
    kept = {name: value for name, value in os.environ.items() if name not in WITHHELD}
    return {name: value for name, value in kept.items() if not name.startswith(WITHHELD_PREFIXES)} | _proxies()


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
