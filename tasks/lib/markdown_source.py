"""Writes Markdown. This is apart from the renderer, which workers need not load."""

import re


def as_text(words: str) -> str:
    """Return one line of Markdown that renders exactly as `words`."""
    line = re.sub(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"^(\d+(?=[.)] )|(?=[#>+=-]))", r"\1\\", line)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", code))])
    return f"{fence}{re.sub(r'[^A-Za-z0-9+#-]', '', language)}\n{code.rstrip()}\n{fence}"
