"""Searches the web, through DuckDuckGo's HTML page or the user's SearXNG."""

import re
from urllib.parse import parse_qs, urlsplit

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.net import limits
from items.net.http import Service
from items.options import DUCKDUCKGO_URL, SEARXNG_URL
from items.sources.base import documented_shape
from items.sources.web import parse_html, text_of


def search_web(words: str) -> list[str]:
    """Return the results' URLs, best first."""
    words = re.sub(r"(?<!\S)!+|!+(?!\S)", "", words)  # A !bang would redirect instead of searching.
    urls = _searxng(words) if SEARXNG_URL.get() else _duckduckgo(words)
    return [url for url in urls if url.startswith(("http://", "https://"))]


def _duckduckgo(words: str) -> list[str]:
    reply = Service("DuckDuckGo", DUCKDUCKGO_URL.get()).request(
        "POST", "/html/", scope="duckduckgo", data={"q": words, "b": "", "kl": "wt-wt"}
    )
    # Both of these look like a search that found nothing.
    if reply.status in (202, 403) or b'id="challenge-form"' in reply.body:
        raise limits.hold("duckduckgo", "DuckDuckGo", reply.headers)
    if reply.status >= 300:
        raise reply.failure()
    page = parse_html(text_of(reply))
    if not page.xpath("//*[@id='links']"):
        raise FetchFailed(_("DuckDuckGo’s page has no list of results; set a SearXNG in Settings instead."))
    links = page.xpath("//div[contains(@class, 'web-result')][not(contains(@class, 'result--ad'))]//h2//a/@href")
    targets = [parse_qs(urlsplit(link).query).get("uddg", [str(link)])[0] for link in links]
    return [each for each in targets if "duckduckgo.com/y.js" not in each]


def _searxng(words: str) -> list[str]:
    reply = Service("SearXNG", SEARXNG_URL.get()).get("/search", params={"q": words, "format": "json"})
    if reply.status == 403:
        raise FetchFailed(_("SearXNG answered 403; add json to search.formats in its settings.yml."))
    if reply.status >= 300:
        raise reply.failure()
    with documented_shape("SearXNG"):
        answer = reply.json()
        if not answer["results"] and (silent := answer.get("unresponsive_engines")):
            causes = ", ".join(": ".join(each) for each in silent)[:300]
            raise FetchFailed(_("SearXNG’s engines did not answer (%(causes)s).") % {"causes": causes})
        return [str(each["url"]) for each in answer["results"]]
