"""Finds and updates an agent's npm package. Only `npm` talks to the registry, so the user's settings hold."""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib.errors import Refused

ASK_SECONDS = 45
VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)(-)?[\w.+-]*")
# Homebrew and Nix lay a package out as npm does, and keep records of their own.
OTHER_STORES = ("/Cellar/", "/nix/store/")


@dataclass(frozen=True)
class Package:
    name: str
    program: Path
    # Blank where the program does not lead to the package.
    version: str = ""
    # None unless npm installed it.
    prefix: Path | None = None
    is_global: bool = False

    @classmethod
    def behind(cls, program: str, name: str) -> "Package":
        real = Path(program).resolve()
        above, found, _rest = str(real).partition(f"/node_modules/{name}/")
        root = Path(above)
        try:
            version = str(json.loads((root / "node_modules" / name / "package.json").read_bytes())["version"])
        except (OSError, ValueError, KeyError, TypeError):
            return cls(name, real)
        if found and not any(store in str(real) for store in OTHER_STORES):
            if root.name == "lib" and (root.parent / "bin").is_dir():
                return cls(name, real, version, root.parent, is_global=True)
            if (root / "node_modules/.package-lock.json").exists():  # No other package manager writes it.
                return cls(name, real, version, root)
        return cls(name, real, version)

    @property
    def obstacle(self) -> str:
        """Why Agentic cannot update the package, or ""."""
        if not self.prefix:
            cause = _("%(program)s was not installed by npm; update it the way that you installed it.")
            return cause % {"program": self.program}
        if not os.access(self.prefix / ("lib/node_modules" if self.is_global else "node_modules"), os.W_OK):
            cause = _("You may not write to %(prefix)s; as its owner, run: %(command)s")
            return cause % {"prefix": self.prefix, "command": shlex.join(self._install)}
        return ""

    def is_behind(self, newest: str) -> bool:
        ours, theirs = VERSION.fullmatch(self.version), VERSION.fullmatch(newest)
        return bool(ours and theirs and _rank(ours) < _rank(theirs))

    def ask_newest(self, env: dict[str, str]) -> str:
        folder = self.prefix if self.prefix and not self.is_global else None  # A project may have its own .npmrc.
        newest = _npm(env, folder, "view", f"{self.name}@latest", "version", "--prefer-online", "--fetch-retries=0")
        if not VERSION.fullmatch(newest):
            raise Refused(_("npm names no newest version of %(name)s.") % {"name": self.name})
        return newest

    def update_command(self, env: dict[str, str]) -> str:
        # With --prefix alone, npm would look for its global settings there.
        settings = _npm(env, None, "config", "get", "globalconfig")
        return shlex.join([*self._install, f"--globalconfig={settings}", "--prefer-online", "--no-audit", "--no-fund"])

    @property
    def _install(self) -> list[str]:
        return ["npm", "install", *["--global"] * self.is_global, f"--prefix={self.prefix}", f"{self.name}@latest"]


def _rank(version: re.Match[str]) -> tuple[int, ...]:
    return (*map(int, version.groups()[:3]), not version[4])


def _npm(env: dict[str, str], folder: Path | None, *arguments: str) -> str:
    if not (npm := shutil.which("npm", path=env.get("PATH"))):
        raise Refused(_("npm is not installed, or is not on Agentic’s PATH."))
    try:
        result = subprocess.run(
            [npm, *arguments, "--no-json", "--no-color", "--no-update-notifier"],
            cwd=folder or "/",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=ASK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Refused(_("npm got no answer in %(seconds)s s.") % {"seconds": ASK_SECONDS}) from None
    if result.returncode:
        lines = [re.sub(r"^npm (error|ERR!) ?", "", line) for line in result.stderr.splitlines()]
        told = (line for line in lines if line and not line.startswith(("npm ", "code ", "syscall ", "errno ")))
        raise Refused(_("npm failed: %(cause)s") % {"cause": next(told, result.returncode)})
    return result.stdout.strip()
