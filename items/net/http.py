"""Sends HTTP requests to other hosts, bounded in time and size, and with each token kept to its own service."""

import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TypedDict, Unpack
from urllib.request import getproxies, proxy_bypass

import httpx
from django.utils.translation import gettext as _

from items.errors import FetchFailed, ServiceFailed, Unanswered
from items.net import limits
from items.net.addresses import public_addresses
from items.options import FETCH_TIMEOUT
from tasks.lib.json_types import Json
from tasks.lib.transactions import require_no_transaction

MAX_BYTES = 10 * 1024 * 1024
MAX_REDIRECTS = 10
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Agentic)", "Accept-Encoding": "gzip"}
LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class Content(TypedDict, total=False):
    """What a request carries: a query, a form or a JSON body."""

    params: Mapping[str, str | int]
    data: Mapping[str, str | int]
    json: Json


@dataclass
class Reply:
    service: str
    # Where the redirects ended.
    url: httpx.URL
    status: int
    headers: httpx.Headers
    body: bytes
    next_url: str = ""

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def json(self) -> Json:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            what = _("an empty reply") if not self.body.strip() else _("something that is not JSON")
            raise Unanswered(
                _("%(service)s answered %(status)s with %(what)s; try again, or check its URL in Settings.")
                % {"service": self.service, "status": self.status, "what": what}
            ) from None

    def failure(self) -> FetchFailed:
        facts = {"service": self.service, "status": self.status, "words": httpx.codes.get_reason_phrase(self.status)}
        kind = Unanswered if self.status >= 500 else FetchFailed
        return kind(_("%(service)s answered %(status)s %(words)s.") % facts)


@dataclass
class Service:
    """A web service to send requests to. Its `secrets` go to the origin of `base` and to no other."""

    name: str
    # A person chose this URL, so it may be a private address. Without it, only public ones are reached.
    base: str = ""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    headers: dict[str, str] = field(default_factory=dict)
    # False for a pasted link, where a person chose only the first address.
    trusts_own_redirects: bool = True
    # True for logs: of an answer that is over the limit, the end is kept.
    keeps_end: bool = False

    def get(
        self, url: str, *, scope: str = "", headers: dict[str, str] | None = None, **content: Unpack[Content]
    ) -> Reply:
        return self.request("GET", url, scope=scope, headers=headers, **content)

    def request(
        self,
        method: str,
        url: str,
        *,
        scope: str = "",
        headers: dict[str, str] | None = None,
        **content: Unpack[Content],
    ) -> Reply:
        """Send a request, and follow its redirects. `url` may be a path under `base`.

        A 429 holds back all requests to the `scope`, which is the host by default.
        """
        require_no_transaction("An HTTP request")
        deadline = time.monotonic() + FETCH_TIMEOUT.get()
        with self._explained():
            address = self.base + url if url.startswith("/") else url
            request = httpx.Request(method, address, headers=HEADERS | self.headers | (headers or {}), **content)
            scope = scope or request.url.netloc.decode()
            limits.require_not_held(scope, self.name)
            for hop in range(MAX_REDIRECTS):
                is_own = bool(self.base) and _origin(request.url) == _origin(httpx.URL(self.base))
                reply = self._exchange(request, is_own and (self.trusts_own_redirects or not hop), deadline)
                if reply.status == 429:
                    raise limits.hold(scope, self.name, reply.headers)
                if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                    return reply
                if method != "GET" and reply.status < 307:  # It would go on as a GET, and pass for a success.
                    raise reply.failure()
                onward = request.url.join(reply.headers["location"]).copy_with(userinfo=b"")
                kept = {name: value for name, value in request.headers.items() if name != "host"}
                request = httpx.Request(method, onward, headers=kept, content=request.content)
        raise FetchFailed(_("%(service)s redirects in a circle, or over ten times.") % {"service": self.name})

    def without_secrets(self, text: object) -> str:
        """Return a service's own words fit for quoting, without any secret that they repeat."""
        words = " ".join(str(text).split())
        for value in self.secrets.values():
            words = words.replace(re.sub(r"^(Bearer |d=)", "", value), "…")
        return words[:300]

    def _exchange(self, request: httpx.Request, is_own: bool, deadline: float) -> Reply:
        url = request.url
        if url.scheme not in ("http", "https"):
            raise FetchFailed(_("%(service)s redirects to something that is no web page.") % {"service": self.name})
        scheme, host, port = _origin(url)
        proxy = _proxy_for(scheme, host)
        addresses = [host] if is_own else public_addresses(host, port)
        *others, last = [host] if proxy else addresses[:4]
        for address in others:
            try:
                return self._send(request, address, is_own, proxy, deadline)
            except httpx.ConnectError:
                continue
        return self._send(request, last, is_own, proxy, deadline)

    def _send(self, request: httpx.Request, address: str, is_own: bool, proxy: str | None, deadline: float) -> Reply:
        # A new client each time, so that no cookie or connection passes from one host to another.
        timeout = max(deadline - time.monotonic(), 0.01)
        with (
            httpx.Client(verify=_certificates(), proxy=proxy, trust_env=False, timeout=timeout) as client,
            client.stream(
                request.method,
                request.url.copy_with(host=address),
                headers={**request.headers, **(self.secrets if is_own else {})},
                content=request.content,
                extensions={} if proxy else {"sni_hostname": request.url.raw_host.decode()},
            ) as response,
        ):
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if self.keeps_end:
                    del body[:-MAX_BYTES]
                elif len(body) > MAX_BYTES:
                    raise FetchFailed(_("%(service)s sent over 10 MB, which is the limit.") % {"service": self.name})
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
        onward = response.links.get("next", {}).get("url", "")
        return Reply(self.name, request.url, response.status_code, response.headers, bytes(body), onward)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ImportError) as error:
            facts = {"service": self.name, "cause": self.without_secrets(error) or _("no answer")}
            kind = ServiceFailed if self.base and self.trusts_own_redirects else FetchFailed
            raise kind(_("%(service)s cannot be reached (%(cause)s).") % facts) from None
        except httpx.TimeoutException:
            facts = {"service": self.name, "seconds": str(FETCH_TIMEOUT.get())}
            raise Unanswered(_("%(service)s did not answer within %(seconds)s s.") % facts) from None
        except (httpx.InvalidURL, UnicodeError):
            raise FetchFailed(_("%(service)s leads to a URL that is not valid.") % {"service": self.name}) from None
        except httpx.HTTPError as error:
            facts = {"service": self.name, "cause": self.without_secrets(error)}
            raise Unanswered(_("%(service)s broke off its answer (%(cause)s).") % facts) from None


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)


def _proxy_for(scheme: str, host: str) -> str | None:
    if LOOPBACK.fullmatch(host) or proxy_bypass(host):
        return None
    proxy = getproxies().get(scheme) or getproxies().get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


@cache
def _certificates() -> ssl.SSLContext:
    """Trust the certificates that httpx ships, and the system's, where a company puts its own."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context
