"""The tray on Linux: an icon over D-Bus, and a hotkey under X11."""

import os
import threading

from jeepney.io.blocking import open_dbus_connection

from agentic_site.client.cli.output import say
from agentic_site.client.http import Api, Failure
from agentic_site.client.tray.companion import Companion
from agentic_site.client.tray.keys import Hotkey
from agentic_site.client.tray.status_item import StatusItem
from agentic_site.client.tray.x11 import Grab


def run(api: Api, hotkey: Hotkey | None) -> None:
    """Show the icon and listen for the hotkey. Either works where the other cannot."""
    grab = _grab(hotkey) if hotkey else None
    try:
        item = StatusItem(open_dbus_connection())
    except (KeyError, OSError, RuntimeError, ValueError):
        problem = "The tray has no icon: no session bus answers at DBUS_SESSION_BUS_ADDRESS."
        if not grab:
            raise Failure(problem) from None
        say(problem)
        grab.listen(Companion(api, _Nowhere()).open_row.choose)
        return
    companion = Companion(api, item)
    threading.Thread(target=companion.follow, daemon=True).start()
    if grab:
        threading.Thread(target=grab.listen, args=[companion.open_row.choose], daemon=True).start()
    item.serve()


def _grab(hotkey: Hotkey) -> Grab | None:
    try:
        if os.environ.get("WAYLAND_DISPLAY"):
            raise Failure("Wayland keeps them to the desktop. Give “agentic-stack --open” a shortcut in its settings.")
        grab = Grab(hotkey)
    except Failure as failure:
        say(f"The tray has no hotkey: {failure}")
        return None
    say(f"{hotkey} opens the stack.")
    return grab


class _Nowhere:
    def show(self, view: object) -> None:
        pass

    def notify(self, message: str) -> None:
        pass
