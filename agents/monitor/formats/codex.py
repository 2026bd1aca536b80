"""Reads Codex's log. Its events differ between versions, so the conversation comes from what the model was sent."""

import re

from agents.acp.payloads import count_at, dig, text_at
from agents.acp.spend import Spend, total_at
from agents.monitor.formats.codex_scripts import calls_in
from agents.monitor.listener import Call, Listener, object_in, text_in, texts_in
from tasks.lib.json_types import Json, JsonObject

EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
# A UUID of version 7 begins with its time, in milliseconds.
TIMED_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-")
FOLDER = re.compile(r"<cwd>([^<]{1,4096})</cwd>")


def tell(record: JsonObject, to: Listener) -> None:
    payload = record.get("payload")
    to.position(record.get("timestamp"), count_at(record, "ordinal"))
    match record.get("type"):
        case "session_meta":
            to.time(dig(payload, "timestamp") or record.get("timestamp"))
            _header(payload, to)
        case "turn_context":
            _turn(payload, to)
            to.identify("", text_at(payload, "cwd"))
            to.describe(model=text_at(payload, "model"))
        case "event_msg":
            _event(record, to)
        case "response_item":
            to.time(record.get("timestamp"))
            _item(payload, to)
        # The first versions wrote the header and the items bare.
        case None if "instructions" in record:
            to.time(record.get("timestamp"))
            _header(record, to)
        case _:
            _item(record, to)


def _header(header: object, to: Listener) -> None:
    own, parent = text_at(header, "id"), text_at(header, "source", "subagent", "thread_spawn", "parent_thread_id")
    if dig(header, "source", "subagent"):
        # `session_id` names the session at the top, where subagents have subagents.
        above = (text_at(header, "session_id"), parent, text_at(header, "parent_thread_id"))
        parent = next((each for each in above if each not in ("", own)), "")
    to.identify(parent or own, text_at(header, "cwd"), bool(parent))
    to.describe(branch=text_at(header, "git", "branch"))
    own_from = count_at(header, "subagent_history_start_ordinal") or 0
    to.begin_thread(own, bool(parent or dig(header, "forked_from_id")), own_from)


def _turn(turn: object, to: Listener) -> None:
    if found := TIMED_ID.match(text_at(turn, "turn_id")):
        to.begin_turn(int(found[1] + found[2], 16))


def _event(record: JsonObject, to: Listener) -> None:
    event = record.get("payload")
    match dig(event, "type"):
        case "task_started":
            _turn(event, to)
            to.describe(context_size=count_at(event, "model_context_window"))
        case "task_complete" | "turn_aborted":
            to.time(record.get("timestamp"))
            to.turn(False)
        case "error":
            to.say("error", text_at(event, "message"))
        case "token_count" if total := dig(event, "info", "total_token_usage"):
            to.time(record.get("timestamp"))
            to.spent_so_far(_spend(total), _spend(dig(event, "info", "last_token_usage")))
            to.fill(total_at(event, "info.last_token_usage.total_tokens"))
            to.describe(context_size=count_at(event, "info", "model_context_window"))


def _spend(usage: object) -> Spend:
    return Spend(
        total_at(usage, "input_tokens"), total_at(usage, "cached_input_tokens"), total_at(usage, "output_tokens")
    )


def _item(item: Json, to: Listener) -> None:
    call_id = text_at(item, "call_id")
    match dig(item, "type"), dig(item, "role"):
        case "message", "user":
            texts = texts_in(item.get("content"))
            if texts and texts[0].startswith("<environment_context>") and (folder := FOLDER.search(texts[0])):
                to.identify("", folder[1])
            to.prompt(texts)
        case "message", "assistant":
            to.say("message", text_in(item.get("content")))
        case "reasoning", _:
            to.say("thought", text_in(item.get("summary")))
        case "function_call", _:
            to.call(Call(call_id, "in_progress", text_at(item, "name"), object_in(text_at(item, "arguments"))))
        case "custom_tool_call", _ if item.get("name") == "exec":
            for call in calls_in(call_id, text_at(item, "input")):
                to.call(call)
        case "custom_tool_call", _:
            to.call(Call(call_id, "in_progress", text_at(item, "name"), {"input": text_at(item, "input")}))
        case "local_shell_call", _:
            to.call(Call(call_id, "in_progress", "local_shell", item.get("action")))
        case "function_call_output" | "custom_tool_call_output", _:
            to.call(_result(call_id, text_in(item.get("output"))))


def _result(call_id: str, text: str) -> Call:
    if "metadata" in (wrapped := object_in(text) if text.startswith("{") else {}):
        return Call(
            call_id,
            "completed",
            output=text_at(wrapped, "output"),
            exit_code=count_at(wrapped, "metadata", "exit_code"),
        )
    head, mark, output = text.partition("Output:\n")
    if not mark or "Wall time" not in head:
        return Call(call_id, "interrupted" if text.endswith("aborted by user") else "completed", output=text)
    if head.startswith("Script "):
        return _script_result(call_id, head, output.removeprefix("\n"))
    code = EXIT_CODE.search(head)
    return Call(call_id, "completed", output=output, exit_code=int(code[1]) if code else None)


def _script_result(call_id: str, head: str, output: str) -> Call:
    """Read what a script printed, which is often a command's whole result as JSON."""
    status = {"failed": "failed", "terminated": "interrupted"}.get(head.split()[1], "completed")
    result = object_in(output) if output.startswith("{") else {}
    if "output" in result and result.keys() & {"exit_code", "session_id"}:
        return Call(call_id, status, output=text_at(result, "output"), exit_code=count_at(result, "exit_code"))
    return Call(call_id, status, output=output)
