"""Writes a service's file and controls the service, under systemd and under launchd."""

import os
import plistlib
import re
import shlex
import subprocess
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from agentic_site.client.http import Failure

RUNNING, STOPPED = "running", "stopped"
RESTART_SECONDS, STOP_SECONDS = 5, 60


@dataclass
class Service(ABC):
    name: str

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @property
    @abstractmethod
    def log_command(self) -> str: ...

    @abstractmethod
    def content(self, command: list[str], env: dict[str, str]) -> str: ...

    @abstractmethod
    def state(self) -> str: ...

    @abstractmethod
    def start(self) -> None:
        """Start the service now and at each login. If it is running, restart it."""

    @abstractmethod
    def remove(self) -> None: ...


class Systemd(Service):
    @property
    def path(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", f"systemd/user/{self.name}.service")

    @property
    def log_command(self) -> str:
        return f"journalctl --user --unit {self.name}"

    def content(self, command: list[str], env: dict[str, str]) -> str:
        lines = [
            "# Written by “agentic service install”. Keep your own changes in: systemctl --user edit " + self.name,
            "[Unit]",
            "Description=Agentic",
            "",
            "[Service]",
            "# Through env, since systemd refuses a program whose path has a quote.",
            f"ExecStart=/usr/bin/env {' '.join(_quoted(each).replace('$', '$$') for each in command)}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items()),
            f"SyslogIdentifier={self.name}",
            "Restart=on-failure",
            f"RestartSec={RESTART_SECONDS}",
            "# Only the supervisor is told to stop. It winds the runs down, so that they go on at the next start.",
            "KillMode=mixed",
            f"TimeoutStopSec={STOP_SECONDS}",
            "# An agent's build that runs out of memory does not stop the app.",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def state(self) -> str:
        state = self._systemctl("show", "--property=SubState", "--value", self.path.name)
        return {"dead": STOPPED, "auto-restart": "failing"}.get(state, state)

    def start(self) -> None:
        self._systemctl("daemon-reload")
        self._systemctl("enable", self.path.name)
        self._systemctl("restart", self.path.name)

    def remove(self) -> None:
        self._systemctl("disable", "--now", self.path.name)
        self.path.unlink()
        self._systemctl("daemon-reload")

    def _systemctl(self, *arguments: str) -> str:
        return _ask("systemctl", "--user", *arguments)


class Launchd(Service):
    @property
    def path(self) -> Path:
        return Path.home() / f"Library/LaunchAgents/{self._label}.plist"

    @property
    def log_command(self) -> str:
        return shlex.join(["tail", str(self._log)])

    def content(self, command: list[str], env: dict[str, str]) -> str:
        job = {
            "Label": self._label,
            "ProgramArguments": command,
            "EnvironmentVariables": env,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            "ProcessType": "Interactive",  # Else macOS throttles it, and the agents' builds with it.
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(job).decode()

    def state(self) -> str:
        description = self._description()
        if re.search(r"^\tstate = running", description, re.MULTILINE):
            return RUNNING
        return "failing" if re.search(r"last exit code = [1-9]", description) else STOPPED

    def start(self) -> None:
        self._unload()
        self._log.parent.mkdir(parents=True, exist_ok=True)
        _ask("launchctl", "enable", self._target)
        _ask("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.path))
        _ask("launchctl", "kickstart", self._target)  # launchd sometimes puts RunAtLoad off.

    def remove(self) -> None:
        self._unload()
        self.path.unlink()

    @property
    def _label(self) -> str:
        return f"local.{self.name}"

    @property
    def _target(self) -> str:
        return f"gui/{os.getuid()}/{self._label}"

    @property
    def _log(self) -> Path:
        return Path.home() / f"Library/Logs/{self.name}.log"

    def _description(self) -> str:
        """Return what launchd says of the service, or "" if it is not loaded."""
        return _ask("launchctl", "print", self._target, may_fail=True)

    def _unload(self) -> None:
        if self._description():
            _ask("launchctl", "bootout", self._target, may_fail=True)  # This may return while the job still stops.
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._description():
            if time.monotonic() > deadline:
                raise Failure(f"launchd has not stopped {self._label} after a minute.")
            time.sleep(0.2)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'


def _ask(*command: str, may_fail: bool = False) -> str:
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Failure(f"{command[0]} cannot be run ({error.strerror}).") from None
    if result.returncode and not may_fail:
        raise Failure(f"“{shlex.join(command)}” failed: {result.stderr.strip().rstrip('.')}.")
    return "" if result.returncode else result.stdout.strip()
