"""Finds programs: on the PATH without what happened to be active, and in version managers' folders."""

import glob
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from django.utils.translation import gettext as _

# A shell puts these on the PATH when it starts, so a service or a desktop launcher lacks them.
NODE_VERSIONS = (
    "$NVM_DIR/versions/node/v{}/bin",
    "~/.nvm/versions/node/v{}/bin",
    "~/.config/nvm/versions/node/v{}/bin",
    "~/.local/share/nvm/v{}/bin",
    "~/.local/share/fnm/node-versions/v{}/installation/bin",
    "~/.fnm/node-versions/v{}/installation/bin",
    "~/Library/Application Support/fnm/node-versions/v{}/installation/bin",
    "~/.local/share/mise/installs/node/{}/bin",
    "~/.asdf/installs/nodejs/{}/bin",
    "~/.nodenv/versions/{}/bin",
)
OTHER_PLACES = (
    *("~/.volta/bin", "~/.bun/bin", "~/.local/share/pnpm", "~/Library/pnpm", "~/.npm-global/bin", "~/n/bin"),
    *("~/.opencode/bin", "~/.local/bin", "~/.cargo/bin", "~/.local/share/mise/shims", "~/.asdf/shims"),
)
VERSION_FILES = (".nvmrc", ".node-version")


def active_environments(env: Mapping[str, str]) -> list[str]:
    """Return the virtualenv and conda environments that `env` has activated, without conda's base."""
    conda = [value for name, value in env.items() if re.fullmatch(r"CONDA_PREFIX(_\d+)?", name)]
    named = [each for each in conda if not os.path.isdir(f"{each}/condabin")]
    return list(filter(None, [env.get("VIRTUAL_ENV", ""), *named]))


def usual_path() -> str:
    """Return the server's PATH, without the environments that were active where it started."""
    active = {os.path.realpath(f"{each}/bin") for each in active_environments(os.environ)}
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return os.pathsep.join(each for each in folders if not active or os.path.realpath(each) not in active)


def find_program(name: str, path: str | None = None) -> str | None:
    """Find a program on the PATH, or else with a version manager, whose newest version counts."""
    return shutil.which(name, path=path) or (None if path or os.sep in name else find_off_the_path(name))


def find_off_the_path(name: str) -> str | None:
    versions = [folder for pattern in NODE_VERSIONS for folder in _newest_first(pattern.format("*"))]
    active = [f"{each}/bin" for each in active_environments(os.environ)]
    return shutil.which(name, path=os.pathsep.join([*versions, *map(os.path.expanduser, OTHER_PLACES), *active]))


def why_missing(name: str) -> str:
    """Return a sentence on a program that a command did not find."""
    if os.sep not in name and (found := find_off_the_path(name)):
        cause = _("“%(name)s” is installed in %(folder)s, but that is off the PATH of Agentic’s commands.")
        return cause % {"name": name, "folder": os.path.dirname(found)}
    return _("“%(name)s” is not installed.") % {"name": name}


def pinned_node(folder: str) -> list[str]:
    """Return the `bin` of the Node version that a project asks for, if a version manager has it."""
    for file in (Path(folder, name) for name in VERSION_FILES):
        if file.is_file() and (asked := re.match(rb"\s*v?(\d+(\.\d+){0,2})\s", file.read_bytes()[:100] + b"\n")):
            version = asked[1].decode()
            patterns = [each.format(wanted) for each in NODE_VERSIONS for wanted in (version, f"{version}.*")]
            return [found for pattern in patterns for found in _newest_first(pattern)][:1]
    return []


def with_interpreter(program: str, path: str) -> list[str]:
    """Return the words that start a program. A script gets its installation's interpreter, not a project's."""
    with open(program, "rb") as file:
        script = re.fullmatch(rb"#! ?/usr/bin/env (node|python3?)\s*", file.readline(100))
    if not script:
        return [program]
    found = shutil.which(script[1].decode(), path=f"{os.path.dirname(program)}{os.pathsep}{path}")
    return [found, program] if found else [program]


def _newest_first(pattern: str) -> list[str]:
    found = glob.glob(os.path.expanduser(os.path.expandvars(pattern)))
    return sorted(found, key=lambda folder: [int(each) for each in re.findall(r"\d+", folder)], reverse=True)
