"""Reads Gemini's log, which has a message again, under the same id, whenever that changes."""

from agents.acp.payloads import dicts_at, text_at
from agents.acp.spend import Spend, total_at
from agents.monitor.listener import Call, Listener, text_in, texts_in
from tasks.lib.json_types import JsonObject

STATUSES = {"success": "completed", "error": "failed", "cancelled": "interrupted"}


def tell(record: JsonObject, to: Listener) -> None:
    key = text_at(record, "id")
    match record.get("type"):
        case None:
            to.identify(text_at(record, "sessionId"), is_side=record.get("kind") == "subagent")
            to.describe(title=text_at(record, "summary") or text_at(record, "$set", "summary"))
        case "user":
            to.time(record.get("timestamp"))
            to.prompt(texts_in(record.get("content")), key)
        case "gemini":
            to.time(record.get("timestamp"))
            _answer(record, key, to)
        case "info" | "warning" | "error" as type:
            to.say(type, text_in(record.get("content")), key)


def _answer(record: JsonObject, key: str, to: Listener) -> None:
    if tokens := total_at(record, "tokens.input", "tokens.tool"):
        output = total_at(record, "tokens.output", "tokens.thoughts")
        to.spend(key, Spend(tokens, total_at(record, "tokens.cached"), output))
        to.fill(tokens + output)
    to.describe(model=text_at(record, "model"))
    to.say("thought", "\n\n".join(text_at(each, "description") for each in dicts_at(record, "thoughts")), key)
    to.say("message", text_in(record.get("content")), key)
    calls = dicts_at(record, "toolCalls")
    for call in calls:
        to.time(call.get("timestamp"))
        status = STATUSES.get(text_at(call, "status"), "in_progress")
        to.call(Call(text_at(call, "id"), status, text_at(call, "name"), call.get("args"), _output(call)))
    to.turn(any(call.get("status") != "cancelled" for call in calls))


def _output(call: JsonObject) -> str:
    results = [(each, name) for each in dicts_at(call, "result") for name in ("output", "error")]
    text = "".join(text_at(each, "functionResponse", "response", name) for each, name in results)
    return text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
