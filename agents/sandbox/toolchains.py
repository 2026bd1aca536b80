"""What package managers need in a sandbox: their programs, the worktree's caches and the user's registry settings."""

import os
import re
import shutil
from pathlib import Path
from string import Template
from uuid import uuid4

from agents.sandbox.machine import places_in, show_installation
from agents.sandbox.registries import user_settings
from agents.sandbox.registry_settings import without_unused_logins
from agents.sandbox.view import Mode, View, real
from agents.toolchains.caches import Cache
from agents.toolchains.table import TOOLCHAINS

PROGRAMS = {*(row.program for row in TOOLCHAINS), "node", "corepack", "python", "pre-commit", "prek", "mise"}
# Each names a version manager's folder, where that is not the usual one.
MANAGERS = (
    *("PYENV_ROOT", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "RUSTUP_HOME"),
    *("NODENV_ROOT", "GOENV_ROOT", "GOROOT", "PNPM_HOME", "UV_PYTHON_INSTALL_DIR"),
)
# The folders in these are whole versions of a program. The user's own are shown beside the sandbox's.
OF_VERSIONS = ("python",)
CERTIFICATE = re.compile(r"(?<![\w:/])~?/[^\s\"']+\.(?:pem|crt|cer)\b")


def show_programs(view: View, env: dict[str, str]) -> None:
    """Show the package managers and their version managers. A program may be a link into a hidden folder."""
    for path in filter(os.path.isabs, (env.get(name, "") for name in MANAGERS)):
        view.show(path)
    for found in filter(None, (shutil.which(name, path=env.get("PATH")) for name in PROGRAMS)):
        if view.mode_at(real(os.path.dirname(found))) != Mode.WRITE and view.show(found):
            show_installation(view, real(found).parent)
            if (real(found).parents[1] / "pkg" / "tool").is_dir():  # Go needs all of its folder.
                view.show(real(found).parents[1])


def show_caches(view: View, env: dict[str, str]) -> None:
    if "AGENTIC_CACHE" not in env:
        return
    cache = Cache(Path(env["AGENTIC_CACHE"]).parent)
    for folder in (cache.packages, cache.notes):
        view.put(folder, Mode.WRITE)
    for text in (each for row in TOOLCHAINS for each in row.cache_folders):
        usual = real(Template(text).substitute(places_in(env)))
        if view.mode_at(usual) == Mode.WRITE or (view.mode_at(usual) == Mode.READ and not usual.is_dir()):
            continue  # The user has opened theirs, or there is no place to mount on.
        (own := cache.home / re.sub(r"\W+", "-", text.partition("/")[2]).strip("-")).mkdir(exist_ok=True)
        view.put(usual, Mode.WRITE, own)
        for version in usual.glob("[!.]*/") if usual.name in OF_VERSIONS else ():
            view.put(version, Mode.READ)


def show_registry_settings(view: View, env: dict[str, str], scratch: Path) -> None:
    """Show copies of the registry settings, without unused logins. `scratch` ends with the sandbox."""
    for path, text in without_unused_logins(user_settings(env), env).items():
        if view.mode_at(place := real(path.parent) / path.name) == Mode.EMPTY:
            (copy := scratch / uuid4().hex).write_text(text, errors="surrogateescape")
            view.put(place, Mode.READ, copy)
            for certificate in CERTIFICATE.findall(text):
                view.show(certificate)
