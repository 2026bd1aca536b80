"""The environment of anything that runs in a worktree."""

import os

from django.conf import settings

from tasks.git import REPOSITORY_VARIABLES

# An agent's shell commands see its environment, so the app's secrets and its own Python set-up stay out.
WITHHELD_PREFIXES = ("AGENTIC_", "DJANGO_", "Q_CLUSTER_")
WITHHELD = REPOSITORY_VARIABLES | {
    *("SLACK_TOKEN", "SLACK_COOKIE", "GH_TOKEN", "GITHUB_TOKEN"),
    *("PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL", "MFLAGS"),
}
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def inherited_environment() -> dict[str, str]:
    """The user's own environment, which holds the agents' keys, with the proxy settings of `.env`."""
    proxies = {name: value for name, value in settings.ENVIRONMENT.items() if name.upper() in PROXY_VARIABLES}
    return proxies | {
        name: value
        for name, value in os.environ.items()
        if name not in WITHHELD and not name.startswith(WITHHELD_PREFIXES)
    }
