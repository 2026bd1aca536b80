"""Anthropic messages, spoken by Claude Code."""

import json
from collections.abc import Iterable, Iterator

from .answer import Answer, named_event, new_id
from .conversation import Conversation, Json, Message, text_of
from .script import CACHED_TOKENS, OUTPUT_TOKENS


def parse(path: str, body: Json) -> Conversation:
    messages = [Message("system", text_of(body.get("system")))]
    for message in body["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text":
                messages.append(Message(message["role"], block["text"]))
            elif block["type"] == "tool_result":
                messages.append(Message("tool", text_of(block.get("content"))))
    tools = {tool["name"]: tool.get("input_schema", {}) for tool in body.get("tools", [])}
    output = body.get("output_config", {})
    return Conversation(body["model"], messages, tools, "format" in output, output.get("effort", ""))


def stream(answer: Answer) -> Iterator[str]:
    yield named_event("message_start", message=whole(answer) | {"content": [], "stop_reason": None})
    for index, (block, deltas) in enumerate(_blocks(answer)):
        yield named_event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield named_event("content_block_delta", index=index, delta=delta)
        yield named_event("content_block_stop", index=index)
    yield named_event(
        "message_delta", delta={"stop_reason": "tool_use" if answer.call else "end_turn"}, usage=_usage(answer)
    )
    yield named_event("message_stop")


def whole(answer: Answer) -> Json:
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [{"type": "text", "text": answer.text}],
        "stop_reason": "end_turn",
        "usage": _usage(answer),
    }


def _blocks(answer: Answer) -> Iterator[tuple[Json, Iterable[Json]]]:
    """Yield each content block as it starts, with the deltas that fill it."""
    if answer.thought:
        thinking = {"type": "thinking_delta", "thinking": answer.thought}
        yield {"type": "thinking", "thinking": ""}, [thinking, {"type": "signature_delta", "signature": "unsigned"}]
    yield {"type": "text", "text": ""}, ({"type": "text_delta", "text": word} for word in answer.words())
    if answer.call:
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(answer.call.arguments)}
        yield {"type": "tool_use", "id": new_id("toolu"), "name": answer.call.name, "input": {}}, [arguments]


def _usage(answer: Answer) -> Json:
    return {
        "input_tokens": answer.input_tokens - CACHED_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
        "cache_creation_input_tokens": 0,
        "output_tokens": OUTPUT_TOKENS,
    }
