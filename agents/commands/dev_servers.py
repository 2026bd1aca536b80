"""A worktree's dev server. The command is its repository's, and is run only once a person has stored it."""

import contextlib
import json
import re
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Process, Recipe, Worktree
from agents.processes.services import start_process, stop_process
from agents.worktrees.recipes import save_recipe
from agents.worktrees.services import require_usable
from tasks.errors import Refused

MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# These do not read $PORT.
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
MAX_FILE = 1_000_000


def suggestions_for(folder: str) -> list[str]:
    """The likeliest first."""
    root = Path(folder)
    manager = next((name for lock, name in MANAGERS.items() if (root / lock).exists()), "npm")
    found = []
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        scripts = json.loads(_text_of(root / "package.json"))["scripts"]
        for name in [each for each in ("dev", "start", "serve") if scripts.get(each)]:
            option = f"{' --' * (manager == 'npm')} --port $PORT" if TAKES_AN_OPTION.search(scripts[name]) else ""
            found.append(f"{manager} run {name}{option}")
    for name in ("Procfile.dev", "Procfile"):
        found += re.findall(r"^web:[ \t]*(\S[^\r\n]{0,500})", _text_of(root / name), re.MULTILINE)[:1]
    return list(dict.fromkeys([*found, *(command for name, command in BY_FILE.items() if (root / name).is_file())]))


def start_dev_server(worktree: Worktree, command: str = "") -> Process:
    """`command` becomes its repository's. While one is running, that one is returned."""
    require_usable(worktree)
    suggested = "" if command.strip() else next(iter(suggestions_for(worktree.path)), "npm run dev")
    with transaction.atomic():
        if command.strip():
            save_recipe(worktree.repository, dev_server=command)
        if running := worktree.processes.active().filter(kind=Process.Kind.DEV).first():
            return running
        if not (stored := Recipe.of(worktree.repository).dev_server):
            facts = {"name": worktree.repository, "command": suggested}
            raise Refused(_("%(name)s has no dev server command; give one, such as: %(command)s") % facts)
        env = {"PORT": str(worktree.port), "BROWSER": "none", "PYTHONUNBUFFERED": "1"}
        return start_process(Process.Kind.DEV, stored, worktree, env=env, time_limit=0)


def stop_dev_server(worktree: Worktree) -> Process:
    if running := worktree.processes.active().filter(kind=Process.Kind.DEV).first():
        return stop_process(running)
    raise Refused(_("No dev server is running in %(name)s.") % {"name": worktree})


def _text_of(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size < MAX_FILE:
            return path.read_text("utf-8-sig", "replace")
    return ""
