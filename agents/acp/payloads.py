"""Reading what an agent sent without trusting its shape or size."""

from tasks.lib.json_types import Json, JsonObject
from tasks.lib.text import MAX_TEXT, clip, storable

MAX_ITEMS = 200
MAX_DEPTH = 12


def dig(value: object, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    found = dig(value, *keys)
    return storable(found) if isinstance(found, str) else ""


def dicts_at(value: object, *keys: str) -> list[JsonObject]:
    found = dig(value, *keys)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def texts_at(value: object, *keys: str) -> list[str]:
    """Return the texts of a list, or a text that stands in place of one."""
    found = dig(value, *keys)
    return [storable(each) for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]


def count_at(value: object, *keys: str) -> int | None:
    found = dig(value, *keys)
    return int(found) if isinstance(found, int | float) and 0 <= found < 2**53 else None


def bounded(value: Json) -> Json:
    """Return a copy of a JSON value that is safe and small enough to store."""
    room = 4 * MAX_TEXT

    def copy(part: Json, depth: int) -> Json:
        nonlocal room
        room -= 8
        if isinstance(part, str):
            kept = storable(clip(part, min(MAX_TEXT, max(room, 200))))
            room -= len(kept)
            return kept
        if isinstance(part, dict | list) and (depth > MAX_DEPTH or room < 0):
            return "[…]"
        if isinstance(part, dict):
            return {storable(key[:200]): copy(each, depth + 1) for key, each in list(part.items())[:MAX_ITEMS]}
        if isinstance(part, list):
            return [copy(each, depth + 1) for each in part[:MAX_ITEMS]]
        return None if part in (float("inf"), float("-inf")) else part

    return copy(value, 0)


def block_text(block: object) -> str:
    """Return the text of an ACP content block, or a word for one that has none."""
    if dig(block, "type") == "text":
        return text_at(block, "text")
    name = text_at(block, "uri") or text_at(block, "resource", "uri") or text_at(block, "type")
    return f"[{name[:200]}]" if name else ""
