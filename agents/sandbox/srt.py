"""Anthropic's sandbox-runtime, which uses Seatbelt on macOS. It has rules for paths where bubblewrap has mounts."""

import contextlib
import hashlib
import json
import os
import shutil
import sys
from itertools import count
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agents.sandbox.inside import RESTORED
from agents.sandbox.machine import VARIABLES
from agents.sandbox.view import Mode, Mount, View, real
from tasks.lib.locks import locked_if_free

INSTALL = "npm install -g @anthropic-ai/sandbox-runtime"
# What srt itself needs, each with its package.
PROGRAMS = {"rg": "ripgrep"} | ({"bwrap": "bubblewrap", "socat": "socat"} if sys.platform == "linux" else {})


def trouble() -> str:
    """Return why srt cannot be used here, or ""."""
    if not shutil.which("srt"):
        return _("There is no “srt” on the PATH; run: %(command)s") % {"command": INSTALL}
    if missing := [package for program, package in PROGRAMS.items() if not shutil.which(program)]:
        return _("It needs %(packages)s; install that.") % {"packages": ", ".join(missing)}
    return ""


def open_home(view: View, env: dict[str, str], name: str, cleanup: contextlib.ExitStack) -> dict[str, str]:
    """Make a home with a link to each thing that the view shows in the user's. Return the variables that lead there.

    Agents note their sessions by full paths, so the same `name` gets the same home unless that is in use.
    """
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:12]
    key = next(
        key for key in (f"{digest}-{n}" for n in count()) if cleanup.enter_context(locked_if_free(f"home-{key}"))
    )
    shutil.rmtree(home := real(settings.DATA_DIR) / "sandboxes" / "homes" / key, ignore_errors=True)
    home.mkdir(parents=True, exist_ok=True)
    cleanup.callback(shutil.rmtree, home, ignore_errors=True)
    users, links = real(env.get("HOME", "~")), set[Path]()
    for mount in view:
        is_linked = mount.mode != Mode.EMPTY and mount.path.is_relative_to(users) and mount.source.exists()
        if is_linked and links.isdisjoint((link := home / mount.path.relative_to(users)).parents) and link != home:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(mount.source)
            links.add(link)
    view.put(home, Mode.WRITE)
    inside = {name: real(env[name]) for name in VARIABLES if name in env and real(env[name]).is_relative_to(users)}
    return {"HOME": str(home)} | {name: str(home / path.relative_to(users)) for name, path in inside.items()}


def command(view: View, port: int, scratch: Path, arguments: list[str]) -> list[str]:
    """Write srt's rules, and return its command. `port` is that of our proxy, which replaces srt's own."""
    program = real(shutil.which("srt") or "srt")
    view.show(program.parents[1])  # It runs a helper of its own in the sandbox.
    network = {"allowedDomains": [], "deniedDomains": [], "httpProxyPort": port, "socksProxyPort": port}
    own_sockets = [str(each.source) for each in view if each.mode == Mode.WRITE or each.source.is_socket()]
    # On Linux it cannot tell sockets apart, and the view hides them.
    network |= {
        "allowLocalBinding": True,
        "allowUnixSockets": own_sockets,
        "allowAllUnixSockets": sys.platform == "linux",
    }
    # Go asks the system whether to trust a certificate.
    rules = {"network": network, "filesystem": _rules(view), "allowPty": True, "enableWeakerNetworkIsolation": True}
    (scratch / "srt.json").write_text(json.dumps(rules))
    return [str(program), "--settings", str(scratch / "srt.json"), "--", *arguments]


def environment(inside: dict[str, str], scratch: Path) -> dict[str, str]:
    """Return srt's variables. It runs outside, so the work's are renamed, and `inside.py` brings them back."""
    folders = inside.get("PATH", os.defpath).split(os.pathsep)
    # srt cannot show a link in a hidden folder, and version managers put such links on the PATH.
    inside = inside | {"PATH": os.pathsep.join(str(real(each)) if os.path.isabs(each) else each for each in folders)}
    own = {"PATH": os.environ.get("PATH", os.defpath), "HOME": os.path.expanduser("~"), "TMPDIR": str(scratch)}
    return own | {f"{RESTORED}{name}": value for name, value in inside.items()}


def _rules(view: View) -> dict[str, list[str]]:
    def is_hidden(mount: Mount) -> bool:
        return mount.mode == Mode.EMPTY or (mount.mode != Mode.LINK and mount.source != mount.path)

    mounts = [each for each in view if each.mode != Mode.LINK]
    shown = [each for each in mounts if each.mode != Mode.EMPTY and each.source != Path(os.devnull)]
    in_writable = [each for each in mounts if view.mode_at(each.path.parent) == Mode.WRITE]
    rules = {
        "denyRead": [each.path for each in mounts if is_hidden(each) and view.mode_at(each.path.parent) != Mode.EMPTY],
        "allowRead": [each.source for each in shown],
        "allowWrite": [each.source for each in shown if each.mode == Mode.WRITE],
        "denyWrite": [each.path for each in in_writable if each.mode != Mode.WRITE],
    }
    if sys.platform == "linux":  # There a readable folder covers a writable one inside it, unless that is denied first.
        inner = (each.path for each in shown if each.mode == Mode.WRITE and each.source == each.path)
        rules["denyRead"] += [each for each in inner if view.mode_at(each.parent) == Mode.READ and each.is_dir()]
    return {name: list(map(str, paths)) for name, paths in rules.items()}
