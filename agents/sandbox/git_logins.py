"""Keeps the logins in git's config files out of a sandbox."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agents.sandbox.view import Mode, View, real
from tasks.lib.secrets import is_secret

# In ssh's URLs the name before the @ is no secret.
LOGIN = re.compile(r"(?i)(?<=://)[^/\s:@]*:[^/\s]+@|(?<=https://)[^/\s]+@|(?<=http://)[^/\s]+@")
SETTING = re.compile(r"(?P<before>\s*(?:\[[^]]*\]\s*)?)(?P<name>[\w-]+)\s*=(?P<value>.*)")
# The first two hold a login in any form. The others only sound like a secret.
SECRET_SETTINGS, PUBLIC_SETTINGS = ("extraheader", "smtppass"), ("signingkey",)
NAMES_A_SECRET = re.compile(r"(?i)token|password|secret|apikey")


def configs_in(git_dir: Path) -> Iterator[Path]:
    """Yield a repository's config file, and those of its submodules."""
    yield git_dir / "config"
    for folder, folders, files in os.walk(git_dir / "modules"):
        if "HEAD" in files and "config" in files:
            folders[:] = [each for each in folders if each == "modules"]
            yield Path(folder, "config")


def hide_logins(view: View, configs: Iterable[Path], scratch: Path, chosen: list[Path], can_mount: bool) -> None:
    """Show a copy in place of each file that has a login, unless a person has `chosen` to show that very file.

    Without `can_mount` a copy can stand in only in the home. A repository's config is then hidden whole.
    """
    for path in {*map(real, configs)} - {*chosen}:
        if path.is_file() and view.mode_at(path) != Mode.EMPTY:
            text = os.fsdecode(path.read_bytes()).replace("\\\n", "")
            if (cleaned := "\n".join(map(_without_login, text.split("\n")))) != text:
                copy = scratch / f"gitconfig-{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
                copy.write_bytes(os.fsencode(cleaned))
                can_stand_in = can_mount or not path.with_name("HEAD").exists()
                view.put(path, Mode.READ, copy if can_stand_in else Path(os.devnull))


def _without_login(line: str) -> str:
    line = LOGIN.sub("", line)
    if line.lstrip().startswith(("#", ";")):
        return "" if is_secret("", line) else line
    if not (setting := SETTING.fullmatch(line)) or (name := setting["name"].lower()) in PUBLIC_SETTINGS:
        return line
    is_named = NAMES_A_SECRET.search(name) and is_secret("SECRET", setting["value"])
    return setting["before"] if name in SECRET_SETTINGS or is_named or is_secret("", setting["value"]) else line
