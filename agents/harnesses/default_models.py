"""An agent's own default model, read from its config file, so that nobody has to start it to ask.

A source is `PATH#KEY` or `PATH#{KEY}/{KEY}`. A key may be dotted, and the file is JSON, JSON with comments, or TOML.
"""

import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from agents.acp.payloads import text_at

MAX_BYTES = 1024 * 1024
# The variables with which users move the agents' folders.
MOVED_BY = {
    "~/.config": "XDG_CONFIG_HOME",
    "~/.claude": "CLAUDE_CONFIG_DIR",
    "~/.codex": "CODEX_HOME",
    "~/.pi/agent": "PI_CODING_AGENT_DIR",
    "~": "HOME",
}


def read_default_model(sources: Iterable[str], env: dict[str, str]) -> str:
    """Return the model from the first source that names one, passing over files that cannot be read."""
    for source in sources:
        name, _hash, template = source.partition("#")
        config = read_config(name, env)
        parts = re.split(r"\{([^{}]+)\}", template if "{" in template else f"{{{template}}}")
        parts[1::2] = [text_at(config, *key.split(".")) for key in parts[1::2]]
        if all(parts[1::2]):
            return "".join(parts)[:200]
    return ""


def read_config(name: str, env: dict[str, str]) -> object:
    """Parse one of an agent's config files. Return None if it cannot be read."""
    path = locate(name, env)
    try:
        facts = path.stat()
    except OSError:
        return None
    return _parse(path, facts.st_mtime_ns) if path.is_file() and facts.st_size <= MAX_BYTES else None


def locate(name: str, env: dict[str, str]) -> Path:
    for folder, variable in MOVED_BY.items():
        if name.startswith(f"{folder}/") and env.get(variable):
            return Path(env[variable] + name.removeprefix(folder))
    return Path(name)


@lru_cache(maxsize=32)
def _parse(path: Path, changed_at: int) -> object:
    import json5  # noqa: PLC0415 - slow to load, and seldom needed

    try:
        return (tomllib.loads if path.suffix == ".toml" else json5.loads)(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None
