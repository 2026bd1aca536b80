"""An agent's own default model, read from its config file, so that nobody has to start it to ask.

A source is `PATH#KEY` or `PATH#{KEY}/{KEY}`. A key may be dotted, and the file is JSON, JSON with comments, or TOML.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from agents.acp.payloads import text_at
from agents.harnesses.settings_files import read_settings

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
        config = read_settings(_locate(name, env))
        parts = re.split(r"\{([^{}]+)\}", template if "{" in template else f"{{{template}}}")
        parts[1::2] = [text_at(config, *key.split(".")) for key in parts[1::2]]
        if all(parts[1::2]):
            return "".join(parts)[:200]
    return ""


def _locate(name: str, env: dict[str, str]) -> Path:
    for folder, variable in MOVED_BY.items():
        if name.startswith(f"{folder}/") and env.get(variable):
            return Path(env[variable] + name.removeprefix(folder))
    return Path(name)
