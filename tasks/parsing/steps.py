"""A task's next steps as text: one a line, with “[x]” before one that is done."""

import re

from tasks.lib.json_types import JsonObject

LINE = re.compile(r"\s*(?:[-*]\s+)?(?:\[(?P<box>[ xX])\](?:\s+|$))?(?P<text>.*)")


def parse_steps(text: str) -> list[JsonObject]:
    lines = filter(None, map(LINE.match, text.splitlines()))
    return [{"text": each["text"].strip(), "done": each["box"] in ("x", "X")} for each in lines if each["text"].strip()]


def steps_as_text(steps: list[JsonObject]) -> str:
    return "\n".join(_line(" ".join(step["text"].splitlines()), step["done"]) for step in steps)


def _line(text: str, is_done: bool) -> str:
    if is_done:
        return f"[x] {text}"
    # An empty box keeps a text that itself starts with a dash or a box from being read as one.
    return text if parse_steps(text) == [{"text": text, "done": False}] else f"[ ] {text}"
