"""`agentic-stack`: a tray icon with the current task, and a hotkey that opens the stack."""

import os
import sys
from importlib.util import find_spec

IS_MAC = sys.platform == "darwin"


def is_installed() -> bool:
    return all(map(find_spec, ("PIL", "pystray", "pynput") if IS_MAC else ("PIL", "jeepney", "Xlib")))


def has_display() -> bool:
    if IS_MAC:
        return "SSH_CONNECTION" not in os.environ
    return any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def can_accompany_server() -> bool:
    # A Mac has its display also for scripts and tests, so there it takes a terminal.
    return has_display() and is_installed() and (sys.stdout.isatty() or not IS_MAC)


def main() -> None:
    from agentic_site.client.tray.command import run  # noqa: PLC0415 - the supervisor imports this package

    run()
