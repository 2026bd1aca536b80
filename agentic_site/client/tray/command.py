"""Reads the options of `agentic-stack`, and starts the tray of this desktop."""

import argparse
import signal
import sys
from pathlib import Path

from agentic_site.client.http import Api, Failure
from agentic_site.client.tray import IS_MAC, has_display, is_installed
from agentic_site.client.tray.companion import open_stack_page
from agentic_site.client.tray.keys import DEFAULT, parse_hotkey
from agentic_site.config import home
from agentic_site.config.environment import read_environment

HOW_TO_INSTALL = """The tray needs the extra “tray”. In Agentic's checkout, run the one that fits how you installed it:
    .venv/bin/pip install -e '.[tray]'
    pipx install --force '.[tray]'
    uv tool install --force '.[tray]'"""


def run() -> None:
    parser = argparse.ArgumentParser(
        prog="agentic-stack", description="Show the current task in the tray, and open the stack with a hotkey."
    )
    parser.add_argument("--hotkey", metavar="KEYS", help=f"or “off” (default: AGENTIC_HOTKEY, or {DEFAULT})")
    parser.add_argument("--api-url", metavar="URL", help="the server (default: the one of this data folder)")
    parser.add_argument("--open", action="store_true", help="only open the stack page, as the hotkey does")
    options = parser.parse_args()
    api = Api(options.api_url, autostart=False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if options.open:
            open_stack_page(api)
            return
        hotkey = parse_hotkey(
            options.hotkey or read_environment(Path(home.data_dir())).get("AGENTIC_HOTKEY") or DEFAULT
        )
        if not has_display():
            raise Failure("There is no display here, so there is no tray to show the stack in.")
        if not is_installed():
            raise Failure(HOW_TO_INSTALL)
        if IS_MAC:
            from agentic_site.client.tray import macos  # noqa: PLC0415 - an optional extra

            macos.run(api, hotkey)
        else:
            from agentic_site.client.tray import linux  # noqa: PLC0415 - an optional extra

            linux.run(api, hotkey)
    except Failure as failure:
        sys.exit(str(failure))
