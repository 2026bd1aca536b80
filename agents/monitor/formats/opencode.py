"""Reads opencode's records, which have the shape of its export: the session, then each message with its parts."""

from agents.acp.payloads import count_at, dicts_at, dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from agents.monitor.listener import Call, Listener
from tasks.lib.json_types import Json, JsonObject

STATUSES = {"completed": "completed", "error": "failed"}


def tell(record: JsonObject, to: Listener) -> None:
    info, parts = record.get("info"), dicts_at(record, "parts")
    match dig(info, "role"):
        case None:
            parent, title = text_at(info, "parentID"), text_at(info, "title")
            to.identify(parent or text_at(info, "id"), text_at(info, "directory"), bool(parent))
            to.describe(title="" if title.startswith("New session - ") else title)
            to.inherit(dig(info, "time", "created"))  # A fork's copies keep their times.
        case "user":
            to.time(dig(info, "time", "created"))
            to.prompt([text_at(part, "text") for part in parts if not part.get("synthetic")], text_at(info, "id"))
        case "assistant":
            to.time(dig(info, "time", "completed") or dig(info, "time", "created"))
            for part in parts:
                _part(part, to)
            _assistant(info, to)


def _assistant(info: Json, to: Listener) -> None:
    key, usage = text_at(info, "id"), info.get("tokens")
    if tokens := total_at(usage, "input", "cache.read", "cache.write"):
        output = total_at(usage, "output", "reasoning")
        to.spend(key, Spend(tokens, total_at(usage, "cache.read"), output, dollars_at(info, "cost")))
        to.fill(tokens + output)
    to.describe(model=text_at(info, "modelID"))
    was_stopped = dig(info, "error", "name") == "MessageAbortedError"
    to.say("info" if was_stopped else "error", text_at(info, "error", "data", "message"), key)
    to.turn(not info.get("error") and (not dig(info, "time", "completed") or info.get("finish") == "tool-calls"))


def _part(part: JsonObject, to: Listener) -> None:
    match part.get("type"):
        case "text" | "reasoning" as type:
            to.say("message" if type == "text" else "thought", text_at(part, "text"), text_at(part, "id"))
        case "tool":
            state = part.get("state")
            to.time(dig(state, "time", "end") or dig(state, "time", "start"))
            output = text_at(state, "output") or text_at(state, "error") or text_at(state, "metadata", "output")
            status, code = STATUSES.get(text_at(state, "status"), "in_progress"), count_at(state, "metadata", "exit")
            to.call(Call(text_at(part, "callID"), status, text_at(part, "tool"), dig(state, "input"), output, code))
