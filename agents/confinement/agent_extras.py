"""What a user has added to an agent from outside its own folder: linked skills, imports, MCP servers and hooks.

A sandbox shows their code and text. It shows none of the data, secrets or hosts that they use, since every command in
it would then have those too. Only the user's own config is followed, which no sandbox can write.
"""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from urllib.parse import urlsplit

from agents.acp.payloads import dicts_at, dig, text_at, texts_at
from agents.confinement.agent_files import config_files, matching
from agents.harnesses.models import Harness
from agents.harnesses.settings_files import read_settings
from agents.sandbox import machine
from agents.sandbox.allowances import READ, VARIABLE, Allowance
from agents.sandbox.ignored import show_without_ignored
from agents.sandbox.view import Mode, View, real

IMPORT = re.compile(r"(?<!\S)@((?:[^\s\\`]|\\ )+)")
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
VARIABLE_NAME = re.compile(r"(?:\$\{?|\{env:)([A-Za-z_]\w*)")
MANIFESTS = ("package.json", "pyproject.toml", "deno.json")
SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".jar")
# Strangers' folders. A link in one says nothing of what the user means to share.
NOT_FOLLOWED = frozenset({"node_modules", "plugins", "extensions", ".git", "Keychains"})
SECRET_FILES = (".env", ".env.*", ".envrc", ".npmrc")
# What a program needs of its project's ignored files.
BUILT = ("node_modules", ".venv", "venv", "dist", "build", "out", "lib")
MOST_IMPORTS, MOST_ENTRIES, DEEPEST, LARGEST_TEXT = 200, 5000, 3, 1_000_000


@dataclass(frozen=True)
class Need:
    # The server, link or file that has it, as the user knows it.
    owner: str
    allowance: Allowance
    is_code: bool = False


def show_extras(view: View, harness: Harness, env: dict[str, str], chosen: list[Path]) -> None:
    """Show their code. Call it after the job's own checkouts are settled, which it then leaves as they are."""
    for path in (Path(each.allowance.value) for each in needs_of(harness, env) if each.is_code):
        if view.mode_at(place := real(path)) != Mode.EMPTY:
            view.show(path)  # For the links on the way to it.
        elif view.has(place) or not machine.can_be_shown(place, env):
            continue
        elif (place / ".git").exists():
            view.hide(path)
            show_without_ignored(view, place, chosen)
            for built in (place / name for name in BUILT if not (place / name).is_symlink()):
                view.show(built)
        elif view.show(path):
            for secret in _secrets_in(place):
                if not view.has(secret) and not any(map(secret.is_relative_to, chosen)):
                    view.hide(secret)


def needs_of(harness: Harness, env: dict[str, str]) -> list[Need]:
    """Return what the user's config for the agent leads to."""
    files, places = harness.profile.files, machine.places_in(env)
    config = config_files(harness, env)
    needs = list(_links_in([*config, Path(places["HOME"], ".agents", "skills")]))
    rules = [each for folder in config if folder.name == "rules" for each in folder.glob("*.md")]
    if files.instructions:
        needs += imports_of(
            [*(each for each in config if each.name == files.instructions), *rules], places["HOME"], env
        )
    for file in matching(files.settings, places):
        needs += _named_in(file, env, places["HOME"])
    return list(dict.fromkeys(needs))


def imports_of(files: list[Path], home: str, env: dict[str, str]) -> Iterator[Need]:
    """Yield the files that instructions import, and those that these import."""
    pending, seen = list(files), set(map(real, files))
    while pending and len(seen) < MOST_IMPORTS:
        file = pending.pop()
        for name in IMPORT.findall(CODE.sub("", _text_of(file))):
            name = _at_home(name.replace("\\ ", " ").partition("#")[0], home)
            for path in (Path(os.path.normpath(folder / name)) for folder in (file.parent, real(file).parent)):
                if os.path.isfile(path) and real(path) not in seen:
                    seen.add(real(path))
                    pending += [path] * machine.can_be_shown(real(path), env)  # Else an agent may have written it.
                    yield Need(file.name, Allowance(READ, str(path)), is_code=True)


def _links_in(folders: list[Path]) -> Iterator[Need]:
    pending = [(each, 1) for each in folders]
    for folder, depth in islice(pending, MOST_ENTRIES):
        with contextlib.suppress(OSError):
            for entry in [] if folder.name in NOT_FOLLOWED else folder.iterdir():
                if entry.is_symlink() and entry.exists():
                    yield Need(f"{folder.name}/{entry.name}", Allowance(READ, str(entry)), is_code=True)
                elif depth < DEEPEST and entry.is_dir() and not os.path.lexists(entry / ".git"):
                    pending.append((entry, depth + 1))


def _named_in(file: Path, env: dict[str, str], home: str) -> Iterator[Need]:
    settings = read_settings(file)
    tables = [dig(settings, key) for key in ("mcpServers", "mcp_servers", "mcp")]
    tables.append(dig(settings, "projects", env.get("AGENTIC_REPOSITORY", ""), "mcpServers"))
    for name, server in (each for table in tables if isinstance(table, dict) for each in table.items()):
        if dig(server, "enabled") is not False:
            yield from _of_server(f"MCP {name[:100]}", server, env, home)
    events = hooks.values() if isinstance(hooks := dig(settings, "hooks"), dict) else []
    lines = [
        text_at(hook, "command") for each in events for group in dicts_at(each) for hook in dicts_at(group, "hooks")
    ]
    for line in filter(None, [*lines, text_at(settings, "apiKeyHelper")]):
        with contextlib.suppress(ValueError):
            yield from _of_command(file.name, shlex.split(line), "", env, home)
    listed = (each for key in ("instructions", "skills", "extensions", "plugin") for each in texts_at(settings, key))
    for path in (_at_home(each.removeprefix("file://"), home) for each in listed):
        if os.path.isabs(path) and os.path.exists(path):
            yield Need(file.name, Allowance(READ, path), is_code=True)


def _of_server(owner: str, server: object, env: dict[str, str], home: str) -> Iterator[Need]:
    words = [*texts_at(server, "command"), *texts_at(server, "args")]
    yield from _of_command(owner, words, _at_home(text_at(server, "cwd"), home), env, home)
    tables = (dig(server, key) for key in ("env", "environment", "headers"))
    values = [str(each) for table in tables if isinstance(table, dict) for each in table.values()]
    url = text_at(server, "url") or text_at(server, "httpUrl")
    names = VARIABLE_NAME.findall(" ".join([*words, *values, url]))
    for name in (*names, *texts_at(server, "env_vars"), *texts_at(server, "bearer_token_env_var")):
        yield Need(owner, Allowance(VARIABLE, name))
    for path in (_at_home(each, home) for each in values):
        if os.path.isabs(path) and os.path.exists(path):
            yield Need(owner, Allowance(READ, path))
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url)).hostname and "$" not in parts.hostname:
            yield Need(owner, Allowance.to_reach(parts.hostname, parts.port or 443))


def _of_command(owner: str, words: list[str], cwd: str, env: dict[str, str], home: str) -> Iterator[Need]:
    """Yield a command's program and script, with the project that they are part of, and then the data that it names."""
    words = [_at_home(each, home) for each in words]
    if words[:1] == ["docker"] and os.path.exists(socket := "/var/run/docker.sock"):
        yield Need(owner, Allowance(READ, socket))
    if words and os.sep not in words[0]:  # What is on the PATH is shown, but it may be a link to what is not.
        found = shutil.which(words[0], path=env.get("PATH")) or ""
        words[0] = found if os.path.islink(found) and machine.can_be_shown(real(Path(found).parent), env) else ""
    for before, word in zip(["", *words, "--directory"], [*words, "", cwd], strict=True):
        if not word or not os.path.isabs(path := Path(cwd, word)) or not os.path.exists(path):
            continue
        is_project = before in ("--directory", "--project") and any((path / each).exists() for each in MANIFESTS)
        is_program = path.is_file() and (path.suffix in SCRIPTS or os.access(path, os.X_OK))
        if is_program and (project := _project_of(path, env)):
            yield Need(owner, Allowance(READ, str(project)), is_code=True)
        yield Need(owner, Allowance(READ, str(path)), is_program or is_project)
        folder = path if is_project else _project_of(path, env) if is_program else None
        if folder and (folder / ".env").is_file():
            yield Need(owner, Allowance(READ, str(folder / ".env")))


def _project_of(program: Path, env: dict[str, str]) -> Path | None:
    """Return the folder with a program's libraries: its `node_modules`, its project, or its virtualenv."""
    place = program if program.parent.with_name("pyvenv.cfg").exists() else real(program)
    above = list(takewhile(lambda each: machine.can_be_shown(real(each), env), place.parents))
    projects = (each for each in above[:3] if any((each / name).exists() for name in MANIFESTS))
    environments = (each for each in above[:2] if (each / "pyvenv.cfg").exists())
    return (
        next((each for each in reversed(above) if each.name == "node_modules"), None)
        or next(projects, None)
        or next(environments, None)
    )


def _secrets_in(folder: Path) -> list[Path]:
    return [each for name in SECRET_FILES for each in folder.glob(name) if not each.is_symlink()]


def _at_home(text: str, home: str) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\}|\{env:HOME\})(?=/)", lambda _found: home, text)


def _text_of(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size < LARGEST_TEXT:
            return file.read_text(errors="replace")
    return ""
