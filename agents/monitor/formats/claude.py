"""Reads Claude Code's log, which has a record for each block of a message and repeats the usage on each."""

import re

from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from agents.monitor.listener import Call, Listener, text_in, texts_in
from tasks.lib.json_types import JsonObject

INTERRUPTED = "[Request interrupted"
# A command that is a prompt. One that only sets something, such as /model, begins with its name.
COMMAND = re.compile(r"<command-message>[^<]*</command-message>\s*<command-name>([^<]+)</command-name>\s*")


def tell(record: JsonObject, to: Listener) -> None:
    match record.get("type"):
        case "user" | "assistant" as role:
            to.time(record.get("timestamp"))
            to.identify(text_at(record, "sessionId"), text_at(record, "cwd"), bool(record.get("isSidechain")))
            to.describe(branch=text_at(record, "gitBranch"))
            if role == "assistant":
                _usage(record, to)
            if not record.get("isSidechain") and not record.get("isMeta"):
                (_user if role == "user" else _assistant)(record, to)
        # What the user types in the middle of a turn.
        case "attachment" if dig(record, "attachment", "commandMode") == "prompt":
            if not record.get("isSidechain") and not dig(record, "attachment", "isMeta"):
                to.prompt(texts_in(dig(record, "attachment", "prompt")), text_at(record, "uuid"))
        case "system" if record.get("subtype") == "turn_duration":
            to.turn(False)
        case "ai-title" | "custom-title":
            to.describe(title=text_at(record, "customTitle") or text_at(record, "aiTitle"))
        case "cost-state":
            to.spent_so_far(Spend(cost=dollars_at(record, "totalCostUSD")))


def _usage(record: JsonObject, to: Listener) -> None:
    usage = dig(record, "message", "usage")
    if record.get("forkedFrom") or text_at(record, "requestSessionId") not in ("", text_at(record, "sessionId")):
        to.inherit(record.get("timestamp"))
    if tokens := total_at(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"):
        cached, output = total_at(usage, "cache_read_input_tokens"), total_at(usage, "output_tokens")
        to.spend(text_at(record, "message", "id"), Spend(tokens, cached, output, dollars_at(record, "costUSD")))
        if not record.get("isSidechain"):
            to.fill(tokens + output)


def _user(record: JsonObject, to: Listener) -> None:
    content, key = dig(record, "message", "content"), text_at(record, "uuid")
    for block in dicts_at(content):
        if block.get("type") == "tool_result":
            status = "failed" if block.get("is_error") else "completed"
            to.call(Call(text_at(block, "tool_use_id"), status, output=text_in(block.get("content"))))
    texts = texts_in(content)
    if texts and texts[0].startswith(INTERRUPTED):
        to.say("info", texts[0].strip("[]"), key)
        to.turn(False)
    elif record.get("isCompactSummary"):
        to.say("thought", text_in(content), key)
    else:
        to.prompt([_as_typed(each) for each in texts], key)


def _as_typed(text: str) -> str:
    if not (found := COMMAND.match(text)):
        return text
    arguments = text[found.end() :].partition("<command-args>")[2].rpartition("</command-args>")[0]
    return f"{found[1]} {arguments}".strip()


def _assistant(record: JsonObject, to: Listener) -> None:
    message, key = record.get("message"), text_at(record, "uuid")
    if dig(message, "model") == "<synthetic>":
        if record.get("isApiErrorMessage"):
            to.say("error", text_in(dig(message, "content")), key)
        to.turn(False)
        return
    to.describe(model=text_at(message, "model"))
    blocks = dicts_at(message, "content")
    to.say("thought", "\n".join(text_at(block, "thinking") for block in blocks), key)
    to.say("message", text_in(dig(message, "content")), key)
    for block in blocks:
        if block.get("type") == "tool_use":
            to.call(Call(text_at(block, "id"), "in_progress", text_at(block, "name"), block.get("input")))
    to.turn(dig(message, "stop_reason") in (None, "tool_use", "pause_turn"))
