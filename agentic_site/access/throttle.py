"""Slows the refusals to an address that keeps sending wrong tokens or links.

Only refusals wait, so nobody can lock the owner out. They wait out here, where they hold no thread and no connection to
the database.
"""

import asyncio
import logging
from ipaddress import ip_address, ip_network

from django.conf import settings
from django.core.cache.backends.filebased import FileBasedCache

from agentic_site.access.proxy import Application, Message, Receive, Scope, Send, headers_of
from tasks.lib.locks import locked

logger = logging.getLogger(__name__)

FREE_GUESSES = 10
STEP_SECONDS = 0.25
# Daphne drops a websocket whose handshake takes five.
LONGEST_SECONDS = 4
FORGOTTEN_AFTER_SECONDS = 600
MOST_ADDRESSES = 1000


class SlowRefusals:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal: list[Message] = []

        async def hold_refusal(message: Message) -> None:
            if refusal or message.get("status") == 401:
                refusal.append(message)
            else:
                await send(message)

        await self.application(scope, receive, hold_refusal)
        if refusal:
            await slow_if_guess(scope)
        for message in refusal:
            await send(message)


async def slow_if_guess(refused: Scope) -> None:
    """Wait before a refusal if the request had a token or a code. A visitor with neither is not guessing."""
    is_login = refused["path"] == "/login" and (refused.get("method") == "POST" or refused["query_string"])
    if is_login or "authorization" in headers_of(refused):
        await asyncio.sleep(await asyncio.to_thread(count_guess, refused["client"][0]))


def count_guess(address: str) -> float:
    """Count a wrong guess, and return the seconds to wait. The counts are files, which all web processes share."""

    source = _source(address)
    try:
        with locked("guessing"):
            limits = {"TIMEOUT": FORGOTTEN_AFTER_SECONDS, "OPTIONS": {"MAX_ENTRIES": MOST_ADDRESSES}}
            counts = FileBasedCache(str(settings.DATA_DIR / "locks/guesses"), limits)
            counts.set(source, count := counts.get(source, 0) + 1)
    except OSError:  # A full disk.
        return LONGEST_SECONDS
    if count == FREE_GUESSES + 1:
        logger.warning("%s keeps sending wrong tokens or links, so its refusals are slowed.", source)
    return min(max(count - FREE_GUESSES, 0) * STEP_SECONDS, LONGEST_SECONDS)


def _source(address: str) -> str:
    """Return what guesses are counted by: the address, or for IPv6 its network, all of which one machine has."""
    found = ip_address(address)
    return str(found if found.version == 4 else found.ipv4_mapped or ip_network((found, 64), strict=False))
