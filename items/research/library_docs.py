"""Fetches a library's documentation from Context7."""

import re
from itertools import zip_longest

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.models import Item
from items.net import credentials
from items.net.http import Reply, Service, bearer
from items.options import CONTEXT7_URL
from items.research.reports import link, write_artifacts
from items.sources.base import Fetched, Progress, documented_shape
from tasks.lib.json_types import JsonObject
from tasks.lib.markdown_source import as_text, fenced


def fetch(item: Item, progress: Progress) -> Fetched:
    asked = item.request
    context7 = Service("Context7", CONTEXT7_URL.get(), bearer(credentials.secret(credentials.CONTEXT7)))
    name, version = re.fullmatch(r"(.+?)(?:@([^@/]+))?", asked["library"]).groups("")  # type: ignore[union-attr]
    query = asked["query"] or f"{name.rpartition('/')[2]} overview and common usage"
    with documented_shape("Context7"):
        progress(_("Looking up %(name)s…") % {"name": name})
        library = {"id": name, "title": name} if name.startswith("/") else _find(context7, name, query)
        tag = _version(library, version)
        progress(_("Reading its documentation…"))
        documents = _documents(context7, "/".join(filter(None, [library["id"], tag])), query)[: asked["limit"]]
    if not documents:
        raise FetchFailed(_("Context7 has nothing on that in %(name)s; ask in other words.") % {"name": library["id"]})
    title = " ".join(filter(None, [library["title"], tag]))
    lines = [f"# {as_text(title)}", _("From Context7’s index of %(name)s.") % {"name": as_text(library["id"])}]
    for each in documents:
        lines += [
            f"## {as_text(each['title'])}",
            each["text"],
            *(fenced(code["code"], code["language"]) for code in each["code"]),
        ]
        lines += (
            [_("Source: %(link)s") % {"link": link(each["url"], each["url"])}] if each["url"].startswith("http") else []
        )
    text = "\n\n".join(filter(None, lines))
    facts = {"library": {"id": library["id"], "title": library["title"], "version": tag or None}, "query": query}
    files = write_artifacts("docs", {"docs.md": text, "docs.json": facts | {"documents": documents}})
    return Fetched(": ".join(filter(None, [title, asked["query"]])), text, metadata={"files": files, **facts})


def _find(context7: Service, name: str, query: str) -> JsonObject:
    """Return the library of exactly that name. Context7's search always has something near, which does not count."""
    results = _checked(context7.get("/v2/libs/search", params={"libraryName": name, "query": query})).json()["results"]
    for each in results:
        names = (each["title"], each["id"], each["id"].rpartition("/")[2])
        if _bare(name) in {_bare(each) for each in names} | {_bare(each).removesuffix("js") for each in names}:
            return each
    others = ", ".join(each["id"] for each in results[:5])
    hint = _(" If you meant one of these, give its id: %(ids)s.") % {"ids": others} if others else ""
    raise FetchFailed(_("Context7 has no library named “%(name)s”.") % {"name": name} + hint)


def _version(library: JsonObject, wanted: str) -> str:
    """Return the tag of the wanted version, never another. “5” means the newest 5.x.y."""
    if wanted in ("", "latest") or "versions" not in library:
        return "" if wanted == "latest" else wanted
    exact = [tag for tag in library["versions"] if _number(tag) == _number(wanted)]
    within = [tag for tag in library["versions"] if _number(tag).startswith(f"{_number(wanted)}.")]
    if found := exact or within:
        return max(found, key=lambda tag: ("-" not in _number(tag), [int(each) for each in re.findall(r"\d+", tag)]))
    raise FetchFailed(
        _("Context7 has no version %(wanted)s of %(name)s. Leave the version out, or pick from: %(versions)s.")
        % {"wanted": wanted, "name": library["id"], "versions": ", ".join(library["versions"][:20]) or "latest"}
    )


def _documents(context7: Service, library_id: str, query: str) -> list[JsonObject]:
    def ask(library_id: str) -> Reply:
        return context7.get("/v2/context", params={"libraryId": library_id, "query": query, "type": "json"})

    reply = ask(library_id)
    answer = _checked(ask(reply.json()["redirectUrl"]) if reply.status == 301 else reply).json()
    prose = [
        {
            "title": each.get("breadcrumb") or _("Guide"),
            "text": each["content"],
            "code": [],
            "url": each.get("pageId") or "",
        }
        for each in answer.get("infoSnippets", [])
    ]
    code = [
        {
            "title": each["codeTitle"],
            "text": each.get("codeDescription", ""),
            "code": [{"language": piece.get("language", ""), "code": piece["code"]} for piece in each["codeList"]],
            "url": each.get("codeId", ""),
        }
        for each in answer["codeSnippets"]
    ]
    # In turns, so that a limit keeps the best of both.
    return [each for pair in zip_longest(code, prose) for each in pair if each]


def _checked(reply: Reply) -> Reply:
    causes = {
        202: _("Context7 is still indexing that library; try again later."),
        401: _("Context7 refused the key (401); set CONTEXT7_API_KEY and restart."),
        404: _("Context7 does not know that library or version (404)."),
    }
    if reply.status != 200:
        raise FetchFailed(causes[reply.status]) if reply.status in causes else reply.failure()
    return reply


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _number(tag: str) -> str:
    return re.sub(r"^\D*", "", tag).replace("_", ".") or tag
