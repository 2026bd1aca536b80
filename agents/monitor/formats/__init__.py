"""One module an agent. Each tells what it knows of a record, trusts no field's type, and passes over the rest."""

from collections.abc import Callable
from typing import Any

from agents.monitor.formats import claude, codex, gemini, opencode, pi
from agents.monitor.listener import Listener

FORMATS: dict[str, Callable[[dict[str, Any], Listener], None]] = {
    "claude": claude.tell,
    "codex": codex.tell,
    "pi": pi.tell,
    "opencode": opencode.tell,
    "gemini": gemini.tell,
}
