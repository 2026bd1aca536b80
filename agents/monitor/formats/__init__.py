"""A reader for each agent's log. Each trusts no field's type, and passes over what it does not know."""

from collections.abc import Callable

from agents.monitor.formats import claude, codex, gemini, opencode, pi
from agents.monitor.listener import Listener
from tasks.lib.json_types import JsonObject

FORMATS: dict[str, Callable[[JsonObject, Listener], None]] = {
    "claude": claude.tell,
    "codex": codex.tell,
    "pi": pi.tell,
    "opencode": opencode.tell,
    "gemini": gemini.tell,
}
