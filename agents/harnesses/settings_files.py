"""Reads an agent's own settings files."""

import json
import tomllib
from functools import lru_cache
from pathlib import Path

MAX_BYTES = 20_000_000
# The parser that knows comments is slow.
MAX_BYTES_WITH_COMMENTS = 1024 * 1024
# The variables with which users move the agents' folders.
MOVED_BY = {
    "~/.config": "XDG_CONFIG_HOME",
    "~/.claude": "CLAUDE_CONFIG_DIR",
    "~/.codex": "CODEX_HOME",
    "~/.pi/agent": "PI_CODING_AGENT_DIR",
    "~": "HOME",
}


def locate(name: str, env: dict[str, str]) -> Path:
    """Return where the file that is usually at `name`, such as `~/.codex/config.toml`, is for this user."""
    for folder, variable in MOVED_BY.items():
        if name.startswith(f"{folder}/") and env.get(variable):
            return Path(env[variable] + name.removeprefix(folder))
    return Path(name)


def read_settings(path: Path) -> object:
    """Return what a file of JSON, JSON with comments or TOML holds, or None if it cannot be read."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return _parse(path, facts.st_mtime_ns, facts.st_size) if path.is_file() and facts.st_size <= MAX_BYTES else None


@lru_cache(maxsize=32)
def _parse(path: Path, changed_at: int, size: int) -> object:
    try:
        text = path.read_text(encoding="utf-8-sig")
        try:
            return (tomllib.loads if path.suffix == ".toml" else json.loads)(text)
        except json.JSONDecodeError:
            import json5  # noqa: PLC0415 - slow to load, and seldom needed

            return json5.loads(text) if size <= MAX_BYTES_WITH_COMMENTS else None
    except (OSError, ValueError, RecursionError):
        return None
