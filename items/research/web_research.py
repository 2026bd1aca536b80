"""Researches a topic in earlier items, files on GitHub and the results of a web search."""

import re
from urllib.parse import quote

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.models import Item
from items.models.item import MAX_CONTENT
from items.references import REPOSITORY, github_host, web_reference
from items.research.findings import Material, extract_findings, material
from items.research.reports import report
from items.research.web_search import search_web
from items.services.items import find_item
from items.sources.base import Fetched, Progress
from items.sources.files import text_in
from items.sources.github_client import GitHub
from items.sources.web import read_page
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject

FILE = re.compile(rf"(?<!\S){REPOSITORY}:(?P<path>\S*[\w])[.,;]?(?!\S)", re.ASCII)
MAX_FILES = 10


def fetch(item: Item, progress: Progress) -> Fetched:
    topic = item.request["topic"]
    words = " ".join(FILE.sub("", topic).split())
    read: JsonObject = {"sources": [_earlier(pk) for pk in item.request["item_ids"]], "unread": []}
    for named in list(FILE.finditer(topic))[:MAX_FILES]:
        progress(_("Reading %(name)s…") % {"name": named[0]})
        try:
            read["sources"].append(_file(**named.groupdict()))
        except Refused as cause:
            read["unread"].append({"url": named[0], "cause": str(cause)})
    if words and item.request["limit"]:
        _read_results(words, item.request["limit"], read, progress)
    if not (findings := extract_findings(words, read["sources"])):
        causes = "".join(f" {each['url']}: {each['cause']}" for each in read["unread"][:3])
        why = (
            _("No source says anything on that; try other words.") if read["sources"] else _("No source could be read.")
        )
        raise FetchFailed(why + causes)
    return report(item, read, findings, _("Each finding is a passage quoted from its source."))


def _read_results(words: str, limit: int, read: JsonObject, progress: Progress) -> None:
    progress(_("Searching the web…"))
    try:
        urls = search_web(words)
    except FetchFailed as cause:
        if not read["sources"]:
            raise
        read["unread"].append({"url": _("The web search"), "cause": str(cause)})
        return
    if not urls and not read["sources"]:
        raise FetchFailed(_("The search found nothing; try other words."))
    keys, wanted = set(), len(read["sources"]) + limit
    for url in urls[: 2 * limit]:
        if len(read["sources"]) == wanted:
            return
        try:
            if (reference := web_reference(url)).key not in keys:
                keys.add(reference.key)
                progress(_("Reading %(name)s…") % {"name": reference.url})
                page = read_page(reference.url)
                is_plain = page.metadata.get("is_plain", False)
                read["sources"].append(material(page.title[:300], reference.url, page.content[:MAX_CONTENT], is_plain))
        except Refused as cause:
            read["unread"].append({"url": url[:500], "cause": str(cause)})


def _earlier(pk: int) -> Material:
    item = find_item(pk)
    title = item.title if item.url else _("%(title)s (item %(id)s)") % {"title": item, "id": item.pk}
    return material(title, item.web_url, item.text[:MAX_CONTENT], item.metadata.get("is_plain", False), is_named=True)


def _file(owner: str, repo: str, path: str) -> Material:
    if {".", ".."} & set(path.split("/")):
        raise FetchFailed(_("Write the file’s path from the top of its repository."))
    raw = {"Accept": "application/vnd.github.raw+json"}
    reply = GitHub().request("GET", f"/repos/{owner}/{repo}/contents/{quote(path.lstrip('/'))}", headers=raw)
    if reply.media_type == "application/json" and reply.body.lstrip().startswith(b"[") and not path.endswith("json"):
        raise FetchFailed(_("That is a folder; name a file in it."))
    url = f"https://{github_host()}/{owner}/{repo}/blob/HEAD/{quote(path.lstrip('/'))}"
    text = text_in(reply.body, path)[:MAX_CONTENT]
    return material(f"{owner}/{repo}:{path}", url, text, not path.lower().endswith(".md"), is_named=True)
