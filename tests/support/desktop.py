"""A desktop of its own: Xvfb, a session bus, Xfce's panel, and a browser that only notes its URL."""

import os
import subprocess
from contextlib import ExitStack

from jeepney import DBusAddress, HeaderFields, MessageType, Properties, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection

from tests.support.programs import require_program
from tests.support.server import eventually

WATCHER = DBusAddress("/StatusNotifierWatcher", "org.kde.StatusNotifierWatcher", "org.kde.StatusNotifierWatcher")
BUS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><servicedir>{services}</servicedir>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""
PANEL = """<channel name="xfce4-panel" version="1.0"><property name="configver" type="int" value="2"/>
<property name="panels" type="array"><value type="int" value="1"/><property name="panel-1" type="empty">
<property name="position" type="string" value="p=6;x=0;y=0"/><property name="size" type="uint" value="32"/>
<property name="position-locked" type="bool" value="true"/>
<property name="plugin-ids" type="array"><value type="int" value="1"/></property></property></property>
<property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray"/></property></channel>"""


class Desktop(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.env = {"BROWSER": str(folder / "browser")}

    def start(self):
        for name in ("Xvfb", "xdotool", "dbus-daemon", "xfce4-panel"):
            require_program(name)
        self._write("browser", f'#!/bin/sh\necho "$1" >> "{self.folder}/opened"\n').chmod(0o755)
        self._write("opened", "")
        self._write(".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml", PANEL)
        (services := self.folder / "services").mkdir()
        (services / "org.xfce.Xfconf.service").symlink_to("/usr/share/dbus-1/services/org.xfce.Xfconf.service")
        screen = self._ask("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "720x240x24")
        self.env["DISPLAY"] = f":{screen}"
        config = self._write("bus.conf", BUS.format(services=services))
        self.env["DBUS_SESSION_BUS_ADDRESS"] = self._ask("dbus-daemon", f"--config-file={config}", "--print-address")
        self.bus = self.enter_context(open_dbus_connection(self.env["DBUS_SESSION_BUS_ADDRESS"]))
        self._notifier = self.enter_context(open_dbus_connection(self.env["DBUS_SESSION_BUS_ADDRESS"]))
        self._notifier.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
        self.start_panel()
        return self

    def start_panel(self):
        self.panel = self.launch(["xfce4-panel", "--disable-wm-check", "--sm-client-disable"])
        eventually(self.has_panel)

    def has_panel(self):
        return self.bus.send_and_get_reply(message_bus.NameHasOwner(WATCHER.bus_name)).body[0]

    def launch(self, command, env=None, **options):
        own = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "NO_AT_BRIDGE": "1", "LANG": "C.UTF-8"}
        process = self.enter_context(subprocess.Popen(command, env=own | self.env | (env or {}), text=True, **options))
        self.callback(process.terminate)
        return process

    def xdotool(self, words):
        assert self.launch(["xdotool", *words.split()]).wait() == 0

    def opened(self):
        return (self.folder / "opened").read_text().split()

    def icons(self):
        """The bus names of those that the panel has accepted."""
        reply = self.bus.send_and_get_reply(Properties(WATCHER).get("RegisteredStatusNotifierItems"))
        is_ready = reply.header.message_type == MessageType.method_return
        return [each.partition("/")[0] for each in reply.body[0][1]] if is_ready else []

    def menu(self):
        """The only icon's menu, as ids by label."""
        _revision, (_root, _properties, rows) = self._call_menu("GetLayout", "iias", 0, -1, [])
        return {properties["label"][1]: row_id for _signature, (row_id, properties, _children) in rows}

    def choose(self, row_id):
        self._call_menu("Event", "isvu", row_id, "clicked", ("i", 0), 0)

    def notification(self):
        while (message := self._notifier.receive(timeout=60)).header.fields[HeaderFields.member] != "Notify":
            pass
        return message.body[4]

    def _call_menu(self, method, signature, *arguments):
        [name] = eventually(self.icons)
        menu = DBusAddress("/Menu", name, "com.canonical.dbusmenu")
        return self.bus.send_and_get_reply(new_method_call(menu, method, signature, arguments), timeout=60).body

    def _ask(self, *command):
        return self.launch(command, stdout=subprocess.PIPE).stdout.readline().strip()

    def _write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path
