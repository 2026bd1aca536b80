"""Resolves the host aliases of the user's ssh configuration."""

import re
import shutil
import subprocess
import time
from functools import lru_cache

from django.conf import settings

REMEMBERED_SECONDS = 300
# A caller may be in a transaction. `ssh -G` takes milliseconds, unless the configuration runs a command.
TIMEOUT = 1


def real_host(alias: str) -> str:
    """Return the host name that ssh would connect to, or "" if ssh does not say."""
    program = shutil.which("ssh", path=settings.ENVIRONMENT.get("PATH", ""))
    if not program or not re.fullmatch(r"\w[\w.+-]{0,252}", alias, re.ASCII):
        return ""
    return _ask_ssh(program, alias, int(time.monotonic() // REMEMBERED_SECONDS))


@lru_cache(256)
def _ask_ssh(program: str, alias: str, period: int) -> str:
    try:
        result = subprocess.run(
            [program, "-G", "--", alias],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            start_new_session=True,  # With no terminal, nothing can prompt.
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    found = re.search(r"^hostname (\S+)$", result.stdout.decode(errors="replace"), re.MULTILINE)
    return found[1] if found else ""
