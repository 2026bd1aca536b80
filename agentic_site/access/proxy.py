"""Gives a request that came through the TLS proxy the scheme, host and address that it had before.

The public `Host` alone makes it https. Anyone may claim that, since it only makes the checks stricter.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings

from agentic_site.config.exposure import host_of

Scope = dict[str, Any]
Message = Mapping[str, object]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]


def headers_of(scope: Scope) -> dict[str, str]:
    """Return the headers by their lower-case names. Of a repeated header, the last counts."""
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}


class BehindProxy:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Daphne takes this from a header that anyone can send, and it changes which view a path leads to.
        scope = scope | {"root_path": ""}
        await self.application(as_sent(scope) if settings.PUBLIC_URL else scope, receive, send)


def as_sent(scope: Scope) -> Scope:
    headers, public = headers_of(scope), settings.PUBLIC_URL.removeprefix("https://")
    # nginx's $host leaves the port out.
    if headers.get("host", "").lower().removesuffix(":443") not in (public, host_of(settings.PUBLIC_URL)):
        return scope
    others = [(name, value) for name, value in scope["headers"] if name.lower() != b"host"]
    return scope | {
        "scheme": "https" if scope["type"] == "http" else "wss",
        "headers": [(b"host", public.encode()), *others],
        "client": _client(scope["client"], headers.get("x-forwarded-for", "")),
    }


def _client(peer: tuple[str, int], forwarded_for: str) -> tuple[str, int]:
    """Return the client's address: the last that a trusted proxy forwarded. The client wrote any earlier one."""
    with suppress(ValueError):
        if any(ip_address(peer[0]) in network for network in settings.TRUSTED_PROXIES):
            return str(ip_address(forwarded_for.rpartition(",")[2].strip().partition("%")[0])), 0
    return peer
