"""Slack's own markup, as Markdown."""

import html
import re
from collections.abc import Callable

PIECES = re.compile(
    r"""```(?P<block>.+?)```
    | (?P<code>`[^`\n]+`)
    | <(?P<target>[^<>|\s][^<>|]*)(?:\|(?P<label>[^<>]*))?>
    | (?<![\w*~])(?P<mark>[*~])(?P<marked>[^\s*~](?:[^\n*~]*[^\s*~])?)(?P=mark)(?![\w*~])
    | (?P<entity>&(?:amp|lt|gt);)
    | (?P<plain>^\# | [*] | \\(?=\W) | (?<=\])\( )""",
    re.S | re.X | re.M,
)


def as_markdown(text: str, name_of: Callable[[str], str]) -> str:
    """`name_of` takes the id of a user or a channel."""

    def convert(found: re.Match[str]) -> str:
        if found["block"]:
            return f"\n```\n{_literal(found['block']).strip(chr(10))}\n```\n"
        if found["code"]:
            return _literal(found["code"])
        if found["mark"]:
            return f"{found['mark'] * 2}{PIECES.sub(convert, found['marked'])}{found['mark'] * 2}"
        if found["target"]:
            return _link(_literal(found["target"]), _literal(found["label"] or ""), name_of)
        return f"\\{found['plain']}" if found["plain"] else html.unescape(found["entity"])

    return PIECES.sub(convert, text).strip()


def escaped(text: str) -> str:
    """For a message that we send, so that nothing in it mentions anyone."""
    return html.escape(text, quote=False)


def _link(target: str, label: str, name_of: Callable[[str], str]) -> str:
    if target[0] in "@#":
        return f"{target[0]}{label.lstrip('@#') or name_of(target[1:])}"
    if target[0] == "!":  # Such as !here, a user group or a date.
        return label or f"@{target[1:].partition('^')[0]}"
    words = re.sub(r"[\[\]\\]", r"\\\g<0>", label)
    return f"[{words}](<{target}>)" if label and label != target else f"<{target}>"


def _literal(text: str) -> str:
    """Slack makes links even inside code."""
    text = re.sub(r"<(?:[^<>|]*\|)?([^<>|]*)>", r"\1", text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
