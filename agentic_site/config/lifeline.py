"""A pipe whose other end only the supervisor holds, so that none of its processes outlives it."""

import os
import sys
import threading

VARIABLE = "AGENTIC_LIFELINE"


def lifeline() -> int:
    return int(os.environ[VARIABLE])


def die_with_supervisor() -> None:
    def watch() -> None:
        os.read(lifeline(), 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def python(module: str, *arguments: str) -> list[str]:
    # -P: a tasks.py in the current directory must not replace our app of that name.
    return [sys.executable, "-P", "-m", f"agentic_site.{module}", *arguments]
