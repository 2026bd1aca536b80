"""Renders Markdown from users, agents and the web as HTML that can do nothing but be read."""

import re
from collections.abc import Sequence

import nh3
import pygments
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

MAX_HIGHLIGHTED = 20_000
TASK_ITEM = re.compile(r"(<li>(?:\n<p>)?)\[([ xX])\] ")
_formatter = HtmlFormatter(nowrap=True, classprefix="tok-")


def _highlight(code: str, language: str, attributes: str) -> str:
    if len(code) > MAX_HIGHLIGHTED:
        return ""
    try:
        return pygments.highlight(code, get_lexer_by_name(language), _formatter)
    except ClassNotFound:
        return ""


def _image_as_link(renderer: object, tokens: Sequence[Token], index: int, options: object, env: object) -> str:
    # Loading an image would tell its host that this text was read, and could carry secrets in the URL.
    source = str(tokens[index].attrGet("src"))
    return f'<a href="{escape(source)}">{escape(tokens[index].content or source)}</a>'


def _new_parser(*more_rules: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "linkify": True, "highlight": _highlight})
    parser.enable(["table", "strikethrough", *more_rules]).add_render_rule("image", _image_as_link)
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]
    return parser


_parser, _linking_parser = _new_parser(), _new_parser("linkify")
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "span": {"class"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}, "pre": {"tabindex": "0"}},
)


def render_markdown(text: str) -> SafeString:
    return mark_safe(_cleaner.clean(_parser.render(text)))


def render_document(text: str) -> SafeString:
    """Render Markdown with GitHub's bare links and task lists, which is too slow for a growing transcript."""
    html = _cleaner.clean(_linking_parser.render(text))
    return mark_safe(TASK_ITEM.sub(lambda found: f"{found[1]}{'☐' if found[2] == ' ' else '☑'} ", html))


def plain_blocks(text: str, unwanted: re.Pattern[str] | None = None) -> list[str]:
    """Return each paragraph, cell and piece of code as plain text, but for sections under `unwanted` headings."""
    tokens, blocks, is_wanted = _parser.parse(text), [], True
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if previous and previous.type == "heading_open":
            is_wanted = not (unwanted and unwanted.search(token.content))
        elif token.type == "inline" and is_wanted:
            pieces = [" " if each.type.endswith("break") else each.content for each in token.children or []]
            blocks.append("".join(pieces))
        elif token.type in ("fence", "code_block") and is_wanted:
            blocks.append(token.content)
    return blocks
