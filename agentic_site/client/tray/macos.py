"""The tray on macOS: an item in the menu bar, and a hotkey."""

import threading

import pystray
from pynput.keyboard import GlobalHotKeys
from PyObjCTools.AppHelper import callAfter

from agentic_site.client.http import Api
from agentic_site.client.tray.companion import Companion, Row, View
from agentic_site.client.tray.icon import draw_icon
from agentic_site.client.tray.keys import Hotkey

ICON_SIZE = 64


class MenuBarItem:
    def __init__(self) -> None:
        self.icon = pystray.Icon("agentic-stack", draw_icon(View("Agentic"), ICON_SIZE), "Agentic")

    def show(self, view: View) -> None:
        callAfter(self._show, view)  # AppKit belongs to the main thread.

    def notify(self, message: str) -> None:
        self.icon.notify(message, "Agentic")

    def _show(self, view: View) -> None:
        self.icon.icon, self.icon.title = draw_icon(view, ICON_SIZE), view.headline
        self.icon.menu = pystray.Menu(*map(_menu_item, view.rows))
        self.icon.visible = True


def run(api: Api, hotkey: Hotkey | None) -> None:
    item = MenuBarItem()
    companion = Companion(api, item)
    if hotkey:
        names = [name.replace("super", "cmd") for name in (*hotkey.modifiers, hotkey.key)]
        keys = "+".join(name if len(name) == 1 else f"<{name}>" for name in names)
        GlobalHotKeys({keys: companion.open_row.choose}).start()
    item.icon.run(lambda icon: threading.Thread(target=companion.follow, daemon=True).start())


def _menu_item(row: Row) -> pystray.MenuItem:
    return pystray.MenuItem(row.label, lambda: row.choose(), enabled=bool(row.action))
