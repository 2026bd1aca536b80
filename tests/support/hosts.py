"""Workers on other hosts: each with folders of its own."""

import contextlib
import os
import signal
import subprocess
import sys

from tests.support.server import Server, eventually


class Away(Server):
    def __init__(self, folder, home, name, within=(), **env):
        folder.mkdir()
        super().__init__(folder, postgres=False)
        self.of, self.name, self.within = home, name, list(within)
        (self.home / "sessions").mkdir()
        shared = {
            name: value for name, value in home.env.items() if name in ("AGENTIC_DATABASE_URL", "AGENTIC_QUEUE_URL")
        }
        self.env |= shared | {"AGENTIC_SHARED_SECRET": home.cli("host", "secret").stdout, "AGENTIC_HOST_NAME": name}
        self.env |= {"SCRIPTED_HOST_SESSIONS": str(self.home / "sessions"), "WHERE": name, **env}

    def launch(self):
        with self.log.open("a") as log:
            command = [*self.within, self.program, "worker"]
            self.process = subprocess.Popen(command, env=self.env, cwd=self.home, stdout=log, stderr=log)
        return self

    def ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return (row := self.row()) and row["slots"] and row["harnesses"]

        eventually(is_ready, 120)
        return self

    def row(self):
        return next((each for each in self.of.get("/hosts") if each["name"] == self.name), None)

    def act(self, verb, *options):
        return self.of.json("host", verb, self.row()["id"], *options)

    def power_off(self):
        """All its processes at once."""
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, number)
        self.process.wait()


def without(folder):
    """The command that runs another with that folder empty. Only root can hide it."""
    hiding = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', folder]
    return hiding if sys.platform == "linux" and not os.geteuid() else []


def drain_home(server):
    eventually(lambda: server.get("/hosts")[0]["harnesses"])
    server.json("host", "drain", server.get("/hosts")[0]["id"])
