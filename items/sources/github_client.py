"""A client for GitHub's REST API, with errors in words, conditional requests, paging and limits."""

import contextlib
import copy
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Unpack

from django.utils.translation import gettext as _

from items.errors import FetchFailed, ServiceFailed, Throttled
from items.net import limits
from items.net.credentials import github_token
from items.net.http import Content, Reply, Service, bearer
from items.options import GITHUB_API_URL
from items.sources.base import Progress
from tasks.lib.json_types import Json, JsonObject
from tasks.lib.locks import locked

PER_PAGE = 100
MAX_PAGES = 50
MAX_REASONS = 5
# GraphQL has a limit of its own, so a hold on it leaves the REST API free.
GRAPHQL = "github-graphql"
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
Trim = Callable[[Json], Json]


class GitHub:
    def __init__(self, known: JsonObject | None = None, progress: Progress = lambda words: None) -> None:
        """Make a client. `known` is the `seen` of an earlier fetch: each URL's ETag, trimmed answer and next page."""
        self.service = Service("GitHub", GITHUB_API_URL.get(), bearer(github_token()), HEADERS)
        self.seen: JsonObject = {}
        self._known, self._progress = known or {}, progress

    def require_token(self) -> None:
        if not self.service.secrets:
            raise ServiceFailed(_("That needs a GitHub token: set GH_TOKEN and restart, or run “gh auth login”."))

    def request(
        self,
        method: str,
        url: str,
        *,
        scope: str = "github",
        headers: dict[str, str] | None = None,
        **content: Unpack[Content],
    ) -> Reply:
        with locked("github"):  # GitHub asks for one request at a time.
            reply = self.service.request(method, url, scope=scope, headers=headers, **content)
        message = self._message(reply) if reply.status >= 400 else ""
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
        if reply.status == 403 and (is_spent or "retry-after" in reply.headers or "rate limit" in message.lower()):
            raise limits.hold(scope, "GitHub", reply.headers)
        if is_spent:
            limits.hold(scope, "GitHub", reply.headers)
        if reply.status >= 300 and reply.status != 304:
            raise self._failure(reply, message)
        return reply

    def query(self, query: str) -> tuple[JsonObject, set[str]]:
        """Return a GraphQL query's data, and the top fields in which a part failed and is null.

        A query that fails whole holds further ones back. GitHub takes extra points for one that times out.
        """
        url = f"{self.service.base.removesuffix('/v3')}/graphql"  # An Enterprise Server has it at /api/graphql.
        try:
            reply = self.request("POST", url, scope=GRAPHQL, json={"query": query})
        except FetchFailed as failure:
            if not isinstance(failure, ServiceFailed | Throttled):
                limits.hold(GRAPHQL, "GitHub", {})
            raise
        if not (answer := reply.json()).get("data"):
            raise limits.hold(GRAPHQL, "GitHub", reply.headers)
        return answer["data"], {each["path"][0] for each in answer.get("errors") or [] if each.get("path")}

    def end_of(self, path: str) -> bytes:
        """Download a file of any size, and return its last 10 MB."""
        downloader = copy.copy(self)
        downloader.service = replace(self.service, keeps_end=True)
        return downloader.request("GET", path).body

    def one(self, path: str, trim: Trim) -> Json:
        return self._page(path, trim)["data"]

    def each(self, path: str, trim: Trim, key: str = "") -> Iterator[Json]:
        """Yield the trimmed rows of every page. `key` names the list in an answer that is an object."""
        url = f"{path}{'&' if '?' in path else '?'}per_page={PER_PAGE}"
        for number in range(1, MAX_PAGES + 1):
            if number > 1:
                self._progress(_("Reading page %(number)s from GitHub…") % {"number": number})
            page = self._page(url, lambda answer: [trim(row) for row in (answer[key] if key else answer)])
            yield from page["data"]
            if not (url := page["next"]):
                return
        raise FetchFailed(_("GitHub lists over 5,000 entries for it, which is the limit."))

    def _page(self, url: str, trim: Trim) -> JsonObject:
        known = self._known.get(url)
        reply = self.request("GET", url, headers={"If-None-Match": known["etag"]} if known and known["etag"] else {})
        if reply.status != 304 or not known:
            data = trim(reply.json())
            # A full last page stays the same when another follows it, so its ETag would hide that one.
            is_brimful = isinstance(data, list) and len(data) >= PER_PAGE and not reply.next_url
            known = {"etag": "" if is_brimful else reply.headers.get("etag", ""), "data": data, "next": reply.next_url}
        self.seen[url] = known | {"next": reply.next_url or known["next"]}
        return self.seen[url]

    def _message(self, reply: Reply) -> str:
        """Return GitHub's own words for a failure, with the reasons that it lists."""
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            answer = json.loads(reply.body)
            errors = answer.get("errors") or []
            reasons = map(_reason, errors[:MAX_REASONS] if isinstance(errors, list) else [errors])
            said = "; ".join(dict.fromkeys(self.service.without_secrets(each) for each in reasons if each))
            return ": ".join(filter(None, [self.service.without_secrets(answer["message"]), said]))
        return ""

    def _failure(self, reply: Reply, message: str) -> FetchFailed:
        if reply.status == 401 and self.service.secrets:
            return ServiceFailed(_("GitHub refused the token (401); renew GH_TOKEN, or run “gh auth login”."))
        if reply.status in (401, 404) and not self.service.secrets:
            return FetchFailed(
                _("GitHub answered %(status)s, and there is no token; set GH_TOKEN, or run “gh auth login”.")
                % {"status": reply.status}
            )
        if reply.status == 404:
            return FetchFailed(_("GitHub answered 404: it does not exist, or the token may not see it."))
        failure = reply.failure()
        return type(failure)(f"{failure} {message}".strip())


def _reason(error: Json) -> str:
    """Return one of the `errors` in words. It is a text, or has a message, or only names a field and a code."""
    if not isinstance(error, dict):
        return str(error)
    code = str(error.get("code") or "").replace("_", " ")
    return error.get("message") or " ".join(filter(None, [error.get("field"), code and f"({code})"]))
