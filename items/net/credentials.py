"""Reads the services' tokens from the environment or `.env`. They are never stored, shown or logged."""

import os
import shutil
import subprocess
import time
from functools import lru_cache

from django.conf import settings
from django.utils.translation import gettext as _

from items.errors import ServiceFailed
from items.references import github_host

GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
SLACK = ("SLACK_TOKEN", "AGENTIC_SLACK_TOKEN")
SLACK_COOKIE = ("SLACK_COOKIE", "AGENTIC_SLACK_COOKIE")
DRIVE = ("AGENTIC_DRIVE_TOKEN",)
CONTEXT7 = ("CONTEXT7_API_KEY",)
VARIABLES = (*GITHUB, *SLACK, *SLACK_COOKIE, *DRIVE, *CONTEXT7)
GH_REMEMBERED_SECONDS = 60


def variable_set(names: tuple[str, ...]) -> str:
    return next((name for name in names if settings.ENVIRONMENT.get(name, "").strip()), "")


def secret(names: tuple[str, ...]) -> str:
    name = variable_set(names)
    value = settings.ENVIRONMENT[name].strip() if name else ""
    if not value.isascii() or not value.isprintable():  # The HTTP client's own error would quote it.
        raise ServiceFailed(_("%(name)s holds a character that no token has; copy it again.") % {"name": name})
    return value


def github_token() -> str:
    return secret(GITHUB) or _ask_gh()


def _ask_gh() -> str:
    program = shutil.which("gh", path=settings.ENVIRONMENT.get("PATH", ""))
    return _token_of_gh(program, github_host(), int(time.monotonic() // GH_REMEMBERED_SECONDS)) if program else ""


@lru_cache(1)
def _token_of_gh(program: str, host: str, period: int) -> str:
    try:
        result = subprocess.run(
            [program, "auth", "token", "--hostname", host],
            env=os.environ | {"GH_NO_UPDATE_NOTIFIER": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    words = result.stdout.decode("ascii", "replace").split()
    return words[0] if not result.returncode and len(words) == 1 and words[0].isascii() else ""
