"""Writes Markdown, and finds its code. This is apart from the renderer, which workers need not load."""

import re

FENCE = re.compile(r"^(`{3,})([^`\n]*)$", re.MULTILINE)


def as_text(words: str) -> str:
    """Return one line of Markdown that renders exactly as `words`."""
    line = re.sub(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"^(\d+(?=[.)] )|(?=[#>+=-]))", r"\1\\", line)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", code))])
    return f"{fence}{re.sub(r'[^A-Za-z0-9+#-]', '', language)}\n{code.rstrip()}\n{fence}"


def split_at_fences(text: str) -> list[tuple[str, bool]]:
    """Cut a text into prose and fenced code, each with whether it is code. A fence that is never closed is prose."""
    parts: list[tuple[str, bool]] = []
    start, opening = 0, None
    for fence in FENCE.finditer(text):
        if not opening:
            opening = fence
        elif not fence[2].strip() and len(fence[1]) >= len(opening[1]):
            parts += [(text[start : opening.start()], False), (text[opening.end() + 1 : fence.start()], True)]
            start, opening = fence.end(), None
    return [*parts, (text[start:], False)]
