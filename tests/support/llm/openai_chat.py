"""OpenAI chat completions, spoken by opencode and pi."""

import json
from collections.abc import Iterator

from .answer import Answer, data_event, new_id
from .conversation import Conversation, Json, Message, text_of
from .script import CACHED_TOKENS, OUTPUT_TOKENS


def parse(path: str, body: Json) -> Conversation:
    messages = [
        Message(message["role"].replace("developer", "system"), text_of(message.get("content")))
        for message in body["messages"]
    ]
    functions = [tool["function"] for tool in body.get("tools", [])]
    tools = {function["name"]: function["parameters"] for function in functions}
    return Conversation(body["model"], messages, tools, effort=body.get("reasoning_effort", ""))


def stream(answer: Answer) -> Iterator[str]:
    envelope = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "model": answer.model}

    def chunk(finish_reason: str | None = None, **delta: object) -> str:
        return data_event(envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    yield chunk(role="assistant")
    if answer.thought:
        yield chunk(reasoning_content=answer.thought)
    for word in answer.words():
        yield chunk(content=word)
    if answer.call:
        function = {"name": answer.call.name, "arguments": json.dumps(answer.call.arguments)}
        yield chunk(tool_calls=[{"index": 0, "id": new_id("call"), "type": "function", "function": function}])
    yield chunk("tool_calls" if answer.call else "stop")
    yield data_event(envelope | {"choices": [], "usage": _usage(answer)})
    yield "data: [DONE]\n\n"


def whole(answer: Answer) -> Json:
    choice = {"index": 0, "message": {"role": "assistant", "content": answer.text}, "finish_reason": "stop"}
    return {"id": new_id("chatcmpl"), "model": answer.model, "choices": [choice], "usage": _usage(answer)}


def _usage(answer: Answer) -> Json:
    return {
        "prompt_tokens": answer.input_tokens,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": answer.input_tokens + OUTPUT_TOKENS,
    }
