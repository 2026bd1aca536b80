"""The icon as a StatusNotifierItem, which panels show on X11 and on Wayland.

pystray has a menu on Linux only through GTK's bindings, which pip must compile.
"""

import contextlib
import html
import threading

from jeepney import (
    DBusAddress,
    HeaderFields,
    MatchRule,
    Message,
    MessageType,
    message_bus,
    new_error,
    new_method_call,
    new_method_return,
    new_signal,
)
from jeepney.io.blocking import DBusConnection
from PIL import Image

from agentic_site.client.cli.output import say
from agentic_site.client.tray import dbus_menu
from agentic_site.client.tray.companion import View
from agentic_site.client.tray.icon import draw_icon

ITEM = DBusAddress("/StatusNotifierItem", interface="org.kde.StatusNotifierItem")
MENU = DBusAddress(dbus_menu.PATH, interface=dbus_menu.INTERFACE)
WATCHER = DBusAddress("/StatusNotifierWatcher", "org.kde.StatusNotifierWatcher", "org.kde.StatusNotifierWatcher")
NOTIFIER = DBusAddress(
    "/org/freedesktop/Notifications", "org.freedesktop.Notifications", "org.freedesktop.Notifications"
)
ICON_SIZES = (22, 64)
NO_PANEL = (
    "No panel shows the tray's icon yet. GNOME needs its AppIndicator extension, "
    "and a bar with only the older X11 tray needs snixembed."
)


class StatusItem:
    def __init__(self, bus: DBusConnection) -> None:
        self._bus, self._menu = bus, dbus_menu.Menu()
        self._lock = threading.RLock()
        self._properties = _describe(View("Agentic"))
        self._new_panel = MatchRule(type="signal", interface=message_bus.interface, member="NameOwnerChanged")
        self._new_panel.add_arg_condition(0, WATCHER.bus_name)
        bus.send_and_get_reply(message_bus.AddMatch(self._new_panel))
        if not bus.send_and_get_reply(message_bus.NameHasOwner(WATCHER.bus_name)).body[0]:
            say(NO_PANEL)

    def show(self, view: View) -> None:
        with self._lock:
            self._properties = _describe(view)
            self._menu.replace(view.rows)
            self._send(new_signal(MENU, "LayoutUpdated", "ui", (self._menu.revision, dbus_menu.ROOT)))
            for change in ("NewIcon", "NewToolTip"):
                self._send(new_signal(ITEM, change))

    def notify(self, message: str) -> None:
        body: tuple[object, ...] = ("Agentic", 0, "", "Agentic", html.escape(message, quote=False), [], {}, -1)
        self._send(new_method_call(NOTIFIER, "Notify", "susssasa{sv}i", body))

    def serve(self) -> None:
        """Answer the panel's calls until the desktop session ends."""
        self._register()
        with contextlib.suppress(ConnectionError):
            while True:
                message = self._bus.receive()
                if message.header.message_type == MessageType.method_call:
                    with self._lock:
                        reply = self._answer(message.header.fields, message.body)
                    unknown = new_error(message, "org.freedesktop.DBus.Error.UnknownMethod")
                    self._send(new_method_return(message, *reply) if reply else unknown)
                elif self._new_panel.matches(message) and message.body[2]:
                    self._register()

    def _register(self) -> None:
        self._send(new_method_call(WATCHER, "RegisterStatusNotifierItem", "s", (self._bus.unique_name,)))

    def _answer(self, fields: dict[HeaderFields, str], arguments: tuple[object, ...]) -> dbus_menu.Reply | None:
        is_menu = fields[HeaderFields.path] == dbus_menu.PATH
        properties: dbus_menu.Properties = dbus_menu.PROPERTIES if is_menu else self._properties
        match fields[HeaderFields.member], arguments:
            case "GetAll", _:
                return "a{sv}", (properties,)
            case "Get", (_interface, str(name)) if name in properties:
                return "v", (properties[name],)
        return self._menu.answer(fields[HeaderFields.member], arguments) if is_menu else None

    def _send(self, message: Message) -> None:
        with self._lock, contextlib.suppress(ConnectionError):  # `serve` notices a bus that has gone.
            self._bus.send(message)


def _describe(view: View) -> dbus_menu.Properties:
    return {
        "Id": ("s", "agentic-stack"),
        "Title": ("s", "Agentic"),
        "Category": ("s", "ApplicationStatus"),
        "Status": ("s", "Active"),
        "IconName": ("s", ""),
        "IconPixmap": ("a(iiay)", [(size, size, _argb(draw_icon(view, size))) for size in ICON_SIZES]),
        "ToolTip": ("(sa(iiay)ss)", ("", [], "Agentic", html.escape(view.headline, quote=False))),
        "ItemIsMenu": ("b", True),
        "Menu": ("o", dbus_menu.PATH),
    }


def _argb(image: Image.Image) -> bytes:
    *colours, alpha = image.split()
    return Image.merge("RGBA", (alpha, *colours)).tobytes()
