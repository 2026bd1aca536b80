"""Fetches a web page as its readable text."""

import re
import warnings
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _
from w3lib.encoding import html_to_unicode

from items.errors import FetchFailed
from items.models import Item
from items.net.http import Reply, Service
from items.sources.base import Fetched, Progress
from items.sources.login_pages import SHORT, Signs, is_login_address

if TYPE_CHECKING:
    from lxml.html import HtmlElement

MAX_ELEMENTS = 60_000
HTML_TYPES = ("text/html", "application/xhtml+xml")
TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|yaml|toml|javascript)|")
PLACEHOLDER = re.compile(r"enable javascript|\b(loading|redirecting|please wait)\W*$", re.I)


def fetch(item: Item, progress: Progress) -> Fetched:
    is_asked_by_person = item.is_url_from_person and not item.is_wanted_by_agent
    return read_page(item.url, may_be_private=is_asked_by_person)


def read_page(url: str, may_be_private: bool = False) -> Fetched:
    site = Service(_("The site"), base=url if may_be_private else "", trusts_own_redirects=False)
    reply = site.get(url, headers={"Accept": "text/html, text/*;q=0.9, */*;q=0.5"})
    if reply.status in (401, 403):
        raise FetchFailed(_("%(answer)s It may need a login; paste its text instead.") % {"answer": reply.failure()})
    if reply.status >= 300:
        raise reply.failure()
    if is_login_address(reply.url.host + reply.url.path) and not is_login_address(url.partition("//")[2]):
        raise _needs_login()
    text = text_of(reply)
    if reply.media_type in HTML_TYPES or (not reply.media_type and text.lstrip().startswith("<")):
        return _readable(text, str(reply.url))
    is_markdown = reply.media_type == "text/markdown" or reply.url.path.endswith(".md")
    return Fetched(reply.url.path.rpartition("/")[2], text, metadata={"is_plain": not is_markdown})


def text_of(reply: Reply) -> str:
    text = html_to_unicode(reply.headers.get("content-type"), reply.body)[1]
    if (not TEXT_TYPES.fullmatch(reply.media_type) and reply.media_type not in HTML_TYPES) or "\0" in text:
        raise FetchFailed(
            _("It is not text (%(type)s); paste what matters instead.") % {"type": reply.media_type or "?"}
        )
    if not text.strip():
        raise FetchFailed(_("%(service)s sent an empty reply.") % {"service": reply.service})
    return text


def parse_html(text: str) -> "HtmlElement":
    from lxml import etree, html  # noqa: PLC0415 - heavy, and only HTML needs it

    try:
        return html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8"))
    except etree.ParserError:
        raise _unreadable() from None


def _readable(text: str, url: str) -> Fetched:
    with warnings.catch_warnings(action="ignore"):  # trafilatura warns of optional packages that we do not use.
        import trafilatura  # noqa: PLC0415 - heavy, and only HTML needs it

    page = parse_html(text)
    if page.xpath("count(//*)") > MAX_ELEMENTS:
        raise FetchFailed(_("The page has over 60,000 elements, which is the limit; link a part of it."))
    title, heading = (" ".join(page.xpath(f"string(//{tag})").split())[:300] for tag in ("title", "h1"))
    signs = Signs(page, title, heading)
    moves_on = page.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh'][contains(@content, '=')]")
    for note in page.xpath("//article//aside | //main//aside[contains(@class, 'note') or contains(@class, 'warn')]"):
        note.tag = "div"  # In a text, that is a warning or a remark, which would be dropped as a sidebar.
    for raised in page.xpath("//sup | //sub"):
        raised.text, raised.tag = ("^" if raised.tag == "sup" else "_") + (raised.text or ""), "span"
    content = trafilatura.extract(page, url=url, output_format="markdown", include_links=True) or ""
    if signs.is_login(content):
        raise _needs_login()
    if not content.strip() or (len(content) < SHORT and (moves_on or PLACEHOLDER.search(content))):
        raise _unreadable()
    return Fetched(title or heading, content)


def _needs_login() -> FetchFailed:
    return FetchFailed(_("The page asks for a login; paste its text instead."))


def _unreadable() -> FetchFailed:
    return FetchFailed(_("The page has no readable text without a browser; paste its text instead."))
