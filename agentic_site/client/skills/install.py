"""`agentic setup`: our skills and our MCP entry in an agent's own folders. The rest of its config stays as it is."""

import difflib
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import json5
import tomlkit

from agentic_site.client.http import Failure, Json, JsonObject
from agentic_site.client.skills.json_text import with_member
from agentic_site.config import home

NAME = "agentic"
# Beside a skill: the digest of what we wrote, which tells whether its owner has edited it since.
MARK = ".agentic-installed"
BOM = "\ufeff"


@dataclass
class Target:
    skills: Path
    config: Path
    key: str
    entry: JsonObject


def target_of(agent: str) -> Target:
    def folder(variable: str, usual: str) -> Path:
        return Path(os.environ.get(variable) or f"~/{usual}").expanduser()

    # The entry names this Python, since an agent that starts from a dock may have another PATH.
    command, arguments = sys.executable, ["-I", "-m", "agentic_site.cli", "mcp"]
    env = {"AGENTIC_DATA_DIR": home.data_dir()}
    entry: JsonObject = {"command": command, "args": arguments, "env": env}
    if agent == "opencode":
        own = folder("XDG_CONFIG_HOME", ".config") / "opencode"
        config = own / ("opencode.jsonc" if (own / "opencode.jsonc").exists() else "opencode.json")
        return Target(
            own / "skills", config, "mcp", {"type": "local", "command": [command, *arguments], "environment": env}
        )
    if agent == "claude":
        config = folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return Target(
            folder("CLAUDE_CONFIG_DIR", ".claude") / "skills", config, "mcpServers", {"type": "stdio", **entry}
        )
    own, name, key = {
        "codex": (folder("CODEX_HOME", ".codex"), "config.toml", "mcp_servers"),
        "pi": (folder("PI_CODING_AGENT_DIR", ".pi/agent"), "mcp.json", "mcpServers"),
        "gemini": (folder("GEMINI_CLI_HOME", "") / ".gemini", "settings.json", "mcpServers"),
    }[agent]
    # Without `exposure`, pi hides the tools behind a search.
    return Target(own / "skills", own / name, key, entry | ({"exposure": "direct"} if agent == "pi" else {}))


def set_up(agent: str, is_removal: bool, is_dry_run: bool) -> list[dict[str, str]]:
    """Add or remove the MCP entry, then the skills. So a config that cannot be read changes nothing."""
    target = target_of(agent)
    try:
        changes = [_configure(target, is_removal, is_dry_run)]
        for source in sorted(Path(__file__).parent.glob("*/SKILL.md")):
            changes.append(_install(source, target.skills / source.parent.name, is_removal, is_dry_run))
    except OSError as error:
        raise Failure(f"{error.filename} cannot be changed: {error.strerror}.") from None
    return [each | {"action": f"would be {each['action']}"} if is_dry_run else each for each in changes]


def _configure(target: Target, is_removal: bool, is_dry_run: bool) -> dict[str, str]:
    stored = target.config.read_bytes() if target.config.exists() else b""
    try:
        before = stored.decode()
        edit = _in_toml if target.config.suffix == ".toml" else _in_json
        after = BOM * before.startswith(BOM) + edit(
            before.removeprefix(BOM), target.key, None if is_removal else target.entry
        )
    except (ValueError, RecursionError) as error:
        raise Failure(f"{target.config} cannot be read, so nothing was changed: {error}") from None
    if after != before and not is_dry_run:
        _replace(target.config, after.encode(), stored)
    # The diff has no context lines, since those may hold keys.
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
    diff = "\n".join(line if len(line) < 300 else f"{line[0]}(a long line)" for line in lines)
    return {"action": "changed" if after != before else "kept", "path": str(target.config), "diff": diff}


def _in_json(text: str, key: str, entry: JsonObject | None) -> str:
    try:
        present = json.loads(text.strip() or "{}")
    except ValueError:
        present = json5.loads(text)  # json5 takes comments, and is much slower.
    if _own_entry(present, key) == entry:
        return text
    return with_member(text if text.strip() else "{}\n", [key, NAME], entry)


def _in_toml(text: str, key: str, entry: JsonObject | None) -> str:
    document: Json = tomlkit.parse(text)
    if _own_entry(document.unwrap(), key) == entry:
        return text
    if entry:
        edited = _with_toml_entry(text, key, entry)
        return re.sub(r"\r?\n", "\r\n", edited) if 0 < text.count("\n") == text.count("\r\n") else edited
    del document[key][NAME]
    return (rest := tomlkit.dumps(document).rstrip()) and rest + ("\r\n" if "\r\n" in text else "\n")


def _with_toml_entry(text: str, key: str, entry: JsonObject) -> str:
    """Add our entry. Among dotted keys a table would take in the settings below it, so there it is inline."""
    wanted = tomllib.loads(text)
    wanted.setdefault(key, {})[NAME] = entry
    (on_one_line := tomlkit.inline_table()).update(entry)
    for form in (entry, on_one_line):
        document: Json = tomlkit.parse(text)
        document.setdefault(key, tomlkit.table(is_super_table=True))[NAME] = form
        if tomllib.loads(edited := tomlkit.dumps(document)) == wanted:
            return edited
    raise ValueError(f"an entry would change its other settings; write its servers as [{key}.NAME] tables.")


def _own_entry(config: object, key: str) -> object:
    if not isinstance(config, dict) or not isinstance(servers := config.get(key, {}), dict):
        raise ValueError(f"“{key}” is no table of servers.")
    if NAME in servers and "agentic_site.cli" not in str(servers[NAME]):
        raise ValueError(f"it has a server “{NAME}” that you added yourself; remove that first.")
    return servers.get(NAME)


def _install(source: Path, folder: Path, is_removal: bool, is_dry_run: bool) -> dict[str, str]:
    skill, mark, wanted = folder / source.name, folder / MARK, source.read_bytes()
    present = skill.read_bytes() if skill.exists() else None
    if present not in (None, wanted) and not (mark.exists() and mark.read_text() == _digest(present or b"")):
        return {"action": "kept, as you have edited it", "path": str(skill), "diff": ""}
    action = "kept" if present == (None if is_removal else wanted) else "removed" if is_removal else "written"
    if action == "written" and not is_dry_run:
        _replace(skill, wanted, present or b"")
        mark.write_text(_digest(wanted))
    elif action == "removed" and not is_dry_run:
        skill.unlink()
        mark.unlink(missing_ok=True)
        if not any(folder.iterdir()) and not folder.is_symlink():
            folder.rmdir()
    return {"action": action, "path": str(skill), "diff": ""}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _replace(path: Path, content: bytes, expected: bytes) -> None:
    """Replace a file atomically, unless it has changed meanwhile. A link, as into a dotfiles folder, is followed."""
    (real := path.resolve()).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=real.parent, prefix=".", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    if real.exists():
        shutil.copymode(real, draft.name)
        if real.read_bytes() != expected:
            os.unlink(draft.name)
            raise Failure(f"{path} has just been changed by another program; try again.")
    os.replace(draft.name, real)
