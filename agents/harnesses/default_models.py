"""An agent's own default model, read from its config file, so that nobody has to start it to ask.

A source is `PATH#KEY` or `PATH#{KEY}/{KEY}`. A key may be dotted, and the file is JSON, JSON with comments, or TOML.
"""

import re
from collections.abc import Iterable

from agents.acp.payloads import text_at
from agents.harnesses.settings_files import locate, read_settings


def read_default_model(sources: Iterable[str], env: dict[str, str]) -> str:
    """Return the model from the first source that names one, passing over files that cannot be read."""
    for source in sources:
        name, _hash, template = source.partition("#")
        config = read_settings(locate(name, env))
        parts = re.split(r"\{([^{}]+)\}", template if "{" in template else f"{{{template}}}")
        parts[1::2] = [text_at(config, *key.split(".")) for key in parts[1::2]]
        if all(parts[1::2]):
            return "".join(parts)[:200]
    return ""
