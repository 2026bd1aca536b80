"""Gemini generateContent, spoken by the Gemini CLI."""

import json
from collections.abc import Iterator

from .answer import Answer, data_event
from .conversation import Conversation, Json, Message, text_of
from .script import CACHED_TOKENS, OUTPUT_TOKENS


def parse(path: str, body: Json) -> Conversation:
    messages = [Message("system", text_of(body.get("systemInstruction", {}).get("parts")))]
    for content in body["contents"]:
        for part in content["parts"]:
            if "functionResponse" in part:
                messages.append(Message("tool", json.dumps(part["functionResponse"]["response"])))
            elif "text" in part:
                messages.append(Message("assistant" if content["role"] == "model" else "user", part["text"]))
    tools = {
        function["name"]: function.get("parametersJsonSchema", {})
        for group in body.get("tools", [])
        for function in group.get("functionDeclarations", [])
    }
    model = path.rpartition("/")[2].partition(":")[0]
    wants_json = body.get("generationConfig", {}).get("responseMimeType") == "application/json"
    return Conversation(model, messages, tools, wants_json)


def stream(answer: Answer) -> Iterator[str]:
    if answer.thought:
        yield data_event({"candidates": [_candidate({"text": answer.thought, "thought": True})]})
    for word in answer.words():
        yield data_event({"candidates": [_candidate({"text": word})]})
    if answer.call:
        yield data_event(_ending(answer, {"functionCall": {"name": answer.call.name, "args": answer.call.arguments}}))
    else:
        yield data_event(_ending(answer, {"text": ""}))


def whole(answer: Answer) -> Json:
    return _ending(answer, {"text": answer.text})


def _candidate(part: Json) -> Json:
    return {"content": {"role": "model", "parts": [part]}}


def _ending(answer: Answer, part: Json) -> Json:
    return {"candidates": [_candidate(part) | {"finishReason": "STOP"}], "usageMetadata": _usage(answer)}


def _usage(answer: Answer) -> Json:
    return {
        "promptTokenCount": answer.input_tokens,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": answer.input_tokens + OUTPUT_TOKENS,
    }
