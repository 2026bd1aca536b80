"""OpenAI responses, spoken by Codex."""

import json
from collections.abc import Iterator

from .answer import Answer, named_event, new_id
from .conversation import Conversation, Json, Message, text_of
from .script import CACHED_TOKENS, OUTPUT_TOKENS
from .tools import Call


def parse(path: str, body: Json) -> Conversation:
    messages = [Message("system", body.get("instructions", ""))]
    for item in body["input"]:
        if "role" in item:
            messages.append(Message(item["role"].replace("developer", "system"), text_of(item.get("content"))))
        elif item["type"].endswith("_call_output"):
            messages.append(Message("tool", text_of(item["output"])))
    tools = {tool.get("name", tool["type"]): tool.get("parameters", {}) for tool in body.get("tools", [])}
    for group in [tool for tool in body.get("tools", []) if tool["type"] == "namespace"]:
        tools |= {f"{group['name']}/{tool['name']}": tool.get("parameters", {}) for tool in group["tools"]}
    effort = (body.get("reasoning") or {}).get("effort", "")
    return Conversation(body["model"], messages, tools, "format" in (body.get("text") or {}), effort)


def stream(answer: Answer) -> Iterator[str]:
    response = {"id": new_id("resp")}
    yield named_event("response.created", response=response)
    if answer.thought:
        yield from _reasoning_events(answer.thought)
    yield from _message_events(answer)
    if answer.call:
        yield named_event("response.output_item.done", item=_call_item(answer.call))
    yield named_event("response.completed", response=response | {"usage": _usage(answer)})


def whole(answer: Answer) -> Json:
    return {
        "id": new_id("resp"),
        "status": "completed",
        "output": [_message_item(answer.text)],
        "usage": _usage(answer),
    }


def _reasoning_events(thought: str) -> Iterator[str]:
    item = {"type": "reasoning", "id": new_id("rs"), "summary": [{"type": "summary_text", "text": thought}]}
    yield named_event("response.output_item.added", item=item | {"summary": []})
    yield named_event("response.reasoning_summary_text.delta", item_id=item["id"], summary_index=0, delta=thought)
    yield named_event("response.output_item.done", item=item)


def _message_events(answer: Answer) -> Iterator[str]:
    item = _message_item(answer.text)
    if answer.text:
        yield named_event("response.output_item.added", item=item | {"content": []})
    for word in answer.words():
        yield named_event("response.output_text.delta", item_id=item["id"], content_index=0, delta=word)
    if answer.text:
        yield named_event("response.output_item.done", item=item)


def _message_item(text: str) -> Json:
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}


def _call_item(call: Call) -> Json:
    group, _slash, name = call.name.rpartition("/")
    item = {"id": new_id("fc"), "call_id": new_id("call"), "name": name, **({"namespace": group} if group else {})}
    if isinstance(call.arguments, str):
        return item | {"type": "custom_tool_call", "input": call.arguments}
    return item | {"type": "function_call", "arguments": json.dumps(call.arguments)}


def _usage(answer: Answer) -> Json:
    return {
        "input_tokens": answer.input_tokens,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": answer.input_tokens + OUTPUT_TOKENS,
    }
