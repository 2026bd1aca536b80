"""A web page, as its readable text."""

import re
import warnings
from typing import Any

from django.utils.translation import gettext as _
from w3lib.encoding import html_to_unicode

from items.errors import FetchFailed
from items.models import Item
from items.net.http import Reply, Service
from items.sources.base import Fetched, Progress

MAX_ELEMENTS = 60_000
HTML_TYPES = ("text/html", "application/xhtml+xml")
TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|yaml|toml|javascript)|")
LOGIN_ADDRESS = re.compile(
    r"(^|[/._-])(log_?in|sign[_-]?in|logon|sso|saml2?|oauth2?|authorize|servicelogin)\b|^(accounts|auth)\.", re.I
)
LOGIN_TITLE = re.compile(
    r"(^|[|·:–-] *)(please )?((log|sign)[ -]?(in|on)( (to|with|required)\b.*)?|just a moment\W*) *($|[|·:–-])", re.I
)
SHORT = 500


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
    if LOGIN_ADDRESS.search(reply.url.host + reply.url.path) and not LOGIN_ADDRESS.search(url.partition("//")[2]):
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


def parse_html(text: str) -> Any:
    from lxml import etree, html

    try:
        return html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8"))
    except etree.ParserError:
        raise _unreadable() from None


def _readable(text: str, url: str) -> Fetched:
    with warnings.catch_warnings(action="ignore"):  # It warns of optional packages that we do not use.
        import trafilatura

    page = parse_html(text)
    if page.xpath("count(//*)") > MAX_ELEMENTS:
        raise FetchFailed(_("The page has over 60,000 elements, which is the limit; link a part of it."))
    title, heading = (" ".join(page.xpath(f"string(//{tag})").split())[:300] for tag in ("title", "h1"))
    asks_password = bool(page.xpath("//input[translate(@type, 'PASWORD', 'pasword') = 'password']"))
    says_login = any(map(LOGIN_TITLE.search, (title, heading)))
    content = trafilatura.extract(page, url=url, output_format="markdown", include_links=True) or ""
    if asks_password + says_login + (len(content) < SHORT) > 1:
        raise _needs_login()
    if not content.strip() or (len(content) < SHORT and re.search(r"enable javascript", content, re.I)):
        raise _unreadable()
    return Fetched(title or heading, content)


def _needs_login() -> FetchFailed:
    return FetchFailed(_("The page asks for a login; paste its text instead."))


def _unreadable() -> FetchFailed:
    return FetchFailed(_("The page has no readable text without a browser; paste its text instead."))
