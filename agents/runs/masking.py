"""Masks secrets in what an agent sends: JSON of any shape, and a command's output that comes in pieces."""

import re
from collections.abc import Callable
from typing import TypeVar, cast

from agents.acp.payloads import MAX_DEPTH, dicts_at, text_at
from agents.acp.tool_calls import UNFINISHED
from tasks.lib.json_types import JsonObject
from tasks.lib.masking import HARMLESS_START, Mask, MaskedPieces
from tasks.lib.text import without_colours

T = TypeVar("T")

OUTPUT_KEYS = ("terminal_output", "terminal_output_delta")
UNFINISHED_CODE = re.compile(r"\x1b(\[[0-?]{0,40})?\Z")


def masked(mask: Mask, value: T) -> T:
    """Return a JSON value with its secrets masked."""
    return _with_texts(value, lambda text: masked_text(mask, text))


def masked_text(mask: Mask, text: str) -> str:
    """Mask a text's secrets. It loses its colours if they cut through a secret, as those of `grep` do."""
    if "\x1b" in text and (hidden := mask.text(plain := without_colours(text))) != plain:
        return hidden
    return mask.text(text)


def masked_so_far(mask: Mask, output: str) -> str:
    """Mask output that is still growing, without the tail that may be part of a secret."""
    plain = UNFINISHED_CODE.sub("", without_colours(output))
    cut = mask.safe_length(plain)
    return mask.text(plain[:cut]) if len(plain) - cut > HARMLESS_START else masked_text(mask, output)


class ToolMask:
    """Masks the updates of a turn's tool calls."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        # By the call's id: its output, and a colour code that was cut in two.
        self._outputs: dict[str, tuple[MaskedPieces, str]] = {}

    def __call__(self, update: JsonObject) -> JsonObject:
        key, status = text_at(update, "toolCallId"), text_at(update, "status")
        if status == "in_progress":  # opencode sends all the output so far, again and again.
            update = self._without_tails(update)
        names = [name for name in OUTPUT_KEYS if text_at(update, "_meta", name, "data")]
        is_over = bool(status) and status not in UNFINISHED
        if not names and not (is_over and key in self._outputs):
            return masked(self._mask, update)
        output = self._next(key, "".join(text_at(update, "_meta", name, "data") for name in names), is_over)
        meta = dict(update["_meta"]) if isinstance(update.get("_meta"), dict) else {}
        meta |= {name: meta[name] | {"data": ""} for name in names}
        update = masked(self._mask, update | {"_meta": meta})
        if output:
            update["_meta"].setdefault((*names, OUTPUT_KEYS[1])[0], {})["data"] = output
        return update

    def _next(self, key: str, more: str, is_over: bool) -> str:
        pieces, code = self._outputs.pop(key, (MaskedPieces(self._mask), ""))
        plain = without_colours(code + more)
        code = found[0] if (found := UNFINISHED_CODE.search(plain[-50:])) else ""
        output = pieces.add(plain.removesuffix(code))
        if is_over:
            return output + pieces.end()
        self._outputs[key] = (pieces, code)
        return output

    def _without_tails(self, update: JsonObject) -> JsonObject:
        def so_far(part: T) -> T:
            return _with_texts(part, lambda text: masked_so_far(self._mask, text))

        content = [
            each | {"content": each["content"] | {"text": so_far(text)}}
            if (text := text_at(each, "content", "text"))
            else each
            for each in dicts_at(update, "content")
        ]
        changed = {"content": content, "rawOutput": so_far(update.get("rawOutput"))}
        return update | {name: value for name, value in changed.items() if value}


def _with_texts(value: T, change: Callable[[str], str], depth: int = 0) -> T:
    """Apply `change` to each string in a JSON value. What lies deeper than `MAX_DEPTH` is never stored."""
    changed: object = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, dict) and depth <= MAX_DEPTH:
        changed = {name: _with_texts(each, change, depth + 1) for name, each in value.items()}
    elif isinstance(value, list) and depth <= MAX_DEPTH:
        changed = [_with_texts(each, change, depth + 1) for each in value]
    return cast(T, changed)
