"""What a setup or a tool makes again, so that losing it loses no work."""

import os
from pathlib import Path

from agents.worktrees.setup_state import TOOL_CACHES

NAMES = TOOL_CACHES | {"node_modules", ".venv", ".tox", ".nox", ".gradle", ".next", ".turbo"}
# A virtual environment has the first. Cargo's `target` and many caches have the second.
MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")


def is_made_again(path: Path) -> bool:
    return path.name in NAMES or any(os.path.isfile(path / mark) for mark in MARKS)
