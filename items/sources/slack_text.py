"""Converts Slack's markup to Markdown."""

import html
import re
from collections.abc import Callable

from tasks.lib.json_types import JsonObject

PIECES = re.compile(
    r"""```(?P<block>.+?)```
    | (?P<code>`[^`\n]+`)
    | <(?P<target>[^<>|\s][^<>|]*)(?:\|(?P<label>[^<>]*))?>
    | (?<![\w*~])(?P<mark>[*~])(?P<marked>[^\s*~](?:[^\n*~]*[^\s*~])?)(?P=mark)(?![\w*~])
    | (?P<entity>&(?:amp|lt|gt);)
    | (?P<plain>^\# | [*] | _(?=_) | (?<=_)_ | \\(?=\W) | (?<=\])\( )""",
    re.S | re.X | re.M,
)


def as_markdown(text: str, name_of: Callable[[str], str]) -> str:
    """Convert a message's text. `name_of` takes the id of a user or a channel."""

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

    # Markdown would take the line after a quotation for more of it.
    text = re.sub(
        r"(```.+?```)|(^&gt;[^\n]*\n)(?!&gt;|\n)", lambda each: each[1] or f"{each[2]}\n", text, flags=re.S | re.M
    )
    return PIECES.sub(convert, text).strip()


def words_of(message: JsonObject) -> str:
    """Return a message's text. A Slack app puts that in blocks, and only its notification's words in `text`."""
    blocks = message.get("blocks") or []
    if message.get("text") and all(each.get("type") == "rich_text" for each in blocks):
        return message["text"]
    return "\n".join(filter(None, map(_words_in, blocks))) or message.get("text") or ""


def words_attached(attachment: JsonObject) -> str:
    title, link = attachment.get("title"), attachment.get("title_link")
    fields = [
        ": ".join(str(each[name]) for name in ("title", "value") if each.get(name))
        for each in attachment.get("fields", [])
    ]
    parts = [attachment.get("pretext"), f"<{link}|{title}>" if title and link else title, words_of(attachment), *fields]
    return "\n".join(filter(None, parts)) or attachment.get("fallback") or ""


def _words_in(block: JsonObject) -> str:
    kind, text = block.get("type"), block.get("text")
    if kind in ("user", "channel"):
        return f"<{'@' if kind == 'user' else '#'}{block[f'{kind}_id']}>"
    if kind == "link":
        return f"<{block['url']}|{escaped(text or '')}>"
    if isinstance(text, str):
        return text if kind == "mrkdwn" else escaped(text)
    inside = filter(None, [text, *block.get("fields", []), *block.get("elements", [])])
    is_inline = kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
    return ("" if is_inline else "\n").join(filter(None, map(_words_in, inside)))


def escaped(text: str) -> str:
    """Escape the text of a message that we send, so that nothing in it mentions anyone."""
    return html.escape(text, quote=False)


def _link(target: str, label: str, name_of: Callable[[str], str]) -> str:
    if target[0] in "@#":
        return f"{target[0]}{label.lstrip('@#') or name_of(target[1:])}"
    if target[0] == "!":  # Such as !here, a user group or a date.
        return label or f"@{target[1:].partition('^')[0]}"
    words = re.sub(r"[\[\]\\]", r"\\\g<0>", label)
    return f"[{words}](<{target}>)" if label and label != target else f"<{target}>"


def _literal(text: str) -> str:
    """Undo Slack's links and escapes, which it makes even inside code."""
    text = re.sub(r"<(?:[^<>|]*\|)?([^<>|]*)>", r"\1", text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
