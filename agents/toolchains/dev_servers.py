"""Suggests the command that serves a project while it is worked on."""

import contextlib
import re

from agents.toolchains import node
from agents.toolchains.base import Command
from agents.toolchains.files import ProjectFiles
from tasks.lib.errors import Invalid

DEV_SERVER = "dev_server"
# Servers that do not read $PORT.
TAKES_AN_OPTION = re.compile(r"\b(vite|astro|ng serve|webpack|svelte-kit|react-router|parcel|docusaurus)\b")
BY_FILE = {
    "manage.py": "python3 manage.py runserver $PORT",
    "bin/rails": "bin/rails server --port $PORT",
    "artisan": "php artisan serve --port $PORT",
    "mix.exs": "mix phx.server",
    "mkdocs.yml": "mkdocs serve --dev-addr 127.0.0.1:$PORT",
    "hugo.toml": "hugo server --port $PORT",
    "index.html": "python3 -m http.server --bind 127.0.0.1 $PORT",
}


def dev_servers(files: ProjectFiles) -> list[Command]:
    """Return the commands that may serve the project, the likeliest first."""
    found = []
    with contextlib.suppress(Invalid, OSError):
        manager, scripts = node.manager_of(files), node.scripts_of(files)
        for name in [each for each in ("dev", "start", "serve") if each in scripts]:
            option = f"{' --' * (manager == 'npm')} --port $PORT" if TAKES_AN_OPTION.search(scripts[name]) else ""
            found.append(Command(DEV_SERVER, f"{manager} run {name}{option}", node.MANIFEST))
    for name in ("Procfile.dev", "Procfile"):
        with contextlib.suppress(Invalid, OSError):
            lines = re.findall(r"^web:[ \t]*(\S[^\n]{0,500})", files.text(name), re.MULTILINE)
            found += [Command(DEV_SERVER, line, name) for line in lines[:1]]
    return found + [Command(DEV_SERVER, command, name) for name, command in BY_FILE.items() if name in files]
