"""Reads pi's log, which has a header and then each message whole."""

import re

from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from agents.monitor.listener import Call, Listener, text_in, texts_in
from tasks.lib.json_types import Json, JsonObject

SKILL = re.compile(r'\A<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>\s*', re.DOTALL)


def tell(record: JsonObject, to: Listener) -> None:
    message, key = record.get("message"), text_at(record, "id")
    # An id has only eight digits, so another session may have it too.
    request = f"{key} {text_at(record, 'timestamp')}"
    match record.get("type"), dig(message, "role"):
        case "session", _:
            to.identify(key, text_at(record, "cwd"))
            if record.get("parentSession"):
                to.inherit(record.get("timestamp"))
        case "session_info", _:
            to.describe(title=text_at(record, "name"))
        case "message", "user":
            to.time(record.get("timestamp"))
            to.prompt([SKILL.sub(r"/skill:\1 ", each) for each in texts_in(dig(message, "content"))], key)
        case "message", "assistant":
            to.time(record.get("timestamp"))
            to.fill(_spend(dig(message, "usage"), request, to))
            _assistant(message, key, to)
        case "message", "toolResult":
            to.time(record.get("timestamp"))
            status = "failed" if dig(message, "isError") else "completed"
            to.call(Call(text_at(message, "toolCallId"), status, output=text_in(dig(message, "content"))))
            _spend(dig(message, "usage"), request, to)
        case "compaction" | "branch_summary" | "usage", _:
            to.time(record.get("timestamp"))
            _spend(record.get("usage"), request, to)


def _spend(usage: object, key: str, to: Listener) -> int:
    """Report one request's usage, and return its tokens."""
    if not (tokens := total_at(usage, "input", "cacheRead", "cacheWrite")):
        return 0
    output = total_at(usage, "output")
    to.spend(key, Spend(tokens, total_at(usage, "cacheRead"), output, dollars_at(usage, "cost", "total")))
    return tokens + output


def _assistant(message: Json, key: str, to: Listener) -> None:
    blocks = dicts_at(message, "content")
    to.describe(model=text_at(message, "model"))
    to.say("thought", "\n".join(text_at(block, "thinking") for block in blocks), key)
    to.say("message", text_in(message.get("content")), key)
    for block in blocks:
        if block.get("type") == "toolCall":
            to.call(Call(text_at(block, "id"), "in_progress", text_at(block, "name"), block.get("arguments")))
    to.say("error" if message.get("stopReason") == "error" else "info", text_at(message, "errorMessage"), key)
    to.turn(message.get("stopReason") == "toolUse")
